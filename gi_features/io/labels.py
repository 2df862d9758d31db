"""What class folders and label tables have in common."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_INVISIBLE = str.maketrans("", "", "\0\u200b\ufeff")


class Labelled(NamedTuple):
    """A file with its class, and its group if one was given."""

    path: str
    label: str
    group: str | None


def clean_label(text: str) -> str:
    """Give one spelling to labels that look the same: their spaces and accents may differ."""
    return unicodedata.normalize("NFC", " ".join(text.translate(_INVISIBLE).split()))


def look_alikes(labels: Iterable[str]) -> list[str]:
    """Give the first labels that differ only in case, letter width or a final full stop, if any."""
    spellings = defaultdict(list)
    for label in sorted(set(labels)):
        spellings[unicodedata.normalize("NFKC", label).casefold().rstrip(".")].append(label)
    return next((same for same in spellings.values() if len(same) > 1), [])


def first_few(items: Sequence[object], shown: int = 5) -> str:
    """List items for a message, and count those that do not fit."""
    rest = f" and {len(items) - shown:,} more" if len(items) > shown else ""
    return ", ".join(map(str, items[:shown])) + rest
