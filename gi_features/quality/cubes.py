"""CIELAB look-up cubes, filled from sample patches."""

from collections.abc import Iterable, Mapping

import numpy as np

from gi_features._jit import kernel
from gi_features.errors import InputError
from gi_features.quality.regions import (
    ARTEFACT,
    ARTEFACT_ABOVE,
    LUMEN,
    LUMEN_BELOW,
    MUCOSA,
    REGIONS,
    RESIDUE,
    UNKNOWN,
    to_lab,
)

_SHAPE = (256, 256, 256)
_CELL = 4  # levels along each side of a cell of the coarse cube
_COARSE_SHAPE = (256 // _CELL,) * 3


class ColorCubes:
    """The region of every 8-bit CIELAB colour that the patches hold.

    Attributes
    ----------
    exact : ndarray of uint8, 256 x 256 x 256
        The published cubes in one: each colour's region, or ``UNKNOWN``.
    nearest : ndarray of uint8, 64 x 64 x 64
        The region of the nearest known colour, for cells of 4 x 4 x 4 colours.
    """

    def __init__(self, exact: np.ndarray, nearest: np.ndarray) -> None:
        for cube, shape, most in ((exact, _SHAPE, UNKNOWN), (nearest, _COARSE_SHAPE, LUMEN)):
            if cube.shape != shape or cube.dtype != np.uint8 or cube.max() > most:
                raise InputError("its colour cubes are damaged")
        self.exact, self.nearest = np.ascontiguousarray(exact), np.ascontiguousarray(nearest)

    @classmethod
    def from_patches(cls, patches: Mapping[int, Iterable[np.ndarray]]) -> ColorCubes:
        """Count the colours of each region's RGB patches.

        A colour that several regions share goes to the one of whose pixels it is the largest share,
        so that the number of patches does not decide.
        """
        from scipy.ndimage import distance_transform_edt

        exact, coarse = (
            np.full(_SHAPE, UNKNOWN, np.uint8),
            np.full(_COARSE_SHAPE, UNKNOWN, np.uint8),
        )
        best, coarse_best = np.zeros(_SHAPE, np.float32), np.zeros(_COARSE_SHAPE, np.float32)
        for region in sorted(patches):
            shares = _color_shares(patches[region])
            cells = shares.reshape((_COARSE_SHAPE[0], _CELL) * 3).sum(1).sum(2).sum(3)
            for cube, most, share in ((exact, best, shares), (coarse, coarse_best, cells)):
                cube[share > most] = region
                np.maximum(most, share, out=most)
        for region in (MUCOSA, RESIDUE):
            if not (exact == region).any():
                raise InputError(
                    f"the {REGIONS[region]} patches hold no colour of their own with L from "
                    f"{LUMEN_BELOW} to {ARTEFACT_ABOVE}; add well-lit ones that show nothing else"
                )
        exact[:LUMEN_BELOW], exact[ARTEFACT_ABOVE + 1 :] = LUMEN, ARTEFACT
        known = distance_transform_edt(
            coarse == UNKNOWN, return_distances=False, return_indices=True
        )
        return cls(exact, coarse[tuple(known)])

    def label(self, lab: np.ndarray, complete: bool = False) -> np.ndarray:
        """Look up CIELAB pixels. Unseen colours are ``UNKNOWN``, or if ``complete`` the nearest."""
        labels = np.empty(lab.shape[:2], np.uint8)
        _look_up(lab.reshape(-1), self.exact, self.nearest, complete, labels.reshape(-1))
        return labels


def _color_shares(patches: Iterable[np.ndarray]) -> np.ndarray:
    """Give each colour's share of the patches' pixels, less those that the limits on L decide."""
    counts = np.zeros(_SHAPE, np.uint32)
    for rgb in patches:
        _count(to_lab(rgb).reshape(-1), counts)
    shares = counts.astype(np.float32)
    shares /= max(1, int(counts.sum()))
    shares[:LUMEN_BELOW] = shares[ARTEFACT_ABOVE + 1 :] = 0
    return shares


@kernel
def _count(lab: np.ndarray, counts: np.ndarray) -> None:
    for at in range(0, lab.size, 3):
        counts[lab[at], lab[at + 1], lab[at + 2]] += 1


@kernel
def _look_up(
    lab: np.ndarray, exact: np.ndarray, nearest: np.ndarray, complete: bool, labels: np.ndarray
) -> None:
    for at in range(labels.size):
        light, a, b = lab[3 * at], lab[3 * at + 1], lab[3 * at + 2]
        labels[at] = exact[light, a, b]
        if complete and labels[at] == UNKNOWN:
            labels[at] = nearest[light // _CELL, a // _CELL, b // _CELL]
