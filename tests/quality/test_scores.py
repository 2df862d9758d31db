from pathlib import Path

import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import cohen_kappa_score

from gi_features.errors import InputError
from gi_features.quality.agreement import _kappa, _spearman, agreement
from gi_features.quality.examination import Examination
from gi_features.quality.reading import Reading
from gi_features.quality.recordings import Recording, Shot
from gi_features.quality.segments import clock, parse_boundaries, quality_score

PIXEL = np.zeros((1, 1, 3), np.uint8)


@pytest.mark.parametrize(
    "mucosa, residue, score",
    [
        (0.71, 0.09, 3),
        (0.70, 0.05, 2),
        (0.1 * 7, 0.05, 2),
        (0.8, 0.10, 2),
        (0.49, 0.16, 1),
        (0.50, 0.3, 2),
        (0.34, 0.15, 2),
        (0.1, 0.0, 2),
    ],
)
def test_the_published_rule(mucosa, residue, score):
    assert quality_score(mucosa, residue) == score


def test_times_are_read_and_written():
    assert parse_boundaries("1.5, 2:10,5:45.5,75:00,1:20:03") == [1.5, 130, 345.5, 4500, 4803]
    assert list(map(clock, (0, 10, 59.999, 130.5, 600))) == [
        "0:00",
        "0:10",
        "1:00",
        "2:10.5",
        "10:00",
    ]


@pytest.mark.parametrize(
    "text", ["2:70", "2:1", "a", "-3", "nan", "5,5", "0,3", "5:45,2:10", "1,,2"]
)
def test_bad_times_are_refused(text):
    with pytest.raises(InputError):
        parse_boundaries(text)


def examined(frames, boundaries=()):
    """Take (seconds shown, mucosa, fault) for each frame; the rest of it is residue."""
    examination, start = Examination(Recording(Path("v.mp4"), name="v"), boundaries, 25), 0.0
    for number, (seconds, mucosa, fault) in enumerate(frames):
        reading = Reading(PIXEL[..., 0].copy(), np.array([mucosa, 1 - mucosa, 0, 0]), fault)
        examination.add(Shot(number, start, start + seconds, PIXEL, Path("v.mp4")), reading)
        start += seconds
    examination.finish()
    return examination


def test_shares_are_weighted_by_time_and_split_at_boundaries():
    frames = [(1, 0.2, None), (4, 1.0, None), (2, 0.0, "artefacts"), (1, 0.4, None)]
    result = examined(frames, [2]).to_json()
    first, second = result["segments"]
    assert first["shares"]["mucosa"] == pytest.approx((0.2 + 1) / 2)
    assert second["shares"]["mucosa"] == pytest.approx((3 + 0.4) / 4)
    assert result["shares"]["mucosa"] == pytest.approx(4.6 / 6)
    assert (first["frames"], second["frames"], second["not_valid"]["artefacts"]) == (2, 2, 1)
    assert (result["clear_frames"], result["soiled_frames"], second["end"]) == (1, 2, 8)


def test_rounding_lends_no_valid_time_to_the_next_segment():
    examination = examined([(0.1, 1.0, None)] * 3 + [(0.1, 1.0, "artefacts")] * 3, [0.3])
    assert examination.segments[1].unscored == "no valid frame (artefacts: 3)"


def test_a_score_from_little_of_the_time_is_pointed_out():
    assert "only 10 %" in examined([(1, 1.0, None), (9, 1.0, "narrow band")]).notes[0]


def test_a_long_timeline_is_bounded_and_loses_no_time(rng):
    mucosa = rng.random(5001)
    examination = examined([(0.04, share, None) for share in mucosa])
    edges, shares = examination.timeline.steps()
    assert len(edges) <= 602
    assert np.diff(edges) @ shares[:, 0] == pytest.approx(0.04 * mucosa.sum())


def test_the_worst_frames_are_valid_and_apart():
    frames = [(0.1, 0.9 - number / 1000, None) for number in range(100)]
    frames[30:33] = [(0.1, 0.2, None), (0.1, 0.1, None), (0.1, 0.0, "artefacts")]
    captions = [picture.caption for picture in examined(frames).segments[0].evidence]
    numbers = [int(caption.split()[2]) for caption in captions]
    assert numbers[:2] == [31, 99]
    assert len(numbers) == 4
    assert np.diff(sorted(numbers)).min() >= 10


def test_agreement_matches_scipy_and_scikit_learn(rng):
    boston = rng.integers(0, 4, 40)
    shares = np.array([rng.dirichlet([2 + 5 * score, 4 - score, 1, 1]) for score in boston])
    ours = np.array([quality_score(*row[:2]) for row in shares])
    found = agreement(boston, shares, np.arange(40))
    score = found["spearman"]["score"]
    assert score["value"] == pytest.approx(spearmanr(boston, ours)[0])
    assert score["interval"][0] < score["value"] < score["interval"][1]
    assert found["spearman"]["residue"]["value"] == pytest.approx(
        spearmanr(boston, shares[:, 1])[0]
    )
    assert found["kappa"]["value"] == pytest.approx(cohen_kappa_score(boston.clip(1), ours))

    weights = rng.integers(0, 4, 40)
    repeated = boston.repeat(weights), ours.repeat(weights)
    assert _spearman(boston, ours, weights) == pytest.approx(spearmanr(*repeated)[0])
    assert _kappa(boston, ours, weights) == pytest.approx(cohen_kappa_score(*repeated))

    copies = agreement(boston.repeat(5), shares.repeat(5, axis=0), np.arange(40).repeat(5))
    assert copies["spearman"]["score"]["interval"] == pytest.approx(score["interval"])


@pytest.mark.parametrize("count", [0, 2, 6])
def test_too_few_or_equal_scores_give_no_statistic(count):
    found = agreement([3] * count, [[1, 0, 0, 0]] * count, list(range(count)))
    assert found["spearman"]["score"] == found["kappa"] == {"value": None, "interval": None}
