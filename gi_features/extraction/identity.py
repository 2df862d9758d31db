"""Digests of everything that decides what a step or descriptor computes."""

import json
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType

import numpy as np
import xxhash

from gi_features._configurable import Configurable
from gi_features.deep.descriptors import Backbone


def identity(operation: Configurable) -> bytes:
    """Digest an operation's name, version, settings and learnt state, or weights and precision.

    For a class from outside this package its code counts too, since nobody raises a version
    number after each edit in a script or notebook.
    """
    digest = xxhash.xxh3_128(json.dumps(operation.to_json(), sort_keys=True).encode())
    if isinstance(operation, Backbone):
        digest.update(repr(operation.arithmetic()).encode())
    for name, array in sorted(getattr(operation, "state_", {}).items()):
        digest.update(repr((name, array.shape, array.dtype.str)).encode())
        digest.update(np.ascontiguousarray(array).data)
    for cls in type(operation).__mro__[:-1]:
        if cls.__module__.partition(".")[0] != "gi_features":
            digest.update(_module_source(cls))
            for member in vars(cls).values():
                digest.update(repr(list(_what_decides(member, set()))).encode())
    return digest.digest()


@cache
def _module_source(cls: type) -> bytes:
    file = Path(getattr(sys.modules.get(cls.__module__), "__file__", None) or "")
    return xxhash.xxh3_128_digest(file.read_bytes()) if file.is_file() else b""


def _what_decides(value: object, seen: set[CodeType]) -> Iterator[object]:
    """Yield a plain value, or a function's code with the globals and closure that it reads."""
    value = getattr(value, "py_func", value)  # a Numba kernel
    if isinstance(value, int | float | str | bytes):
        yield value
    elif isinstance(value, np.ndarray):
        yield xxhash.xxh3_128_digest(value.tobytes())
    elif isinstance(value, tuple | list):
        for item in value:
            yield from _what_decides(item, seen)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names
        yield from _what_decides(value.co_consts, seen)
    elif isinstance(code := getattr(value, "__code__", None), CodeType) and code not in seen:
        seen.add(code)
        yield from _what_decides(code, seen)
        if "site-packages" not in code.co_filename and "gi_features." not in str(value.__module__):
            names = getattr(value, "__globals__", {})
            cells = [cell.cell_contents for cell in getattr(value, "__closure__", None) or ()]
            yield from _what_decides([*map(names.get, code.co_names), *cells], seen)
