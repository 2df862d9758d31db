import numpy as np
import pytest
import torch

import gi_features as gi
from gi_features.deep.device import resolve_device
from gi_features.deep.gpu import GpuNetwork
from gi_features.deep.networks import OnPixels
from gi_features.io.demo import write_demo

pytestmark = pytest.mark.skipif(resolve_device() == "cpu", reason="needs a GPU")


@pytest.mark.parametrize("n_jobs", [1, 4])
def test_the_gpu_agrees_with_the_cpu_and_a_bad_file_keeps_rows_aligned(tmp_path, n_jobs):
    files = sorted(write_demo(tmp_path / "demo", per_class=8).glob("*/*.jpg")) * 4
    files[15] = files[20] = tmp_path / "missing.jpg"
    cpu, gpu = (
        gi.FeatureExtractor(
            ["mobilenet_v2", "color_moments"],
            device=device,
            n_jobs=n_jobs,
            on_error="nan",
            cache=tmp_path / "cache",
        ).transform(files)
        for device in ("cpu", "auto")
    )
    assert np.flatnonzero(np.isnan(gpu).any(axis=1)).tolist() == [15, 20]
    np.testing.assert_array_equal(cpu[:, 1280:], gpu[:, 1280:])
    cpu, gpu = (np.delete(values[:, :1280], [15, 20], axis=0) for values in (cpu, gpu))
    lengths = np.linalg.norm(cpu, axis=1) * np.linalg.norm(gpu, axis=1)
    assert ((cpu * gpu).sum(axis=1) / lengths).min() > 0.999
    assert not np.array_equal(cpu, gpu)  # the cache did not answer with the other precision


class Greedy(torch.nn.Module):
    """Asks for more memory than any card has when a batch is too large."""

    def __init__(self, largest):
        super().__init__()
        self.largest = largest

    def forward(self, planes):
        if len(planes) > self.largest:
            torch.empty(2**42, dtype=torch.uint8, device=planes.device)
        return planes.mean((2, 3))


def test_running_out_of_memory_shrinks_the_batch(rng):
    images = rng.integers(0, 256, (37, 8, 8, 3), np.uint8)
    network = GpuNetwork(OnPixels(Greedy(8), [0] * 3, [1] * 3), "cuda:0")
    np.testing.assert_allclose(network.start(images)(), images.mean((1, 2)) / 255, atol=1e-3)
    assert network.max_batch == 8
    with pytest.raises(gi.InputError, match="choose the device cpu"):
        GpuNetwork(OnPixels(Greedy(0)), "cuda:0").start(images)
