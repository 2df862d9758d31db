"""Describe one image."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any, cast

import numpy as np

from gi_features._pixels import as_mask
from gi_features.descriptors.base import Descriptor
from gi_features.errors import InputError
from gi_features.extraction.registry import make_descriptor
from gi_features.preprocess.frame import Frame

DescriptorChoice = str | Descriptor | Sequence[str | Descriptor]


def describe(
    image: Any, descriptors: DescriptorChoice, *, mask: Any = None, **settings: Any
) -> np.ndarray:
    """Describe exactly the given pixels, with no preprocessing.

    Parameters
    ----------
    image : array-like or Frame
        Grey, RGB or RGBA pixels: 8-bit, 16-bit, or floats in 0..1.
    descriptors : str, Descriptor or a list of them
        Several descriptors are joined in order and share their intermediate planes.
    mask : array-like of shape (H, W), optional
        Not zero on the pixels to describe. A frame's own mask applies too.
    **settings
        Each goes to every descriptor that has it.

    Returns
    -------
    ndarray of float64, 1-D

    Examples
    --------
    >>> describe(np.zeros((32, 32), np.uint8), "lbp", points=8, radius=1, method="uniform").shape
    (10,)
    """
    frame = image if isinstance(image, Frame) else Frame(image)
    if mask is not None:
        inside = as_mask(mask, frame.shape)
        frame = Frame(frame.pixels, inside if frame.mask is None else inside & frame.mask)
    chosen = resolve_descriptors(descriptors, **settings)
    return np.concatenate([descriptor(frame) for descriptor in chosen], dtype=np.float64)


def resolve_descriptors(descriptors: DescriptorChoice, **settings: Any) -> list[Descriptor]:
    """Turn names and objects into checked descriptors of our own, leaving the originals alone."""
    listed = isinstance(descriptors, Iterable) and not isinstance(descriptors, str)
    choices: list[Any] = list(cast(Iterable[Any], descriptors)) if listed else [descriptors]
    for choice in choices:
        if not isinstance(choice, str | Descriptor):
            raise InputError(
                "a descriptor is a name, or an object such as make_descriptor('lbp', radius=2), "
                f"not {choice!r}"
            )
    if not choices:
        raise InputError("choose at least one descriptor; list_descriptors() names them")
    chosen = [copy.copy(c) if isinstance(c, Descriptor) else make_descriptor(c) for c in choices]
    for key, value in settings.items():
        takers = [descriptor for descriptor in chosen if key in descriptor.__dataclass_fields__]
        for descriptor in takers or chosen:  # with no taker, set_params explains
            descriptor.set_params(**{key: value})
    for descriptor in chosen:
        descriptor.check()
    return chosen
