"""Descriptors by name."""

import difflib
import pkgutil
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from gi_features.descriptors.base import Descriptor
from gi_features.errors import InputError

# Classes are named, not imported, so that only the descriptors in use are loaded.
_BUILT_IN = {
    "lbp": "descriptors.lbp:LBP",
    "ltp": "descriptors.ltp:LTP",
    "clbp": "descriptors.clbp:CompletedLBP",
    "dominant_lbp": "descriptors.dominant_lbp:DominantLBP",
    "color_lbp": "descriptors.color_lbp:ColorLBP",
    "quinary_lbp": "descriptors.quinary_lbp:QuinaryLBP",
    "noise_resistant_lbp": "descriptors.noise_resistant_lbp:NoiseResistantLBP",
    "derivative_ordinal_lbp": "descriptors.derivative_ordinal_lbp:DerivativeOrdinalLBP",
    "center_symmetric_lbp": "descriptors.center_symmetric_lbp:CenterSymmetricLBP",
    "elliptical_lbp": "descriptors.elliptical_lbp:EllipticalLBP",
    "scale_adaptive_lbp": "descriptors.scale_adaptive_lbp:ScaleAdaptiveLBP",
    "adaptive_lbp": "descriptors.adaptive_lbp:AdaptiveLBP",
    "glcm": "descriptors.glcm:GLCM",
    "haralick": "descriptors.haralick:Haralick",
    "tamura": "descriptors.tamura:Tamura",
    "gabor": "descriptors.gabor:Gabor",
    "lesion_contrast": "descriptors.lesion_contrast:LesionContrast",
    "tissue_covariance": "descriptors.tissue_covariance:TissueCovariance",
    "cedd": "descriptors.lire.cedd:CEDD",
    "fcth": "descriptors.lire.fcth:FCTH",
    "jcd": "descriptors.lire.jcd:JCD",
    "lire_tamura": "descriptors.lire.tamura:LireTamura",
    "color_layout": "descriptors.lire.color_layout:ColorLayout",
    "edge_histogram": "descriptors.lire.edge_histogram:EdgeHistogram",
    "correlogram": "descriptors.lire.correlogram:Correlogram",
    "phog": "descriptors.lire.phog:PHOG",
    "color_histogram": "descriptors.lire.color_histogram:ColorHistogram",
    "hsv_histogram": "descriptors.histograms:HSVHistogram",
    "rgb_histogram": "descriptors.histograms:RGBHistogram",
    "color_moments": "descriptors.color_moments:ColorMoments",
    "local_color_contrast": "descriptors.local_color_contrast:LocalColorContrast",
    "auto_color_correlation": "descriptors.auto_color_correlation:AutoColorCorrelation",
    "hog": "descriptors.hog:HOG",
    "hu_moments": "descriptors.moments:HuMoments",
    "zernike_moments": "descriptors.moments:ZernikeMoments",
    "surf_words": "descriptors.surf_words:SurfWords",
    "fourier_shape": "descriptors.fourier_shape:FourierShape",
    "mobilenet_v2": "deep.descriptors:MobileNetV2",
}
# Files name these, but they describe nothing with their defaults alone.
_UNLISTED = {
    "backbone": "deep.descriptors:Backbone",
    "fine_tuned": "deep.descriptors:FineTuned",
    "bagged": "deep.descriptors:Bagged",
}
_registered: dict[str, type[Descriptor]] = {}


def list_descriptors() -> list[str]:
    """Return the name of every descriptor, built in or registered."""
    return [*_BUILT_IN, *_registered]


def register_descriptor[D: type[Descriptor]](cls: D) -> D:
    """Make a descriptor class available under its ``name``; use it as a decorator."""
    name = getattr(cls, "name", None)
    if not (issubclass(cls, Descriptor) and isinstance(name, str)):
        raise InputError(f"{cls.__name__} must subclass gi_features.Descriptor and set a name")
    if name in _BUILT_IN | _UNLISTED or not name.isidentifier() or "__" in name:
        raise InputError(
            f"cannot register {name!r}: the name must be an identifier without a double "
            "underscore that no built-in descriptor has"
        )
    _registered[name] = cls
    return cls


def make_descriptor(name: str, **settings: Any) -> Descriptor:
    """Build a configured descriptor.

    Parameters
    ----------
    name : str
        One of ``list_descriptors()``, or a timm backbone such as ``resnet18.a1_in1k``.
    **settings
        The descriptor's settings, such as ``radius=2``.

    Returns
    -------
    Descriptor
        An object for ``describe`` or ``FeatureExtractor``.
    """
    known = name in _BUILT_IN or name in _UNLISTED or name in _registered
    # timm is asked only when the network is needed, since importing it takes seconds.
    if not known and re.search(r"[\d.]", str(name)) and ("." in str(name) or not _close_to(name)):
        name, settings = "backbone", {"backbone": name} | settings
    return named_descriptor(name, settings)


def named_descriptor(name: str, settings: Mapping[str, Any]) -> Descriptor:
    """Build the descriptor whose class has this name."""
    if name in _BUILT_IN or name in _UNLISTED:
        cls = _built_in_class(name)
    elif name in _registered:
        cls = _registered[name]
    else:
        close = _close_to(name)
        hint = f"did you mean {close[0]!r}?" if close else f"known: {', '.join(list_descriptors())}"
        raise InputError(f"no descriptor is registered as {name!r}; {hint}")
    descriptor = cls().set_params(**settings)
    descriptor.check()
    return descriptor


def _close_to(name: str) -> list[str]:
    return difflib.get_close_matches(str(name).lower(), list_descriptors(), n=1)


@cache
def _built_in_class(name: str) -> type[Descriptor]:
    return pkgutil.resolve_name(f"gi_features.{(_BUILT_IN | _UNLISTED)[name]}")
