import numpy as np
import pytest
from joblib import parallel_config

import gi_features as gi
from gi_features.extraction import batches, engine, learning, processes
from gi_features.extraction.plan import Plan


@pytest.fixture(autouse=True)
def eager_processes(monkeypatch):
    monkeypatch.setattr("joblib.parallel.cpu_count", lambda: 2)
    monkeypatch.setattr(processes, "LEAST_WORKERS", 2)
    monkeypatch.setattr(processes, "LEAST_FILES", 2)
    monkeypatch.setattr(processes, "_LEAST_FILES_ONCE_STARTED", 2)


@pytest.mark.parametrize("network_in_parent", [False, True])
def test_processes_give_what_one_thread_gives(drawn, monkeypatch, tmp_path, network_in_parent):
    plan = Plan.of([gi.WorkingSize(64)], ["color_moments", "mobilenet_v2"]).on("cpu")
    files = drawn.paths[::3].tolist()
    files[5] = str(tmp_path / "missing.jpg")
    expected = engine.extract(plan, files, n_jobs=1)
    if network_in_parent:  # as on a GPU
        monkeypatch.setattr(batches, "gpu_labels", lambda _: ["mobilenet_v2"])
    assert processes.count_workers(plan, files, 2) == 2
    found = engine.extract(plan, files, n_jobs=2)
    np.testing.assert_array_equal(found.values, expected.values)
    assert (found.keys, found.failures) == (expected.keys, expected.failures)
    pixels = [learning.gather_pixels(plan, "mobilenet_v2", files[6:], n) for n in (1, 2)]
    np.testing.assert_array_equal(*pixels)


def test_arrays_own_classes_and_a_chosen_backend_stay_with_joblib(drawn):
    class Mine(gi.WorkingSize):
        pass

    plan, files = Plan.of([], "lbp"), drawn.paths.tolist()
    assert not processes.count_workers(plan, [np.zeros((9, 9), np.uint8)] * 9, 2)
    assert not processes.count_workers(Plan.of([Mine()], "lbp"), files, 2)
    with parallel_config("threading"):
        assert not processes.count_workers(plan, files, 2)
