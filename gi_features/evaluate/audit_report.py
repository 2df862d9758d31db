"""An audit's verdict, and the files of its output folder."""

import contextlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from gi_features.errors import InputError
from gi_features.evaluate.audit import Audit, Pair
from gi_features.evaluate.cues import CUES
from gi_features.evaluate.report import Picture, Section, Table, Tile, format_interval, write_report
from gi_features.evaluate.results import run_sections, write_metrics
from gi_features.io.csv_output import write_csv
from gi_features.io.images import read_image
from gi_features.io.label_tables import write_label_table
from gi_features.io.labels import first_few

LABEL_TABLE = "labels.csv"
_SHOWN_PAIRS = 24
_PICTURE_SIDE = 170


def write_audit(out: Path, audit: Audit, seed: int = 0) -> dict[str, Any]:
    """Write the report and the tables, and return the contents of ``metrics.json``."""
    protect_label_table(out)
    paths, labels = audit.rows.paths, audit.rows.labels
    write_csv(
        out / "leaks.csv",
        ["test_path", "train_path", "similarity"],
        ([paths[test], paths[train], round(value, 3)] for test, train, value in audit.leaks),
    )
    write_csv(
        out / "pairs.csv",
        ["path", "other_path", "similarity", "label", "other_label"],
        (
            [paths[a], paths[b], round(value, 3), labels[a], labels[b]]
            for a, b, value in audit.pairs
        ),
    )
    metrics: dict[str, Any] = _counts(audit) | {"seed": seed}
    problems = _problems(audit, metrics)
    metrics |= {"verdict": _verdict(audit, metrics), "notes": problems, "failures": audit.failures}
    table = out / LABEL_TABLE
    if audit.of_images:
        files = np.array([str(Path(path).absolute()) for path in paths], object)
        once = np.sort(np.unique(files, return_index=True)[1])
        write_label_table(table, paths[once], labels[once], audit.groups[once])
        metrics["label_table_digest"] = _digest(table)
    else:
        table.unlink(missing_ok=True)  # an earlier audit's
    write_metrics(out, metrics)
    write_report(
        out / "report.html",
        "Audit of " + " and ".join(one.source.resolve().name for one in audit.datasets),
        [*_pair_sections(audit), *_cue_sections(audit), *run_sections(metrics)],
        notes=[metrics["verdict"], *problems],
        tiles=_tiles(audit, metrics),
    )
    return metrics


def protect_label_table(out: Path) -> None:
    """Refuse a folder that holds a label table, unless it is just as an audit wrote it."""
    if not (table := out / LABEL_TABLE).exists():
        return
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        if json.loads((out / "metrics.json").read_bytes())["label_table_digest"] == _digest(table):
            return
    raise InputError(f"{table} is your own table and would be replaced; choose another output")


def _digest(table: Path) -> str:
    return xxhash.xxh3_64_hexdigest(table.read_bytes())


def _counts(audit: Audit) -> dict[str, Any]:
    families = audit.found.families
    sizes = np.bincount(families)
    identical = sum(pair.similarity == 1 for pair in audit.pairs)
    return {
        "n_images": len(audit.rows),
        "n_families": len(sizes),
        "largest_family": int(sizes.max()),
        "n_groups": len(np.unique(audit.groups)),
        "identical_pairs": identical,
        "near_identical_pairs": len(audit.pairs) - identical,
        "images_with_a_copy": len({row for pair in audit.pairs for row in pair[:2]}),
        "pairs_across_groups": len(audit.ungrouped),
        "pairs_cut": int(
            (audit.groups[audit.found.first] != audit.groups[audit.found.second]).sum()
        ),
        "conflicting_pairs": len(audit.conflicts),
        "leaked_test_images": len({pair.first for pair in audit.leaks}),
        "shared_groups": audit.shared_groups,
        "cues": audit.cues,
        "split": {
            "data": [str(one.source) for one in audit.datasets],
            "train_images": int((~audit.is_test).sum()),
            "test_images": int(audit.is_test.sum()),
        },
    }


def _verdict(audit: Audit, counts: dict[str, Any]) -> str:
    split = audit.is_test.any()
    if audit.leaks:
        share = counts["leaked_test_images"] / counts["split"]["test_images"]
        extent = "will be too good" if share >= 0.05 else "will be slightly too good"
        return f"This split leaks: a score on it {extent}."
    if audit.shared_groups:
        return "This split shares groups: a score on it may be too good."
    if audit.ungrouped and not split:
        return "A random split of this data would leak: keep its copies together."
    if any(cue["reveals_class"] for cue in audit.cues.values()):
        return "No leak was found, but a good score need not come from the tissue."
    if not audit.of_images:
        return "No leak was found. Near-copies show only in images, not in a feature table."
    return "No leak was found. Pixels cannot show whether different views are of one patient."


