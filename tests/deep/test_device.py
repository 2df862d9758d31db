import ctypes
import sys

import pytest

from gi_features.deep import device
from gi_features.errors import InputError


class Forbidding:
    def find_spec(self, name, path=None, target=None):
        if name == "broken_torch":
            raise ImportError("forbidden")


@pytest.mark.parametrize("forbidden", [False, True])
def test_an_extra_that_cannot_be_imported_counts_as_missing(tmp_path, monkeypatch, forbidden):
    (tmp_path / "broken_torch.py").write_text("raise ImportError('a library is missing')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "meta_path", [Forbidding()] * forbidden + sys.meta_path)
    monkeypatch.setattr(device, "_EXTRA_MODULES", ("broken_torch",))
    assert device.has_extra() != forbidden
    with pytest.raises(InputError, match=r"training needs torch.*\[deep\]"):
        device.require_extra("training")


def test_a_driver_without_a_working_torch_leaves_the_cpu(monkeypatch):
    monkeypatch.setattr(device, "has_extra", lambda: True)
    monkeypatch.setattr(ctypes, "CDLL", lambda name: None)
    monkeypatch.setitem(sys.modules, "torch", None)
    assert device.resolve_device.__wrapped__("auto") == "cpu"
