import cv2
import numpy as np
import pytest

from gi_features.io.csv_output import write_csv

# Equally bright in OpenCV's grey, and equal in blue.
COLORS = {"healthy": (110, 150, 128), "mild": (149, 130, 128), "severe": (188, 110, 128)}


def write_slides(folder, seed=0, slides=3, per_slide=4):
    """Write noisy fields whose classes differ in red and green alone."""
    rng, rows = np.random.default_rng(seed), []
    folder.mkdir(parents=True, exist_ok=True)
    for label, color in COLORS.items():
        for number in range(slides * per_slide):
            rgb = np.clip(rng.normal(color, 12, (40, 56, 3)), 0, 255).astype(np.uint8)
            cv2.imwrite(str(folder / f"{label}{number}.png"), rgb[..., ::-1])
            rows.append([f"{label}{number}.png", label, f"{label} slide {number % slides}"])
    write_csv(folder / "labels.csv", ["path", "label", "group"], rows)
    return folder


@pytest.fixture(scope="package")
def slides(tmp_path_factory):
    return write_slides(tmp_path_factory.mktemp("data") / "slides")
