import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import gi_features as gi
from gi_features.extraction.engine import extract


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


def run(descriptors, images, cache, **options):
    return gi.FeatureExtractor(descriptors, cache=cache, **options).fit_transform(images)


def test_only_new_images_and_descriptors_are_computed(spy, files, cache):
    cold = run([spy()], files[:5], cache)
    np.testing.assert_array_equal(run([spy()], files[:5][::-1], cache), cold[::-1])
    assert spy.calls == {1: 5}
    run([spy()], files, cache)
    assert spy.calls == {1: 6}
    both = run([spy(2), spy()], files, cache)
    assert spy.calls == {1: 6, 2: 6}
    np.testing.assert_array_equal(both, run([spy(2), spy()], files, None))


def test_the_key_is_the_content_not_the_name_or_date(spy, files, cache, tmp_path):
    Image.new("RGB", (8, 8), (10, 10, 10)).save(path := tmp_path / "a.bmp")
    assert run([spy()], [path], cache)[0, 0] == 10
    run([spy()], [shutil.copy(path, tmp_path / "b.bmp")], cache)
    assert spy.calls == {1: 1}
    before = path.stat()
    Image.new("RGB", (8, 8), (20, 20, 20)).save(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run([spy()], [path], cache)[0, 0] == 20


def test_shape_mask_and_preprocessing_are_part_of_the_key(files, cache):
    image = gi.read_image(files[0])
    left = np.indices((40, 48))[1] < 20
    images = [image, image.reshape(48, 40, 3), gi.Frame(image, left), gi.Frame(image, ~left)]
    for preprocess in (None, [gi.WorkingSize(32)], [gi.WorkingSize(36)]):
        for one in images:
            expected = run("lbp", [one], None, preprocess=preprocess)
            np.testing.assert_array_equal(run("lbp", [one], cache, preprocess=preprocess), expected)


def test_version_and_learnt_state_are_part_of_the_key(spy, files, cache):
    run([spy()], files, cache)
    spy.version = 2
    run([spy()], files, cache)
    assert spy.calls == {1: 12}
    stripes = np.tile(np.array([0, 90, 255], np.uint8), (40, 16))
    for training in ([stripes], files):
        cached = gi.FeatureExtractor("dominant_lbp", cache=cache).fit(training).transform(files)
        fresh = gi.FeatureExtractor("dominant_lbp").fit(training).transform(files)
        np.testing.assert_array_equal(cached, fresh)


NOTEBOOK_CELL = """
class Mine(gi.Descriptor):
    name = "mine"
    def parts(self): return ["x"]
    def compute(self, frame): return np.array([helper()])
def helper(): return {} + OFFSET
OFFSET = {}
"""


def test_editing_a_users_descriptor_gives_new_values(files, cache):
    for literal, offset in [(1, 0), (2, 0), (2, 5)]:
        names = {"gi": gi, "np": np, "__name__": "notebook"}
        exec(NOTEBOOK_CELL.format(literal, offset), names)
        assert run([names["Mine"]()], files[:1], cache)[0, 0] == literal + offset


@pytest.mark.parametrize("where", [0.0, 0.1, 0.3, 0.6, 0.99, "truncate"])
def test_a_damaged_shard_is_recomputed(spy, files, cache, where):
    expected = run([spy()], files, cache)
    (shard,) = cache.glob("*/*.parquet")
    content = bytearray(shard.read_bytes())
    if where == "truncate":
        del content[100:]
    else:
        content[int(where * len(content))] ^= 0xFF
    shard.write_bytes(content)
    np.testing.assert_array_equal(run([spy()], files, cache), expected)
    np.testing.assert_array_equal(run([spy()], files, cache), expected)
    assert spy.calls == {1: 12}


def test_a_bad_file_or_an_interruption_keeps_finished_work(spy, files, cache):
    Path(files[2]).write_bytes(b"not an image")
    with pytest.raises(gi.InputError, match="息肉 2"):
        run([spy()], files, cache)
    run([spy()], files[:2] + files[3:], cache)
    assert spy.calls == {1: 5}

    def interrupt(done):
        if done:
            raise KeyboardInterrupt

    plan = gi.FeatureExtractor([spy(3)]).make_plan()
    with pytest.raises(KeyboardInterrupt):
        extract(plan, files[3:], cache=cache, advance=interrupt)
    extract(plan, files[3:], cache=cache)
    assert spy.calls[3] == 3


def test_the_no_tissue_flag_survives_the_cache(cache):
    plan = gi.FeatureExtractor("lbp", preprocess=[gi.FieldOfView()]).make_plan()
    images = [np.zeros((64, 64, 3), np.uint8), np.full((64, 64, 3), (200, 110, 90), np.uint8)]
    for _ in range(2):
        assert extract(plan, images, cache=cache).no_tissue.tolist() == [True, False]


def test_many_small_calls_are_merged(spy, cache):
    images = [np.full((4, 4), level, np.uint8) for level in range(40)]
    for image in images:
        run([spy()], [image], cache)
    assert len(list(cache.glob("*/*"))) < 10
    assert run([spy()], images, cache)[:, 0].tolist() == list(range(40))
    assert spy.calls == {1: 40}


def test_an_unwritable_cache_warns_and_gives_the_values(spy, files, cache):
    cache.write_text("a file where the folder should be")
    with pytest.warns(UserWarning, match="not being cached"):
        np.testing.assert_array_equal(run([spy()], files, cache), run([spy()], files, None))


WRITER = """
import sys, numpy as np, gi_features as gi
from gi_features.extraction.engine import extract
from gi_features.extraction.plan import Plan
plan = Plan((), {"h": gi.make_descriptor("rgb_histogram")})
for level in range(0, 250, 2):
    image = np.full((4, 4), level + int(sys.argv[2]), np.uint8)
    extract(plan, [image], cache=sys.argv[1])
"""


def test_two_processes_share_a_cache(cache):
    root = Path(__file__).parents[2]
    commands = [[sys.executable, "-W", "error", "-c", WRITER, cache, first] for first in "01"]
    assert [p.wait() for p in [subprocess.Popen(c, cwd=root) for c in commands]] == [0, 0]
    shards = sorted(cache.glob("*/*"))
    images = [np.full((4, 4), level, np.uint8) for level in range(250)]
    expected = run("rgb_histogram", images, None)
    np.testing.assert_array_equal(run("rgb_histogram", images, cache), expected)
    assert sorted(cache.glob("*/*")) == shards  # nothing had to be computed again
