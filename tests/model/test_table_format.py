from pathlib import Path

import numpy as np

import gi_features as gi
from gi_features.extraction.plan import Plan

# Never write this file again. It holds colour layout and LBP of the tissue in these frames.
FORMAT_1 = Path(__file__).with_name("format_1.parquet")


def frames():
    """Rippled discs on black, in integers, so that they are the same everywhere."""
    y, x = np.indices((240, 300))
    inside = (y - 120) ** 2 + (x - 150) ** 2 < 110**2
    ripples = [abs((x * x + n * y * y) // 90 % 80 - 40) for n in range(1, 5)]
    tissues = [np.dstack([170 + r, 80 + r + x // 10, 70 + y // 8]) for r in ripples]
    return [(tissue * inside[..., None]).astype(np.uint8) for tissue in tissues]


def test_a_table_of_the_first_format_stays_readable():
    data = gi.load_dataset(FORMAT_1)
    assert data.paths.tolist() == ["0.png", "1.png", "2.png", "3.png"]
    assert data.labels.tolist() == ["normal", "normal", "polyp", "polyp"]
    assert data.groups.tolist() == ["patient-1", "patient-1", "2.png", "3.png"]
    assert data.features.shape == (4, 43)


def test_its_stored_settings_still_give_its_values():
    data = gi.load_dataset(FORMAT_1)
    plan = Plan.from_json(data.settings)
    assert plan.columns == list(data.features)
    values = gi.FeatureExtractor.from_plan(plan).transform(frames())
    np.testing.assert_allclose(values, data.features, rtol=1e-3, atol=1e-3)
