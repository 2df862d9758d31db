import os
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest

from gi_features.errors import InputError
from gi_features.io.datasets import load_dataset
from gi_features.io.inputs import find_inputs

UUID = "584f1fa0-9bb9-49d3-b412-c42819d0a200"


def tree(root, names):
    """Make empty files, and folders for names that end in a slash."""
    for name in names.split():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).mkdir() if name.endswith("/") else (root / name).touch()
    return root


def group_numbers(data):
    seen = {}
    return [seen.setdefault(group, len(seen)) for group in data.groups]


@pytest.mark.parametrize(
    ("names", "labels", "groups"),
    [
        ("b/1.jpg a/1.PNG a/notes.txt README.md", "a b", [0, 1]),
        ("a/1.jpg", "a", [0]),
        ("0/1.jpg 1/1.jpg", "0 1", [0, 1]),
        ("case/1.jpg control/1.jpg", "case control", [0, 1]),
        ("zip/set/a/1.jpg zip/set/b/1.jpg", "a b", [0, 1]),
        ("train/grade1/1.jpg train/grade2/1.jpg", "grade1 grade2", [0, 1]),
        ("low/x/a/1.jpg low/y/b/1.jpg up/x/c/1.jpg", "a b c", [0, 1, 2]),
        ("a/1.jpg a/._1.jpg .DS_Store .ipynb_checkpoints/1.jpg __MACOSX/a/1.jpg", "a", [0]),
        ("a/patient1/1.jpg a/patient2/1.jpg b/patient1/1.jpg", "a a b", [0, 1, 0]),
        ("Case_1/a/1.jpg Case_1/b/1.jpg Case_2/a/1.jpg", "a b a", [0, 0, 1]),
        ("case1/a/1.jpg case1/b/1.jpg case2/a/1.jpg case2/b/", "a b a", [0, 0, 1]),
        ("001/a/1.jpg 001/b/1.jpg 002/a/1.jpg", "a b a", [0, 0, 1]),
        ("oslo/a/1.jpg oslo/b/1.jpg rome/a/1.jpg", "a b a", [0, 1, 2]),
        ("a/1.jpg a/thumbnails/ b/1.jpg", "a b", [0, 1]),
        (f"a/{UUID}.jpg a/{UUID}_01.jpg b/{UUID}_12.jpg", "a a b", [0, 1, 1]),
    ],
)
def test_folder_layouts(tmp_path, names, labels, groups):
    data = load_dataset(tree(tmp_path, names))
    assert data.labels.tolist() == labels.split()
    assert group_numbers(data) == groups
    assert all(type(path) is str and Path(path).is_file() for path in data.paths)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("notes.txt", "holds no images"),
        ("train.parquet test.parquet", "give one of its tables: test.parquet, train.parquet"),
        ("a/1.jpg vacant/", "vacant: a class folder with no images"),
        ("a/1.jpg vacant/.DS_Store", "vacant: a class folder with no images"),
        ("1.jpg 2.jpg", r"outside any class folder \(1.jpg, 2.jpg\)"),
        ("a/1.jpg b/1.jpg loose.jpg", r"outside any class folder \(loose.jpg\)"),
        ("train/a/1.jpg test/a/1.jpg", "already split into test, train"),
        ("a/train/1.jpg a/test/1.jpg b/train/1.jpg", "splits, not classes"),
        ("images/1.jpg masks/1.jpg", "segmentation set"),
        ("a/images/1.jpg a/masks/1.jpg b/images/1.jpg", "segmentation set"),
        ("a/1.jpg a/more/1.jpg b/1.jpg", "class is unclear"),
        ("a/images/1.jpg b/images/1.jpg", "do not look like classes"),
        ("a/017/1.jpg b/018/1.jpg", "do not look like classes"),
        ("patient1/1.jpg patient2/1.jpg", "not a class"),
        ("x/Polyp/1.jpg y/polyp/1.jpg", "differ only in case"),
    ],
)
def test_unclear_folders_are_refused(tmp_path, names, message):
    with pytest.raises(InputError, match=message):
        load_dataset(tree(tmp_path, names))


def test_other_paths_are_refused(tmp_path):
    with pytest.raises(InputError, match="gone: no such file or folder"):
        load_dataset(tmp_path / "gone")
    with pytest.raises(InputError, match=r"1\.jpg: not a data set"):
        load_dataset(tree(tmp_path, "1.jpg") / "1.jpg")


