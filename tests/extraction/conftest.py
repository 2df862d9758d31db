from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest
from PIL import Image

import gi_features as gi


@pytest.fixture
def files(tmp_path, rng):
    folder = tmp_path / "Bærum"
    folder.mkdir()
    paths = [folder / f"息肉 {index}.PNG" for index in range(6)]
    for path in paths:
        Image.fromarray(rng.integers(0, 256, (40, 48, 3), np.uint8)).save(path, "PNG")
    return [str(path) for path in paths]


@pytest.fixture
def spy():
    """A descriptor class that records its calls."""

    @dataclass
    class Spy(gi.Descriptor):
        name: ClassVar[str] = "spy"
        calls: ClassVar[dict] = {}
        scale: float = 1.0

        def parts(self):
            return ["mean", "max"]

        def compute(self, frame):
            self.calls[self.scale] = self.calls.get(self.scale, 0) + 1
            inside = frame.rgb if frame.mask is None else frame.rgb[frame.mask]
            return self.scale * np.array([inside.mean(), inside.max()])

    return Spy
