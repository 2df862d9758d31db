from dataclasses import replace

import cv2
import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file

from gi_features.deep import training
from gi_features.deep.color_classifier import ColorLookUp, fit_color_classifier
from gi_features.deep.four_convolutions import four_convolutions
from gi_features.deep.grad_cam import grad_cam
from gi_features.deep.schedule import Schedule
from gi_features.errors import InputError
from gi_features.model.options import Options
from gi_features.preprocess.color import convert_color, plane_names
from gi_features.preprocess.frame import Frame
from gi_features.studies.color_spaces.cnn import pad_to_square
from gi_features.studies.color_spaces.settings import ColorStudy
from gi_features.studies.color_spaces.study import run_color_study
from tests.commands.conftest import read_csv

CNN = ColorStudy("cnn", ["rg", "b"], folds=2, size=32, batch_size=6)
ON_CPU = Options(device="cpu", n_jobs=1, epochs=1)


def random_weights(backbone, file, seed=0):
    with training.seeded(seed):
        save_file(timm.create_model(backbone).state_dict(), file)
    return replace(ON_CPU, backbone=backbone, weights=file)


def test_padding_keeps_the_shape_and_blacks_out_the_mask():
    rgb, mask = np.full((30, 10, 3), 200, np.uint8), np.ones((30, 10), bool)
    expected = np.zeros((60, 60, 3), np.uint8)
    expected[:, 20:40] = 200
    assert np.array_equal(pad_to_square(Frame(rgb), 60), expected)
    mask[:15] = False
    square = pad_to_square(Frame(rgb, mask), 60)
    assert not square[:28].any()
    assert np.array_equal(square[32:], expected[32:])
    assert pad_to_square(Frame(np.full((1, 500), 9, np.uint8)), 32).sum() == 32 * 3 * 9


@pytest.mark.parametrize("space", ["cmyk", "lab", "grey"])
def test_the_look_up_equals_the_conversion(rng, space):
    pixels = rng.integers(256, size=(2, 9, 7, 3), dtype=np.uint8)
    pixels[0, 0, :2] = [[0], [255]]
    looked_up = ColorLookUp(tuple(plane_names(space)))(torch.tensor(pixels) + 0.3)
    assert np.array_equal(looked_up, [convert_color(image, space) for image in pixels])


@pytest.mark.parametrize("size", [33, 256])
def test_the_cnn_has_the_published_kernels_and_strides(size):
    network = four_convolutions(4, size, 5).eval()
    kinds = (torch.nn.Conv2d, torch.nn.MaxPool2d)
    convolutions, pools = ([one for one in network if isinstance(one, kind)] for kind in kinds)
    assert [(c.kernel_size[0], c.stride[0]) for c in convolutions] == [
        (5, 1),
        (3, 2),
        (5, 2),
        (3, 2),
    ]
    assert [pool.stride for pool in pools] == [1, 1, 2, 1]
    assert network(torch.zeros(1, 4, size, size)).shape == (1, 5)


def test_grad_cam_tells_places_apart_at_the_least_size(rng):
    squares, codes = rng.integers(256, size=(8, 32, 32, 3), dtype=np.uint8), np.arange(8) % 2
    network = fit_color_classifier(squares, codes, ("grey",), Schedule(epochs=2, device="cpu"))
    assert np.ptp(grad_cam(network, squares), axis=(1, 2)).max() > 0.2


def test_the_cnn_learns_only_where_the_classes_differ_and_resumes_within_a_fit(
    slides, tmp_path, monkeypatch
):
    options = replace(ON_CPU, epochs=8)
    whole = run_color_study([slides], tmp_path / "whole", CNN, options)
    informative, blank = whole["results"]
    assert informative["mcc"] > 0.8 > 0.5 > blank["mcc"]
    page = (tmp_path / "whole/report.html").read_text(encoding="utf-8")
    assert page.count("data:image/jpeg") == 3

    order, epochs = training.epoch_order, []

    def count_epochs(*arguments):
        epochs.append(1)
        if len(epochs) == 20:
            raise KeyboardInterrupt
        return order(*arguments)

    monkeypatch.setattr(training, "epoch_order", count_epochs)
    with pytest.raises(KeyboardInterrupt):
        run_color_study([slides], tmp_path, CNN, options)
    run_color_study([slides], tmp_path, CNN, options)
    assert len(epochs) == 4 * 8 + 1
    assert read_csv(tmp_path / "predictions.csv") == read_csv(tmp_path / "whole/predictions.csv")
    assert [file.suffix for file in (tmp_path / "progress").iterdir()] == [".npz"] * 4


def test_a_backbone_takes_any_number_of_planes_and_new_weights_are_noticed(slides, tmp_path):
    study, reused = replace(CNN, spaces=["cmyk", "grey"], size=64), []
    for seed in (0, 0, 1):
        options = random_weights("test_resnet", tmp_path / "weights.safetensors", seed)
        reused.append(run_color_study([slides], tmp_path, study, options)["reused_fits"])
    assert reused == [0, 4, 0]


def test_a_size_that_the_backbone_cannot_take_is_refused(slides, tmp_path):
    options = random_weights("vit_tiny_patch16_224", tmp_path / "weights.safetensors")
    with pytest.raises(InputError, match="vit_tiny_patch16_224 cannot take a size of 32; use 224"):
        run_color_study([slides], tmp_path, CNN, options)


def write_polyps(folder, rng):
    for name in ("images", "masks"):
        (folder / name).mkdir(parents=True)
    for number in range(8):
        centre = rng.integers(15, 45, 2).tolist()
        mask = cv2.circle(np.zeros((60, 80), np.uint8), centre, 12, 255, -1)
        noise = rng.integers(100, size=(60, 80, 3), dtype=np.uint8)
        cv2.imwrite(str(folder / f"images/{number}.png"), noise + mask[..., None] // 2)
        cv2.imwrite(str(folder / f"masks/{number}.png"), mask)
    (folder / "test.txt").write_text("7\n")
    return folder


def test_segmenters_are_compared_network_by_network_on_training_images(rng, tmp_path):
    data = write_polyps(tmp_path / "data", rng)
    cv2.imwrite(str(data / "masks/6.png"), np.zeros((5, 5), np.uint8))
    options = random_weights("resnet10t", tmp_path / "weights.safetensors")
    study = ColorStudy("segmentation", ["rgb", "hsl"], 2, networks=["unet", "light"], size=64)
    metrics = run_color_study([data], tmp_path, study, options)
    rows, images = metrics["results"], read_csv(tmp_path / "predictions.csv")
    assert [row["variant"] for row in rows] == ["unet rgb", "unet hsl", "light rgb", "light hsl"]
    assert [row["p_holm"] is None for row in rows] == [True, False, True, False]
    least = min(rows[1::2], key=lambda row: row["p_value"])
    assert least["p_holm"] == pytest.approx(min(1, 2 * least["p_value"]))
    assert sorted(row["path"][-5] for row in images) == list("012345")
    assert "6.png: the mask is 5x5" in metrics["failures"][0]
    first = [float(row["unet hsl"]) for row in images if row["fold"] == "1"]
    assert rows[1]["folds"][0] == pytest.approx(np.mean(first))

    study = replace(study, networks=["light"])
    assert run_color_study([data], tmp_path, study, options)["reused_fits"] == 4
    cv2.imwrite(str(data / "masks/0.png"), cv2.imread(str(data / "masks/1.png")))
    assert run_color_study([data], tmp_path, study, options)["reused_fits"] == 0
