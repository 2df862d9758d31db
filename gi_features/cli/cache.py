"""The cache command."""

import time
from pathlib import Path
from typing import Annotated

import typer

from gi_features.cli import options as opt

_DAY_SECONDS = 86_400


def cache(
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DIR]", help="By default, the one in the user's cache folder.", file_okay=False
        ),
    ] = None,
    older_than: Annotated[
        float | None,
        typer.Option(metavar="DAYS", min=0, help="Delete what was not used for this long."),
    ] = None,
    max_size: Annotated[
        float | None,
        typer.Option(metavar="MB", min=0, help="Delete the least recently used until it fits."),
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Delete all cached features.")] = False,
) -> None:
    """Show the feature cache, or prune it."""
    from gi_features.extraction.cache_upkeep import list_entries, prune
    from gi_features.io.inputs import existing

    root = existing(folder) if folder else opt.cache_folder(None)
    assert root is not None
    if clear or older_than is not None or max_size is not None:
        since = 0 if older_than is None else time.time() - older_than * _DAY_SECONDS
        most = float("inf") if max_size is None else max_size * 1e6
        removed = prune(root, used_since=since, max_bytes=-1 if clear else most)
        print(f"Deleted {len(removed)} entries, {sum(e.n_bytes for e in removed) / 1e6:,.1f} MB")
    entries = list_entries(root)
    if entries:
        print(f"{'Descriptor':<26}{'Rows':>10}{'MB':>10}  Last used")
    for entry in entries:
        used = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.last_used))
        print(f"{entry.descriptor:<26}{entry.n_rows:>10,}{entry.n_bytes / 1e6:>10,.1f}  {used}")
    print(f"{root}: {len(entries)} entries, {sum(e.n_bytes for e in entries) / 1e6:,.1f} MB")
