"""The page that shows an assessment."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gi_features.evaluate.report import Section, Table, Tile, format_interval, write_report
from gi_features.io.labels import first_few
from gi_features.quality.examination import Examination
from gi_features.quality.reading import FAULTS, MOST_ARTEFACTS
from gi_features.quality.regions import REGIONS
from gi_features.quality.segments import CLEAR_MUCOSA, SOILED_RESIDUE, clock

NOT_BOSTON = (
    "The score from 1 to 3 is not the Boston Bowel Preparation Scale. It rates how much mucosa the "
    "camera showed, before and after washing, and is for research, not for clinical decisions."
)
_MOST_TILES, _MOST_NOTES = 6, 10


def percent(share: float) -> str:
    """Write a share from 0 to 1."""
    return f"{100 * share:.1f}\N{NO-BREAK SPACE}%"


def format_estimate(estimate: dict[str, Any]) -> tuple[str, str]:
    """Write a statistic and its interval."""
    value = estimate["value"]
    return "n/a" if value is None else f"{value:.3f}", format_interval(estimate["interval"])


def write_quality_report(
    path: Path, examinations: Sequence[Examination], metrics: dict[str, Any]
) -> None:
    """Write the page for what ``metrics.json`` holds, with timelines and evidence."""
    recordings = metrics["recordings"]
    sections = [_scores(recordings), *_agreement(metrics["boston"])]
    for examination in examinations:
        if examination.total.frames:
            sections += _pictures(examination)
    sections.append(_frames(recordings))
    notes = [*metrics["failures"], *metrics["notes"]]
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"metrics.json lists {len(notes) - _MOST_NOTES:,} more remarks."]
    title = f"Colonoscopy quality: {first_few([one['name'] for one in recordings], 4)}"
    opening = f"{NOT_BOSTON} Pixels were labelled by the {metrics['model']}."
    write_report(path, title, sections, notes=[opening, *notes], tiles=_tiles(recordings))


def _tiles(recordings: Sequence[dict[str, Any]]) -> list[Tile]:
    if len(recordings) > 1 or len(recordings[0]["segments"]) > _MOST_TILES:
        return []
    return [
        Tile(
            f"Segment {number}, {span(segment)}",
            "No score" if segment["unscored"] else f"{segment['score']} of 3",
            verdict(segment),
        )
        for number, segment in enumerate(recordings[0]["segments"], 1)
    ]


def span(segment: dict[str, Any]) -> str:
    """Write a segment's times."""
    return f"{clock(segment['start'])} to {clock(segment['end'])}"


def verdict(segment: dict[str, Any]) -> str:
    """Write the two shares behind a segment's score, or why it has none."""
    return segment["unscored"] or ", ".join(
        f"{region} {percent(segment['shares'][region])}" for region in REGIONS[:2]
    )


def _parts(recordings: Sequence[dict[str, Any]]) -> list[tuple[list[Any], dict[str, Any]]]:
    """Pair the leading cells of each row with its segment, or with the recording for a total."""
    parts = []
    for recording in recordings:
        segments = recording["segments"]
        parts += [([recording["name"], str(at)], one) for at, one in enumerate(segments, 1)]
        if len(segments) > 1:
            parts.append(([recording["name"], "all"], recording))
    return parts


def _scores(recordings: Sequence[dict[str, Any]]) -> Section:
    rows = [
        [
            *cells,
            span(part) if "start" in part else "",
            str(part.get("score", "") or "none" * ("score" in part)),
            *(percent(part["shares"][region]) if part["shares"] else "" for region in REGIONS),
            percent(part["valid_seconds"] / part["seconds"]) if part["seconds"] else "",
        ]
        for cells, part in _parts(recordings)
    ]
    header = ["Recording", "Segment", "Time", "Score", *map(str.title, REGIONS), "Valid time"]
    text = (
        "Shares of the field of view in the valid frames, weighted by time. Score 3: mucosa above "
        "70 % and residue below 10 %. Score 1: mucosa below 50 % and residue above 15 %. "
        "Otherwise 2."
    )
    return Section("Scores", text, [Table(header, rows)])


def _frames(recordings: Sequence[dict[str, Any]]) -> Section:
    rows = [
        [
            *cells,
            *(part[key] for key in ("frames", "clear_frames", "soiled_frames")),
            *part["not_valid"].values(),
        ]
        for cells, part in _parts(recordings)
    ]
    header = ["Recording", "Segment", "Frames", "Clear", "Soiled", *map(str.capitalize, FAULTS)]
    text = (
        f"Clear frames have over {100 * CLEAR_MUCOSA:.0f} % mucosa, and soiled ones over "
        f"{100 * SOILED_RESIDUE:.0f} % residue. The last three columns count the frames that are "
        f"not valid: {100 * MOST_ARTEFACTS:.0f} % artefacts or more, narrow-band light (much dye "
        "looks the same), or nothing lit."
    )
    return Section("Frames", text, [Table(header, rows)])


def _pictures(examination: Examination) -> list[Section]:
    name = examination.recording.name
    timeline = examination.timeline.picture(examination.boundaries)
    text = (
        "Shares of the field of view over minutes and seconds."
        + " Lines part the segments." * bool(examination.boundaries)
    )
    sections = [Section(f"{name}: timeline", text, [timeline])]
    key = "Residue is green, artefacts are blue and lumen is purple; mucosa is left as it is."
    for number, segment in enumerate(examination.segments, 1):
        if segment.evidence:
            title = f"{name}: worst frames of segment {number}"
            sections.append(Section(title, key, segment.evidence))
    return sections


def _agreement(boston: dict[str, Any] | None) -> list[Section]:
    if boston is None:
        return []
    rows = [
        [f"Spearman, {name}" + " share" * (name != "score"), *format_estimate(estimate)]
        for name, estimate in boston["spearman"].items()
    ]
    rows.insert(1, ["Cohen's kappa, score", *format_estimate(boston["kappa"])])
    counts = [[f"Boston {score}", *row] for score, row in enumerate(boston["counts"])]
    text = (
        f"{boston['n_pairs']:,} scores in {boston['n_groups']:,} groups. Kappa takes Boston 0 as "
        "1. Intervals come from resampling whole groups, and need five. n/a marks what cannot be "
        "computed from so few scores, or from equal ones."
    )
    tables = [
        Table(["Against Boston", "Value", "95 % interval"], rows),
        Table(["", "Score 1", "Score 2", "Score 3"], counts),
    ]
    return [Section("Agreement with Boston scores", text, tables)]
