import csv
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest

from gi_features.errors import InputError
from gi_features.io import feature_tables
from gi_features.io.csv_output import write_csv
from gi_features.io.datasets import load_dataset
from gi_features.io.feature_tables import FeatureTableWriter, read_feature_table
from gi_features.io.label_tables import write_label_table

PLAIN = "path,label,group\nBærum/息肉 1.JPG,01,p1\nb.jpg,NA,p2\n"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "Bærum").mkdir()
    for name in ("Bærum/息肉 1.JPG", "b.jpg"):
        (tmp_path / name).touch()
    return tmp_path


def load_text(folder, text):
    (folder / "table.csv").write_bytes(text.encode())
    return load_dataset(folder / "table.csv")


def assert_is_plain(data, folder):
    assert data.paths.tolist() == [str(folder / "Bærum/息肉 1.JPG"), str(folder / "b.jpg")]
    assert data.labels.tolist() == ["01", "NA"]
    assert data.groups.tolist() == ["p1", "p2"]


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.replace(",", ";"),
        PLAIN.replace(",", "\t"),
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("\n", "\n\n,,\n"),
        "Export, January; ward 3\n\n" + PLAIN.replace(",", ";"),
        PLAIN.replace("path,label,group", "PATH,Label,Group"),
        PLAIN.replace("path,label,group", "File name,Class,Patient ID"),
        PLAIN.replace(",", " ,\xa0"),
        PLAIN.replace("/", "\\"),
        PLAIN.replace("\n", ',"a note,\non two lines"\n'),
        PLAIN + PLAIN,
        PLAIN.replace("NA", "NA\0\u200b"),
    ],
)
def test_spreadsheet_forms(folder, text):
    assert_is_plain(load_text(folder, text), folder)


def test_workbook(folder):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Labels")
    for row in (["Export"], [], *csv.reader(PLAIN.splitlines())):
        sheet.append([None, *row])
    sheet["C4"], sheet["C4"].number_format = 1, "00"
    book.save(folder / "labels.xlsx")
    assert_is_plain(load_dataset(folder), folder)
    book.copy_worksheet(sheet)
    book.save(folder / "labels.xlsx")
    with pytest.raises(InputError, match="'Labels', 'Labels Copy' each hold"):
        load_dataset(folder)
    (folder / "labels.xlsx").write_text(PLAIN, "utf-8")
    with pytest.raises(InputError, match=r"not a readable \.xlsx"):
        load_dataset(folder)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header row"),
        ("path,label\n", "no rows"),
        ("path,label,Label\n", "two columns are headed 'label'"),
        (PLAIN.replace("01", "na"), r"only in case or form: 'NA' \(row 3\), 'na' \(row 2\)"),
        ("Title\n\n" + PLAIN + "gone.jpg,x,p\n", r"gone.jpg \(row 6\)"),
        (PLAIN + "./b.jpg,x,p2\n", r"two labels: 'NA' \(row 3\) and 'x' \(row 4\)"),
        (PLAIN + "b.jpg,NA,p3\n", "two groups"),
        (PLAIN.replace("01", "NA."), "only in case or form"),
        (PLAIN.replace("NA", " "), "no label in row 3"),
        (PLAIN.replace("p2", ""), "no group in row 3"),  # as merged cells are saved
        (PLAIN.replace("NA", "a, b"), "row 3 has more cells"),
        (PLAIN.replace("01", '"01'), "quote left open"),
    ],
)
def test_faults_name_their_rows(folder, text, message):
    with pytest.raises(InputError, match=message):
        load_text(folder, text)


def test_an_image_with_a_blank_group_is_its_own(folder):
    (folder / "c.jpg").touch()
    data = load_text(folder, PLAIN.replace("p2", "p1") + "c.jpg,NA\n")
    assert data.groups.tolist() == ["p1", "p1", data.paths[2]]
    table = pd.DataFrame({"label": list("abab"), "group": ["p", None, "", "p"], "x__0": 1.0})
    table.to_parquet(folder / "f.parquet")
    groups = load_dataset(folder / "f.parquet").groups
    assert groups[0] == groups[3]
    assert len(set(groups)) == 3


def test_another_encoding_is_refused(folder):
    (folder / "labels.csv").write_bytes("path,label\nb.jpg,øsofagitt\n".encode("cp1252"))
    with pytest.raises(InputError, match="line 2 is not UTF-8"):
        load_dataset(folder)


def test_paths_may_start_from_the_current_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)
    assert_is_plain(load_text(Path("Bærum"), PLAIN), Path())