def _problems(audit: Audit, counts: dict[str, Any]) -> list[str]:
    things, copy = ("images", "a copy or near-copy") if audit.of_images else ("rows", "a copy")
    problems = []
    if audit.leaks:
        problems.append(
            f"{counts['leaked_test_images']:,} of {counts['split']['test_images']:,} test {things} "
            f"have {copy} in the training data; leaks.csv lists them."
        )
    if shared := audit.shared_groups:
        problems.append(
            f"Both sides have the group(s) {first_few(shared)}. That is a leak if the names mean "
            "the same patients or videos on both."
        )
    if audit.ungrouped:
        remedy = f"; the groups in {LABEL_TABLE} do" if audit.of_images else ""
        problems.append(
            f"{len(audit.ungrouped):,} related pair(s) within one data set have no common group "
            f"to keep them together{remedy}."
        )
    if counts["pairs_cut"]:
        problems.append(
            f"Many images form one long chain, as a video does. {LABEL_TABLE} cuts it into "
            f"stretches, parting {counts['pairs_cut']:,} pair(s); group by video if you can."
        )
    if audit.conflicts:
        problems.append(
            f"{len(audit.conflicts):,} related pair(s) have different labels; pairs.csv lists them."
        )
    problems += [
        f"The class can be guessed from {CUES[name]} alone: balanced accuracy "
        f"{cue['balanced_accuracy']:.2f}, where chance is {cue['chance']:.2f}."
        for name, cue in audit.cues.items()
        if cue["reveals_class"]
    ]
    if audit.of_images and not audit.cues:
        problems.append(
            "Borders, insets and size were not tried: that takes two classes with two groups each."
        )
    return problems


def _tiles(audit: Audit, counts: dict[str, Any]) -> list[Tile]:
    things = "Images" if audit.of_images else "Rows"
    tiles = [
        Tile(things, f"{counts['n_images']:,}", f"{counts['n_families']:,} without the copies"),
        Tile("Identical pairs", f"{counts['identical_pairs']:,}"),
    ]
    if audit.of_images:
        tiles.append(Tile("Near-identical pairs", f"{counts['near_identical_pairs']:,}"))
    if tested := counts["split"]["test_images"]:
        leaked = f"{counts['leaked_test_images']:,}"
        tiles.append(Tile(f"Leaked test {things.lower()}", leaked, f"of {tested:,}"))
    return [*tiles, Tile("Pairs with two labels", f"{counts['conflicting_pairs']:,}")]


def _pair_sections(audit: Audit) -> list[Section]:
    sections = [
        _pair_section(audit, "Conflicting labels", audit.conflicts),
        _pair_section(audit, "Copies within one data set", audit.within),
    ]
    if audit.is_test.any():
        leaks = _pair_section(audit, "Leaks across the split", audit.leaks, " Test comes first.")
        sections.insert(0, leaks)
    return sections


def _pair_section(audit: Audit, title: str, pairs: Sequence[Pair], remark: str = "") -> Section:
    """Show one pair of each family, over the whole range of similarity."""
    if not pairs:
        return Section(title, "None was found.")
    shown = list(pairs)
    text = f"{len(pairs):,} pair(s), the most similar first."
    if len(pairs) > _SHOWN_PAIRS:
        families = audit.found.families[[pair.first for pair in pairs]]
        firsts = np.sort(np.unique(families, return_index=True)[1])
        picks = firsts[np.linspace(0, len(firsts) - 1, _SHOWN_PAIRS - 1).astype(int)]
        shown = [pairs[index] for index in np.unique([*picks, len(pairs) - 1])]
        text += f" These {len(shown)} run down to the least similar."
    paths, labels = audit.rows.paths, audit.rows.labels
    if not audit.of_images:
        cells = [[paths[a], labels[a], paths[b], labels[b]] for a, b, _ in shown]
        return Section(title, text + remark, [Table(["Row", "Label", "Same as", "Label"], cells)])
    pictures = []
    for *rows, similarity in shown:
        lines = ["Identical" if similarity == 1 else f"Similarity {similarity:.3f}"]
        lines += [f"{labels[row]}: {Path(paths[row]).name}" for row in rows]
        with contextlib.suppress(InputError):  # moved since it was read
            images = [_with_margin(read_image(paths[row])) for row in rows]
            pictures.append(
                Picture.thumbnail(*images, caption="\n".join(lines), side=_PICTURE_SIDE)
            )
    return Section(title, text + remark, pictures)


def _with_margin(rgb: np.ndarray) -> np.ndarray:
    margin = max(rgb.shape) // 80
    return np.pad(rgb, [(margin, margin), (margin, margin), (0, 0)])


def _cue_sections(audit: Audit) -> list[Section]:
    if not audit.cues:
        return []
    rows = [
        [
            CUES[name].capitalize(),
            cue["balanced_accuracy"],
            format_interval(cue["interval"]),
            cue["chance"],
            "yes" if cue["reveals_class"] else "not clearly",
        ]
        for name, cue in audit.cues.items()
    ]
    header = ["Cue", "Balanced accuracy", "95 % interval", "Chance", "Reveals the class"]
    text = (
        "A random forest guessed the class from each cue alone, for groups that it had not seen. "
        "A model that sees whole frames can score this much without looking at the tissue."
    )
    return [Section("Shortcuts", text, [Table(header, rows)])]