def test_links_are_followed_but_not_in_circles(tmp_path):
    root = tree(tmp_path, "set/a/1.jpg elsewhere/1.jpg") / "set"
    (root / "b").symlink_to(tmp_path / "elsewhere")
    (root / "a/back").symlink_to(root)
    (root / "a/up").symlink_to(tmp_path)
    assert load_dataset(root).labels.tolist() == ["a", "b"]


def test_order_does_not_depend_on_the_disk(tmp_path, monkeypatch):
    expected = load_dataset(tree(tmp_path, "b/2.jpg a/2.jpg b/1.jpg a/1.jpg")).paths.tolist()
    assert expected == sorted(expected)
    scandir = os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: nullcontext(list(scandir(path))[::-1]))
    assert load_dataset(tmp_path).paths.tolist() == expected


@pytest.mark.parametrize("wrapper", [".", "wrapper"])
def test_a_label_table_wins_over_class_folders(tmp_path, wrapper):
    root = tree(tmp_path / wrapper, "a/1.jpg a/2.jpg")
    (root / "labels.csv").write_text("path,label\na/2.jpg,z\n")
    assert load_dataset(tmp_path).labels.tolist() == ["z"]


def test_tables_inside_subfolders_are_not_passed_over(tmp_path):
    tree(tmp_path, "oslo/labels.csv oslo/1.jpg rome/labels.csv rome/1.jpg")
    with pytest.raises(InputError, match=r"oslo.labels\.csv"):
        load_dataset(tmp_path)


@pytest.mark.parametrize("names", [("\xe9", "e\u0301"), ("e\u0301", "\xe9")])
def test_a_table_finds_files_however_their_accents_are_stored(tmp_path, names):
    stored, typed = names
    tree(tmp_path, f"{stored}.jpg")
    (tmp_path / "labels.csv").write_text(f"path,label\n{typed}.jpg,a\n", encoding="utf-8")
    assert Path(load_dataset(tmp_path).paths[0]).samefile(tmp_path / f"{stored}.jpg")


def test_subset(tmp_path):
    data = load_dataset(tree(tmp_path, "a/1.jpg b/1.jpg c/1.jpg"))
    assert data.subset([2, 0]).labels.tolist() == ["c", "a"]
    assert data.subset(data.labels == "b").paths.tolist() == [str(tmp_path / "b/1.jpg")]
    assert len(data.subset([])) == 0


def test_kvasir_features_files(tmp_path):
    tree(tmp_path, "a/1.features b/1.features")
    (tmp_path / "a/1.features").write_text("JCD:0.5,1.0\r\nTamura:3\r\nAutoColorCorrelogram:7\r\n")
    (tmp_path / "b/1.features").write_text("Tamura: 4,\nJCD:2,0\n\nAutoColorCorrelogram:8")
    data = load_dataset(tmp_path)
    assert list(data.features) == ["jcd__0", "jcd__1", "lire_tamura__0", "correlogram__0"]
    expected = np.float32([[0.5, 1, 3, 7], [2, 0, 4, 8]])
    np.testing.assert_array_equal(data.features.to_numpy(), expected, strict=True)
    assert data.subset([1]).features["jcd__0"].tolist() == [2]
    for text, message in [
        ("JCD:1,2", "0 values of correlogram"),
        ("JCD:1,x", "line 1"),
        ("", "empty"),
    ]:
        (tmp_path / "b/1.features").write_text(text)
        with pytest.raises(InputError, match=rf"b.1\.features.*{message}"):
            load_dataset(tmp_path)


def test_find_inputs(tmp_path):
    tree(tmp_path, "b/clip.MP4 a/1.jpg a/.2.jpg a/notes.txt named.bin vacant/")
    found = find_inputs([tmp_path / "named.bin", tmp_path, str(tmp_path / "a")])
    assert [path.name for path in found] == ["named.bin", "1.jpg", "clip.MP4"]
    for name, message in [("gone", "no such file"), ("vacant", "this folder holds no images")]:
        with pytest.raises(InputError, match=f"{name}: {message}"):
            find_inputs([tmp_path / name])


def test_kvasir_tables_group_their_five_videos(shared_data):
    halves = [load_dataset(shared_data / f"kvasir-tables/{n}.parquet") for n in ("train", "test")]
    videos = {group for half in halves for group in half.groups[half.groups != half.paths]}
    assert len(videos) == 5
    assert halves[0].features.shape == (4000, 303)
