"""Label tables (``path,label[,group]``) as people and spreadsheets save them."""

import csv
import io
import os
import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from gi_features.errors import InputError
from gi_features.io.csv_output import cell_text, write_csv
from gi_features.io.images import read_bytes
from gi_features.io.labels import Labelled, clean_label, first_few, look_alikes

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
MAX_ROWS = 2_000_000
_TITLE_ROWS = 50
# Headings in lower case without spaces or punctuation; the first that a table has is taken.
HEADINGS: Mapping[str, Sequence[str]] = {
    "path": ("path", "filepath", "imagepath", "file", "filename", "image"),
    "label": ("label", "class", "classname"),
    "group": ("group", "groupid", "patient", "patientid"),
}

_Rows = Iterator[list[str]]
_Headings = Mapping[str, Sequence[str]]


def read_label_table(table: Path) -> list[Labelled]:
    """Read and check a table, whose paths start from its own folder. Images are not opened."""
    return _without_repeats(table, _located(table, read_records(table, blank_groups=True)))


def read_records(
    table: Path, accepted: _Headings = HEADINGS, *, blank_groups: bool = False
) -> dict[int, Labelled]:
    """Give a table's checked rows by their numbers in a spreadsheet, with the paths as written.

    Each field comes from the first of its ``accepted`` headings that the table has, and messages
    call it by the first of all. All rows or none must have a group, unless ``blank_groups`` is
    set and some group is named twice.
    """
    read_rows = _workbook_rows if table.suffix.lower() == ".xlsx" else _text_rows
    records = _records(table, read_rows(table, accepted), accepted)
    if not records:
        raise InputError(f"{table}: there are no rows under the header")
    named = [record.group for record in records.values() if record.group]
    # Groups that are each named once, above blanks, are what merged cells look like.
    grouped = named and not (blank_groups and len(set(named)) < len(named))
    for field in ("path", "label", "group") if grouped else ("path", "label"):
        if blank := [row for row, record in records.items() if not getattr(record, field)]:
            raise InputError(f"{table}: no {accepted[field][0]} in {_name_rows(blank)}")
    if spellings := look_alikes(record.label for record in records.values()):
        places = [
            f"{label!r} ({_name_rows([row for row in records if records[row].label == label])})"
            for label in spellings
        ]
        raise InputError(f"{table}: labels differ only in case or form: {first_few(places)}")
    return records


def write_label_table(
    table: str | os.PathLike[str],
    paths: Iterable[str | os.PathLike[str]],
    labels: Iterable[Any],
    groups: Iterable[Any],
) -> None:
    """Write a table that `load_dataset` reads from any current folder.

    Images under the table's folder get relative paths, and the others absolute ones.
    """
    folder = Path(table).absolute().parent
    files = (Path(path).absolute() for path in paths)
    cells = (
        (file.relative_to(folder) if file.is_relative_to(folder) else file).as_posix()
        for file in files
    )
    write_csv(table, Labelled._fields, zip(cells, labels, groups, strict=True))


def _text_rows(table: Path, accepted: _Headings) -> _Rows:
    try:
        text = read_bytes(table).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{table}: line {line} is not UTF-8 text; save the table as 'CSV UTF-8' or .xlsx"
        ) from error

    def split(delimiter: str) -> Any:
        return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)

    try:
        delimiter = next((mark for mark in ",;\t" if _has_header(split(mark), accepted)), ",")
        yield from split(delimiter)
    except csv.Error as error:
        raise InputError(
            f"{table}: not a readable table; is a quote left open? ({error})"
        ) from error


def _workbook_rows(table: Path, accepted: _Headings) -> _Rows:
    import openpyxl

    data = io.BytesIO(read_bytes(table))
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it skips
            book = openpyxl.load_workbook(data, read_only=True, data_only=True)
            sheets = [
                sheet for sheet in book.worksheets if _has_header(_sheet_rows(sheet), accepted)
            ]
            rows = list(islice(_sheet_rows(sheets[0]), MAX_ROWS + 1)) if sheets else []
    except Exception as error:  # of zip, XML or openpyxl, by where the damage lies
        raise InputError(f"{table}: not a readable .xlsx workbook ({error})") from error
    if len(sheets) > 1:
        titles = first_few([repr(sheet.title) for sheet in sheets])
        raise InputError(f"{table}: the sheets {titles} each hold a label table; keep one")
    return iter(rows)


def _sheet_rows(sheet: Any) -> _Rows:
    sheet.reset_dimensions()  # the stored ones are often wrong
    return ([_as_shown(cell) for cell in row] for row in sheet.iter_rows())


