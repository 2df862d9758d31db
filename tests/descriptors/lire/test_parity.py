"""The quantised vectors against LIRE's own output and Kvasir's published features."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skimage.data

from gi_features import describe, read_image
from gi_features.extraction.registry import make_descriptor

PHOTOGRAPHS = json.loads(Path(__file__).with_name("skimage.json").read_text())


def assert_equals_lire(rgb, vectors):
    assert len(vectors) == 9
    for name, expected in vectors.items():
        ours = describe(rgb, name, quantize=True)
        np.testing.assert_allclose(ours, expected, rtol=1e-11, err_msg=name)


@pytest.mark.parametrize("photograph", PHOTOGRAPHS)
def test_photographs_equal_lire(photograph):
    assert_equals_lire(getattr(skimage.data, photograph)(), PHOTOGRAPHS[photograph])


def test_endoscopy_frames_equal_lire(shared_data):
    frames = json.loads((shared_data / "lire-values" / "frames.json").read_text())
    for file, vectors in frames.items():
        assert_equals_lire(read_image(shared_data / file), vectors)


def test_frames_equal_their_published_rows(shared_data):
    table = pd.concat(map(pd.read_parquet, (shared_data / "kvasir-tables").glob("*.parquet")))
    table.index = table["path"].map(lambda path: Path(path).name)
    names = ["jcd", "lire_tamura", "color_layout"]
    columns = [f"{name}__{part}" for name in names for part in make_descriptor(name).parts()]
    files = list((shared_data / "kvasir-frames").glob("*/*-*.jpg"))
    assert files
    for file in files:
        ours = describe(read_image(file), names, quantize=True)
        np.testing.assert_allclose(ours, table.loc[file.name, columns].astype(float), rtol=1e-6)
