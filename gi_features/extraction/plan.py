"""The whole way from a frame to a row of features, in a form that files can store."""

import copy
import pkgutil
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gi_features._configurable import Configurable
from gi_features.deep.descriptors import Backbone
from gi_features.deep.device import check_device
from gi_features.deep.stored import StoredNetwork
from gi_features.descriptors.base import Descriptor, LearntDescriptor
from gi_features.errors import InputError
from gi_features.extraction.describe import DescriptorChoice, resolve_descriptors
from gi_features.extraction.registry import named_descriptor
from gi_features.preprocess.step import Step

States = Mapping[str, Mapping[str, np.ndarray]]
Networks = Mapping[str, Sequence[StoredNetwork]]

_STEPS = {
    "reduced_decoding": "reduced_decoding:ReducedDecoding",
    "field_of_view": "field_of_view:FieldOfView",
    "working_size": "working_size:WorkingSize",
    "remove_reflections": "reflections:RemoveReflections",
}


@dataclass(frozen=True, eq=False)
class Plan:
    """Preprocessing steps, then descriptors by the label that begins their column names."""

    steps: tuple[Step, ...]
    descriptors: dict[str, Descriptor]

    @classmethod
    def of(cls, steps: Iterable[Step], descriptors: DescriptorChoice) -> Plan:
        """Check and copy steps and descriptors, and label the descriptors."""
        own_steps = tuple(map(copy.copy, steps))
        for step in own_steps:
            if not isinstance(step, Step):
                raise InputError(f"preprocess takes steps such as FieldOfView(), not {step!r}")
            step.check()
        chosen = resolve_descriptors(descriptors)
        labels = unique_labels([label_of(descriptor) for descriptor in chosen])
        return cls(own_steps, dict(zip(labels, chosen, strict=True)))

    @cached_property
    def parts(self) -> dict[str, list[str]]:
        """Each descriptor's part names."""
        return {label: descriptor.parts() for label, descriptor in self.descriptors.items()}

    @cached_property
    def columns(self) -> list[str]:
        """The column names, ``<descriptor>__<part>``."""
        return [f"{label}__{part}" for label, parts in self.parts.items() for part in parts]

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Where each descriptor's values lie in a row."""
        spans, start = {}, 0
        for label, parts in self.parts.items():
            spans[label] = slice(start, start + len(parts))
            start += len(parts)
        return spans

    @cached_property
    def backbones(self) -> dict[str, Backbone]:
        """The descriptors that are networks, by label."""
        return {k: d for k, d in self.descriptors.items() if isinstance(d, Backbone)}

    def on(self, device: str) -> Plan:
        """Run the networks on this device; ``"auto"`` leaves each its own setting."""
        check_device(device)
        if device == "auto" or not self.backbones:
            return self
        moved = {k: copy.copy(d).set_params(device=device) for k, d in self.backbones.items()}
        return Plan(self.steps, self.descriptors | moved)

    def subset(self, columns: Iterable[str]) -> Plan:
        """Keep only the descriptors that the given columns, or labels, come from."""
        used = {column.partition("__")[0] for column in columns}
        return Plan(self.steps, {k: d for k, d in self.descriptors.items() if k in used})

    def states(self) -> dict[str, dict[str, np.ndarray]]:
        """Return the arrays of the learnt descriptors, by label."""
        return {k: d.state_ for k, d in self.descriptors.items() if isinstance(d, LearntDescriptor)}

    def to_json(self) -> dict[str, Any]:
        """Return everything but the learnt arrays as plain JSON values."""
        return {
            "preprocess": [step.to_json() for step in self.steps],
            "descriptors": [{"label": k, **d.to_json()} for k, d in self.descriptors.items()],
        }

    @classmethod
    def from_json(
        cls,
        settings: Mapping[str, Any],
        states: States | None = None,
        networks: Networks | None = None,
    ) -> Plan:
        """Rebuild a plan, refusing one that this release would compute differently."""
        steps = tuple(_same_version(_make_step(entry), entry) for entry in settings["preprocess"])
        descriptors = {}
        for entry in settings["descriptors"]:
            descriptor = _same_version(named_descriptor(entry["name"], entry["settings"]), entry)
            if isinstance(descriptor, LearntDescriptor):
                descriptor.state_ = dict((states or {}).get(entry["label"], {}))
            if isinstance(descriptor, Backbone):
                if networks is not None:  # a model file is whole: nothing is fetched for it
                    descriptor.networks_ = tuple(networks.get(entry["label"], ()))
                    if not descriptor.networks_:
                        raise InputError(f"it lacks the network of {entry['label']}")
                if descriptor.to_json()["nets"] != entry["nets"]:
                    raise InputError(f"it was made with other weights of {descriptor.backbone}")
            descriptors[entry["label"]] = descriptor
        return cls(steps, descriptors)


def label_of(item: Any) -> str:
    """Return what the columns of a descriptor, or of the one with this name, begin with."""
    if isinstance(item, Backbone):
        return item.label
    return str(getattr(item, "name", item)).partition(".")[0]


def unique_labels(names: Sequence[str]) -> list[str]:
    """Tell repeated names apart: ``lbp``, ``lbp-2``, ``lbp-3``."""
    seen: Counter[str] = Counter()
    labels = []
    for name in names:
        seen[name] += 1
        labels.append(name if seen[name] == 1 else f"{name}-{seen[name]}")
    return labels


def _make_step(entry: Mapping[str, Any]) -> Step:
    if entry["name"] not in _STEPS:
        raise InputError(
            f"the preprocessing step {entry['name']!r} cannot be stored in a file; "
            f"these can: {', '.join(_STEPS)}"
        )
    step = pkgutil.resolve_name(f"gi_features.preprocess.{_STEPS[entry['name']]}")()
    step.set_params(**entry["settings"]).check()
    return step


def _same_version[C: Configurable](operation: C, entry: Mapping[str, Any]) -> C:
    if operation.version != entry["version"]:
        raise InputError(
            f"it was made with version {entry['version']} of {operation.name}, but version "
            f"{operation.version} is installed and gives other values"
        )
    return operation
