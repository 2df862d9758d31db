"""What class folders and label tables have in common."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Labelled(NamedTuple):
    """A file with its class, and its group if one was given."""

    path: str
    label: str
    group: str | None


def clean_label(text: str) -> str:
    """Give one spelling to labels that look the same: single spaces and composed accents."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def same_but_for_case(labels: Iterable[str]) -> list[str]:
    """Give the first labels that differ only in letter case; none if there are no such labels."""
    spellings = defaultdict(list)
    for label in sorted(set(labels)):
        spellings[label.casefold()].append(label)
    return next((same for same in spellings.values() if len(same) > 1), [])


def first_few(items: Sequence[object], shown: int = 5) -> str:
    """List items for a message, and count those that do not fit."""
    rest = f" and {len(items) - shown:,} more" if len(items) > shown else ""
    return ", ".join(map(str, items[:shown])) + rest
