"""CSV files in which a spreadsheet finds no formula."""

import csv
import os
import re
from collections.abc import Iterable, Sequence
from typing import Any

from gi_features.io.atomic import atomic_path

# Text that already has apostrophes before such a start gets one more, so that reading undoes it.
_FORMULA_START = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")
_SIGNED_NUMBER = re.compile(r"[+-]\d+(?:\.\d+)?(?:e[+-]?\d+)?")


def write_csv(
    path: str | os.PathLike[str], header: Sequence[str], rows: Iterable[Iterable[Any]]
) -> None:
    """Stream rows into a UTF-8 CSV file, which appears only when it is complete.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    with (
        atomic_path(path) as temporary,
        temporary.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(_as_cell, header))
        writer.writerows(map(_as_cell, row) for row in rows)


def cell_text(cell: str) -> str:
    """Remove the apostrophe that `write_csv` puts before a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA_START.match(cell) else cell


def _as_cell(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, str) and _FORMULA_START.match(value):
        return value if _SIGNED_NUMBER.fullmatch(value) else "'" + value
    return value
