"""Where networks run. Without an NVIDIA driver, choosing imports no torch."""

import ctypes
import re
import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec

from gi_features.errors import InputError

_EXTRA_MODULES = ("torch", "timm", "safetensors")


def is_installed(*modules: str) -> bool:
    """Tell whether all these modules can be found, without importing them."""
    try:
        return all(map(find_spec, modules))
    except ImportError, ValueError:  # an import hook forbids one, or a stand-in has its place
        return False


def has_extra() -> bool:
    """Tell whether the ``deep`` extra is installed."""
    return is_installed(*_EXTRA_MODULES)


def require_extra(purpose: str, *, load: bool = True) -> None:
    """Refuse to go on without the ``deep`` extra; with ``load``, also if it cannot be imported."""
    advice = f'{purpose} needs torch and timm: pip install ".[deep]"'
    if not has_extra():
        raise InputError(advice)
    try:
        for module in _EXTRA_MODULES if load else ():
            import_module(module)
    except (ImportError, OSError) as error:
        raise InputError(f"{advice} (importing {module} failed: {error})") from error


def check_device(device: str) -> None:
    """Refuse a name that is no device."""
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", str(device)):
        raise InputError(f"device must be auto, cpu, cuda or cuda:N, not {device!r}")


@cache
def resolve_device(device: str = "auto") -> str:
    """Turn ``auto``, ``cpu``, ``cuda`` or ``cuda:N`` into ``cpu`` or ``cuda:N``."""
    check_device(device)
    if device == "cpu":
        return device
    if device == "auto":
        return "cuda:0" if has_extra() and _count_gpus() else "cpu"
    require_extra(f"the device {device}")
    index = int(device.partition(":")[2] or 0)
    if index >= (count := _count_gpus()):
        raise InputError(f"there is no device {device}: torch sees {count} GPU(s); use auto or cpu")
    return f"cuda:{index}"


def device_name(device: str = "auto") -> str:
    """Name the card, or say ``CPU``."""
    if (device := resolve_device(device)) == "cpu":
        return "CPU"
    import torch

    return torch.cuda.get_device_name(device)


def _count_gpus() -> int:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
        import torch
    except ImportError, OSError:
        return 0
    return torch.cuda.device_count() if torch.cuda.is_available() else 0
