"""Build the cubes from a user's patches, and the network from the cubes' labels of frames."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from gi_features.deep.device import require_extra, resolve_device
from gi_features.errors import InputError
from gi_features.evaluate.stages import Stages
from gi_features.io.datasets import load_dataset
from gi_features.io.images import read_image
from gi_features.quality.cubes import ColorCubes
from gi_features.quality.model import QualityModel
from gi_features.quality.recordings import Recording, find_recordings
from gi_features.quality.regions import (
    ARTEFACT,
    MUCOSA,
    OUTSIDE,
    REGIONS,
    RESIDUE,
    UNKNOWN,
    sample,
    to_lab,
)

MOST_FRAMES = 500
_VIDEO_STRIDE = 10
_TILE = 48
_NAMES = {"artifact": ARTEFACT} | {name: region for region, name in enumerate(REGIONS)}


def fit_quality_model(
    patches: str | os.PathLike[str],
    frames: Iterable[str | os.PathLike[str]] = (),
    *,
    steps: int = 1000,
    seed: int = 0,
    device: str = "auto",
    stages: Stages | None = None,
) -> QualityModel:
    """Fit a model to one's own endoscopes.

    Parameters
    ----------
    patches : path
        Folders named ``mucosa`` and ``residue``, and optionally ``lumen`` and ``artefact``, of
        small images that show nothing else; or a label table of such images.
    frames : list of paths
        Videos, images or folders for the network to learn from; they need no labels. Without them
        the model holds the cubes alone, and fitting needs no torch.
    steps : int
        Updates of the network's weights.
    seed : int
    device : {"auto", "cpu", "cuda", "cuda:N"}
    stages : Stages, optional
        Shows progress.

    Returns
    -------
    QualityModel
        Its ``info`` counts the patches and frames.
    """
    stages, recordings = stages or Stages(), find_recordings(frames)
    if recordings:
        require_extra("training the quality network")
        resolve_device(device)
    files = _patch_files(patches)
    with stages("Fill the colour cubes"):
        cubes = ColorCubes.from_patches({at: map(read_image, files[at]) for at in files})
    info: dict = {"patches": {REGIONS[region]: len(files[region]) for region in sorted(files)}}
    if not recordings:
        return QualityModel(cubes, info=info)

    from gi_features.quality.network import schedule_for, train_labeller

    with stages("Label frames") as advance:
        labelled = _choose(_labelled(recordings, cubes, advance), np.random.default_rng(seed))
    if failures := [failure for recording in recordings for failure in recording.failures]:
        raise InputError("\n".join(failures))
    tiles, labels = _tiles(labelled)
    schedule = schedule_for(len(tiles), steps, seed, device)
    with stages("Train the network", schedule.epochs) as advance:
        graph = train_labeller(tiles, labels, schedule, advance)
    counts = np.sum([np.bincount(known.ravel(), minlength=OUTSIDE + 1) for _, known in labelled], 0)
    unknown = float(counts[UNKNOWN] / counts[:OUTSIDE].sum())
    info |= {"frames": len(labelled), "unclassified": unknown, "steps": steps, "seed": seed}
    return QualityModel(cubes, graph, info)


def _patch_files(patches: str | os.PathLike[str]) -> dict[int, list[Path]]:
    data = load_dataset(patches)
    files = defaultdict(list)
    for path, label in zip(data.paths, data.labels.tolist(), strict=True):
        if (region := _NAMES.get(label.lower().removesuffix("s"))) is None:
            raise InputError(f"{patches}: {label!r} is not a region; use {', '.join(REGIONS)}")
        files[region].append(Path(path))
    for region in (MUCOSA, RESIDUE):
        if region not in files:
            raise InputError(f"{patches}: there are no patches of {REGIONS[region]}")
    return files


def _labelled(
    recordings: Iterable[Recording], cubes: ColorCubes, advance: Callable[[int], None]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the CIELAB samples and the cubes' labels of frames under white light."""
    model = QualityModel(cubes)
    for recording in recordings:
        for shot in recording.shots():
            if recording.images or shot.frame % _VIDEO_STRIDE == 0:
                reading = model.read(shot.rgb)
                advance(1)
                if reading.fault in (None, "artefacts"):
                    lab = to_lab(sample(shot.rgb))
                    yield lab, np.where(reading.labels == OUTSIDE, OUTSIDE, cubes.label(lab))


def _choose(
    frames: Iterable[tuple[np.ndarray, np.ndarray]], rng: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Keep an even random sample of a stream."""
    kept = []
    for count, frame in enumerate(frames):
        if count < MOST_FRAMES:
            kept.append(frame)
        elif (place := rng.integers(count + 1)) < MOST_FRAMES:
            kept[place] = frame
    return kept


def _tiles(frames: Iterable[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """Cut frames into the squares that hold a label; the last of each row or column overlaps."""
    tiles, labels = [], []
    for lab, known in frames:
        for top in _starts(known.shape[0]):
            for left in _starts(known.shape[1]):
                square = np.s_[top : top + _TILE, left : left + _TILE]
                if known[square].min() < UNKNOWN:
                    tiles.append(lab[square])
                    labels.append(known[square].clip(max=UNKNOWN))
    for region in (MUCOSA, RESIDUE):
        if len(labels) < 2 or not any((square == region).any() for square in labels):
            raise InputError(
                f"the frames show no colour of the {REGIONS[region]} patches under white light; "
                f"add frames of {_TILE} pixels a side or more that the patches were cut from"
            )
    return np.array(tiles), np.array(labels, np.uint8)


def _starts(length: int) -> list[int]:
    return [min(start, length - _TILE) for start in range(0, length, _TILE) if length >= _TILE]
