"""The state of a training run in one safetensors file, so that loading it runs no code."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from gi_features.io.atomic import atomic_path

Tensors = dict[str, torch.Tensor]


@dataclass
class Checkpoint:
    """A file that belongs to the run with this ``key``; another run's content is ignored."""

    path: str | os.PathLike[str]
    key: str

    def write(self, notes: dict[str, Any], groups: dict[str, Tensors]) -> None:
        """Store JSON values and named groups of tensors."""
        flat = {
            f"{group}/{name}": tensor.detach().cpu().contiguous()
            for group, tensors in groups.items()
            for name, tensor in tensors.items()
        }
        with atomic_path(self.path) as temporary:
            temporary.write_bytes(save(flat, {"key": self.key, "notes": json.dumps(notes)}))

    def read(self) -> tuple[dict[str, Any], dict[str, Tensors]] | None:
        """Return what this run last stored, if anything."""
        if not Path(self.path).is_file():
            return None
        groups: dict[str, Tensors] = {}
        try:
            with safe_open(self.path, "pt") as file:
                metadata = file.metadata() or {}
                if metadata.get("key") != self.key:
                    return None
                for entry in file.keys():  # noqa: SIM118 (not a dict)
                    group, _, name = entry.partition("/")
                    groups.setdefault(group, {})[name] = file.get_tensor(entry).clone()
        except SafetensorError:
            return None
        return json.loads(metadata["notes"]), groups
