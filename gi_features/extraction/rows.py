"""The rows that describing images gives, with the failures among them."""

from dataclasses import dataclass, field

import numpy as np

from gi_features.errors import InputError

_LISTED_FAILURES = 10


@dataclass
class Extraction:
    """One row for each input image, in the input's order.

    Attributes
    ----------
    values : ndarray of float32, images x columns
        NaN in the rows of failed images.
    no_tissue : ndarray of bool
        Where no field of view was found.
    keys : list of bytes
        Content digests; identical files have the same.
    failures : dict of int to str
        Why an image could not be described, by row.
    """

    values: np.ndarray
    no_tissue: np.ndarray
    keys: list[bytes]
    failures: dict[int, str] = field(default_factory=dict)

    @property
    def usable(self) -> np.ndarray:
        """The rows that did not fail."""
        return np.delete(np.arange(len(self.values)), list(self.failures))

    def raise_failures(self) -> None:
        """Raise an ``InputError`` if any image failed; its ``extraction`` keeps the other rows."""
        if not self.failures:
            return
        lines = [self.failures[row] for row in sorted(self.failures)]
        if len(lines) > 1:
            more = [f"and {len(lines) - _LISTED_FAILURES} more"] * (len(lines) > _LISTED_FAILURES)
            lines = [f"{len(lines)} images cannot be used:", *lines[:_LISTED_FAILURES], *more]
        error = InputError("\n".join(lines))
        error.extraction = self  # type: ignore[attr-defined]
        raise error