def test_formulas_are_defused_and_the_rest_is_untouched(tmp_path):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1"]
    ordinary = ["a-b.jpg", "01", "-1", 'say "a, b"', "'t", "息肉", -0.5, np.float32(0.25)]
    write_csv(tmp_path / "a.csv", formulas, iter([ordinary, [Path("=a.jpg")]]))
    with (tmp_path / "a.csv").open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file)) == [
            ["'" + text for text in formulas],
            [str(value) for value in ordinary],
            ["'=a.jpg"],
        ]


@pytest.mark.parametrize("table", ["labels.csv", "out/labels.csv"])
def test_our_tables_load_back(tmp_path, monkeypatch, table):
    monkeypatch.chdir(tmp_path)
    texts = ["=a", "'=a", "-1", "+", "01", "NA", 'a,"b";c', "'t"]
    paths = [Path(f"{text}.jpg") for text in texts]
    for path in paths:
        path.touch()
    write_label_table(table, paths, texts, texts)
    monkeypatch.chdir(tmp_path.parent)
    data = load_dataset(tmp_path / table)
    assert data.labels.tolist() == data.groups.tolist() == texts
    assert data.paths.tolist() == [str(tmp_path / path) for path in paths]


def test_feature_table_streams_and_loads_back(tmp_path, rng, monkeypatch):
    monkeypatch.setattr(feature_tables, "_ROW_GROUP_BYTES", 32)
    path, values = tmp_path / "a.parquet", rng.random((9, 2), np.float32)
    with FeatureTableWriter(path, ["a__0", "a__1"], {"size": 224}) as writer:
        for row in range(9):
            leading = {"path": [Path(f"息肉{row}")], "label": ["01"], "group": [row // 2]}
            writer.write(leading, values[[row]])
        assert not path.exists()
    assert pq.read_metadata(path).num_row_groups == 3
    data = load_dataset(path)
    np.testing.assert_array_equal(data.features.to_numpy(), values, strict=True)
    assert (data.paths[8], data.labels[8], data.groups[8]) == ("息肉8", "01", "4")
    assert data.settings == {"size": 224}


def test_an_empty_table_keeps_its_columns_and_a_failed_one_leaves_nothing(tmp_path):
    with (
        pytest.raises(ValueError, match="shape"),
        FeatureTableWriter(tmp_path / "a", ["a__0"], {}) as writer,
    ):
        writer.write({"path": ["a"]}, np.zeros((1, 2)))
    assert not list(tmp_path.iterdir())
    with FeatureTableWriter(tmp_path / "a", ["a__0"], None):
        pass
    table, settings = read_feature_table(tmp_path / "a")
    assert (list(table), len(table), settings) == (["path", "a__0"], 0, None)


def test_groups_travel_in_the_metadata(tmp_path):
    path, groups = tmp_path / "a.parquet", {Path("a"): "p", "b": "p", "c": "c", "unread": "q"}
    with FeatureTableWriter(path, ["a__0"], None, groups=groups) as writer:
        writer.write({"path": ["a", "b", "c"], "label": ["x"] * 3}, np.zeros((3, 1)))
    assert list(pd.read_parquet(path)) == ["path", "label", "a__0"]
    assert load_dataset(path).groups.tolist() == ["p", "p", "c"]


def test_a_table_from_pandas(tmp_path):
    table = pd.DataFrame({"label": [1, 2], "fold": [0, 1], "a__0": [0.5, 2]}, index=[7, 3])
    table.astype({"label": "category"}).to_parquet(tmp_path / "a.parquet")
    data = load_dataset(tmp_path / "a.parquet")
    assert (list(data.features), data.labels.tolist()) == (["a__0"], ["1", "2"])
    assert len(set(data.groups)) == 2


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a__0": [1]}, "no label column"),
        ({"label": ["x"]}, "no feature columns"),
        ({"label": ["x", None], "a__0": [1, 2]}, "no label in row 2"),
        ({"label": ["x", "y"], "a__0": [1, None]}, "'a__0' is empty or not finite in row 2"),
        ({"label": ["x"], "a__0": ["high"]}, "does not hold numbers"),
    ],
)
def test_unusable_feature_tables(tmp_path, columns, message):
    pd.DataFrame(columns).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(InputError, match=message):
        load_dataset(tmp_path / "a.parquet")


def test_a_damaged_feature_table_is_refused(tmp_path, rng):
    path = tmp_path / "a.parquet"
    with FeatureTableWriter(path, ["a__0"], None) as writer:
        writer.write({"path": ["a"] * 2000}, rng.random((2000, 1)))
    data = path.read_bytes()
    for damaged in (data[:4000], data[:4000] + bytes(8) + data[4008:]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=r"a\.parquet: not a readable parquet"):
            read_feature_table(path)
