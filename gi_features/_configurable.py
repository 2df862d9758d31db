"""scikit-learn's parameter protocol for dataclasses.

Descriptors and preprocessing steps use this and not ``BaseEstimator``, because importing
scikit-learn takes longer than loading a model and predicting an image.
"""

import json
from dataclasses import dataclass, fields
from functools import cache
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np

from gi_features.errors import InputError


@dataclass
class Configurable:
    """A named, versioned operation whose dataclass fields are its settings.

    Raise ``version`` whenever the same settings give other values: caches and model files
    depend on it. Settings must be representable in JSON.
    """

    name: ClassVar[str]
    version: ClassVar[int] = 1

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the settings by name."""
        return {setting: getattr(self, setting) for setting in self._settings()}

    def set_params(self, **params: Any) -> Self:
        """Change settings, as ``GridSearchCV`` does."""
        known = self._settings()
        for key, value in params.items():
            if key not in known:
                raise InputError(
                    f"{self.name} has no setting {key!r}; it has: {', '.join(known) or 'none'}"
                )
            setattr(self, key, value)
        return self

    def check(self) -> None:
        """Raise an ``InputError`` that says what would work if a setting is invalid."""

    def to_json(self) -> dict[str, Any]:
        """Return the name, version and settings as plain JSON values."""
        settings = json.dumps(self.get_params(), default=lambda value: np.asarray(value).tolist())
        return {"name": self.name, "version": self.version, "settings": json.loads(settings)}

    @classmethod
    @cache
    def _settings(cls) -> tuple[str, ...]:
        return tuple(field.name for field in fields(cls))

    def _check_choice(self, setting: str, choices: tuple[Any, ...]) -> None:
        if (value := getattr(self, setting)) not in choices:
            raise self._refusal(setting, f"one of {', '.join(map(repr, choices))}", value)

    def _check_range(
        self, setting: str, low: float, high: float, *, whole: bool = False, many: bool = False
    ) -> None:
        """Require a number from ``low`` to ``high``; with ``many``, a list of them is fine too."""
        value = getattr(self, setting)
        listed = many and isinstance(value, list | tuple | range | np.ndarray)
        values = list(value) if listed else [value]
        kind = Integral if whole else Real
        if not values or not all(isinstance(v, kind) and low <= float(v) <= high for v in values):
            wanted = f"a {'whole ' if whole else ''}number from {low} to {high}"
            raise self._refusal(setting, wanted + (", or a list of them" if many else ""), value)

    def _refusal(self, setting: str, wanted: str, value: Any) -> InputError:
        return InputError(f"{self.name}: {setting} must be {wanted}, not {value!r}")
