import os
from pathlib import Path

import numpy as np
import pytest

from gi_features.errors import InputError
from gi_features.io.official_folds import read_official_folds

HEADER = "file-name;class-name;split-index\n"


@pytest.fixture
def read(tmp_path):
    for name in ("x/polyps/a.jpg", "y/z/b.jpg", "c.jpg", "x/twice.jpg", "y/twice.jpg"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()

    def read(text):
        (tmp_path / "split.csv").write_text(text)
        return read_official_folds(tmp_path / "split.csv", tmp_path)

    return read


def test_rows_join_on_the_file_name_and_keep_the_tables_labels(read, tmp_path):
    data, folds = read(HEADER + "b.jpg;ulcer;10\na.jpg;polyp;2\nold\\c.jpg;polyp;10\n")
    found = [Path(path).relative_to(tmp_path).as_posix() for path in data.paths]
    assert found == ["y/z/b.jpg", "x/polyps/a.jpg", "c.jpg"]
    assert data.labels.tolist() == ["ulcer", "polyp", "polyp"]
    assert folds.tolist() == [1, 0, 1]
    assert len(set(data.groups)) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "a.jpg;p;0\ngone.jpg;p;1", "lacks images .* gone.jpg"),
        (HEADER + "a.jpg;p;0\na.jpg;p;1", "more than once: a.jpg"),
        (HEADER + "a.jpg;p;0\ntwice.jpg;p;1", "one name: .*x.twice.jpg, .*y.twice.jpg"),
        (HEADER + "a.jpg;p;0\nb.jpg;p;0", "only the fold 0"),
        (HEADER + "a.jpg;p;0\nb.jpg;p;", "no fold in row 3"),
        ("file-name;class-name\na.jpg;p\nb.jpg;p", "no folds"),
    ],
)
def test_a_split_that_does_not_fit_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_hyperkvasirs_own_file(shared_data, tmp_path):
    split = shared_data / "lists" / "hyperkvasir_2_fold_split.csv"
    rows = [line.split(";") for line in split.read_text().splitlines()[1:]]
    (blank := tmp_path / "blank").touch()
    for name, _, _ in rows:
        os.link(blank, tmp_path / name)
    data, folds = read_official_folds(split, tmp_path)
    assert len(data) == 10_662
    assert len(set(data.labels)) == 23
    assert np.array_equal(folds, [int(row[2]) for row in rows])