def _as_shown(cell: Any) -> str:
    value = cell.value
    if value is None or cell.data_type == "e":  # errors such as #N/A are not labels
        return ""
    if cell.data_type == "n" and value == int(value):
        digits = len(cell.number_format) if set(cell.number_format) == {"0"} else 1
        return f"{int(value):0{digits}}"
    return str(value)


def _has_header(rows: _Rows, accepted: _Headings) -> bool:
    return any(_columns(row, accepted) for row in islice(rows, _TITLE_ROWS))


def _headings(row: list[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", cell).lower() for cell in row]


def _columns(row: list[str], accepted: _Headings) -> dict[str, int]:
    """Find each field's column; none if this row is not the header."""
    headings = _headings(row)
    columns = {
        field: headings.index(found[0])
        for field, names in accepted.items()
        if (found := [name for name in names if name in headings])
    }
    return columns if columns.keys() >= {"path", "label"} else {}


def _records(table: Path, rows: _Rows, accepted: _Headings) -> dict[int, Labelled]:
    """Give the filled rows under the header, by their numbers in a spreadsheet."""
    numbered = enumerate(rows, 1)
    header = next(
        (row for _, row in islice(numbered, _TITLE_ROWS) if _columns(row, accepted)), None
    )
    if header is None:
        wanted = f"{accepted['path'][0]},{accepted['label'][0]}"
        optional = f"[,{accepted['group'][0]}]" if "group" in accepted else ""
        raise InputError(f"{table}: no header row with the columns {wanted}{optional}")
    columns, headings = _columns(header, accepted), _headings(header)
    for column in columns.values():
        if headings.count(headings[column]) > 1:
            raise InputError(f"{table}: two columns are headed {header[column].strip()!r}")
    delimited = table.suffix.lower() != ".xlsx"
    records = {}
    for number, row in numbered:
        if number > MAX_ROWS:
            raise InputError(f"{table}: past the limit of {MAX_ROWS:,} rows")
        if row == header or not "".join(row).strip():
            continue
        if delimited and "".join(row[len(header) :]).strip():
            raise InputError(
                f"{table}: row {number} has more cells than the header; "
                "put quotes around text that holds the separator"
            )
        cells = {field: row[at].strip() for field, at in columns.items() if at < len(row)}
        if any("\n" in cell for cell in cells.values()):
            raise InputError(f"{table}: a cell in row {number} spans lines; is a quote left open?")
        path, label, group = (cell_text(cells.get(field, "")) for field in Labelled._fields)
        records[number] = Labelled(path, clean_label(label), clean_label(group) or None)
    return records


def _located(table: Path, records: dict[int, Labelled]) -> dict[int, Labelled]:
    """Start the paths from the table's folder, or from the current one if only that finds all."""
    failures = []
    for folder in (table.parent, Path()):
        files = {row: _find(folder, record.path) for row, record in records.items()}
        missing = [row for row, file in files.items() if file is None]
        if not missing:
            return {row: records[row]._replace(path=str(file)) for row, file in files.items()}
        failures.append(missing)
    places = [f"{records[row].path} (row {row})" for row in min(failures, key=len)]
    raise InputError(
        f"{table}: no such image: {first_few(places)}; paths start from the table's folder"
    )


def _find(folder: Path, typed: str) -> Path | None:
    """Find a file whose accents may be stored apart from their letters, as macOS leaves them."""
    typed = typed.replace("\\", "/")
    for name in (typed, unicodedata.normalize("NFC", typed), unicodedata.normalize("NFD", typed)):
        # Unlike Path.is_file, this is false for a name that is too long.
        if os.path.isfile(file := folder / name):  # noqa: PTH113
            return file
    return None


def _without_repeats(table: Path, records: dict[int, Labelled]) -> list[Labelled]:
    first_rows: dict[str, int] = {}
    for row, record in records.items():
        first = first_rows.setdefault(os.path.abspath(record.path), row)  # noqa: PTH100
        for field in ("label", "group"):
            before, now = getattr(records[first], field), getattr(record, field)
            if before != now:
                raise InputError(
                    f"{table}: {record.path} has two {field}s: "
                    f"{before!r} (row {first}) and {now!r} (row {row})"
                )
    return [records[row] for row in first_rows.values()]


def _name_rows(numbers: Sequence[int]) -> str:
    return f"{'row' if len(numbers) == 1 else 'rows'} {first_few(numbers)}"
