"""Finding pretrained weights. A file that is already there is found without torch or a network."""

import os
import re
from functools import cache
from pathlib import Path

from gi_features.deep.device import require_extra
from gi_features.errors import InputError

MOBILENET_V2 = "mobilenetv2_100.ra_in1k"


def check_backbone_name(backbone: str) -> None:
    """Refuse anything but a plain name, since timm would take others for places to read from."""
    if not (isinstance(backbone, str) and re.fullmatch(r"\w[\w.-]*", backbone)):
        raise InputError(f"a backbone is a timm name such as {MOBILENET_V2}, not {backbone!r}")


def find_weights(backbone: str, weights: str | os.PathLike[str] | None = None) -> Path:
    """Return the user's weights file, or else the backbone's from the Hugging Face hub."""
    if weights is None:
        return _hub_file(backbone)
    if not (file := Path(weights).expanduser()).is_file():
        raise InputError(f"{weights}: no such weights file for {backbone}")
    return file


@cache
def _hub_file(backbone: str) -> Path:
    check_backbone_name(backbone)
    require_extra(f"the network {backbone}", load=False)
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(held := try_to_load_from_cache(f"timm/{backbone}", "model.safetensors"), str):
        return Path(held)
    require_extra(f"the network {backbone}")
    from gi_features.deep.networks import hub_repository

    repository = hub_repository(backbone)
    if isinstance(held := try_to_load_from_cache(repository, "model.safetensors"), str):
        return Path(held)
    try:
        return Path(hf_hub_download(repository, "model.safetensors"))
    except Exception as error:  # the hub's and its HTTP client's errors share no base
        raise InputError(
            f"the weights of {backbone} could not be downloaded ({type(error).__name__}); fetch "
            f"model.safetensors from https://huggingface.co/{repository} and give it as weights"
        ) from error
