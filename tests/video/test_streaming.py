import itertools
import threading
import time

import numpy as np
import pytest

from gi_features.errors import InputError
from gi_features.extraction.read_ahead import read_ahead
from gi_features.io.video import read_frames
from gi_features.model.smoothing import Smoother
from gi_features.model.streaming import Answer, smooth_centred
from gi_features.model.timeline import Timeline
from tests.video.scenes import clip, scene


def nearest_mean(times, rows, start, end):
    """Average the nearest row over a fine grid of instants."""
    edges = np.linspace(max(start, times[0]), min(end, times[-1]), 4001)
    instants = (edges[1:] + edges[:-1]) / 2
    return rows[np.abs(instants[:, None] - times).argmin(axis=1)].mean(axis=0)


@pytest.mark.parametrize("window", [0.01, 0.4, 3, 100])
def test_smoothing_matches_a_naive_mean_at_uneven_times(model, rng, window):
    times = np.cumsum(rng.choice([0.005, 0.04, 0.7], 40))
    rows = rng.dirichlet(np.ones(3), 40)
    answers = [Answer(n, times[n], "red", rows[n], False) for n in range(40)]
    trailing = Smoother(window)
    for answer, row, now in zip(smooth_centred(model, answers, window), rows, times, strict=True):
        around = nearest_mean(times, rows, now - window / 2, now + window / 2)
        np.testing.assert_allclose(answer.probabilities, around, atol=2e-3)
        assert answer.label == model.decide(answer.probabilities[None])[0]
        before = nearest_mean(times, rows, now - window, now)
        np.testing.assert_allclose(trailing(row, now), before, atol=2e-3)


def test_smoothing_survives_times_that_stall_or_go_back():
    smoother = Smoother(1)
    means = [smoother([value], now)[0] for value, now in [(1, 5), (2, 5), (3, 4), (5, 6)]]
    assert means == [1, 2, 3, 4]


def test_a_stream_answers_before_it_asks_again(model):
    asked = []

    def camera():
        for number in itertools.count():
            asked.append(number)
            yield scene("red", number)

    answers = model.stream(camera(), smooth=0.5)
    assert not asked
    for number, answer in enumerate(itertools.islice(answers, 4)):
        assert (answer.frame, answer.label, len(asked)) == (number, "red", number + 1)


def test_every_kind_of_source_gives_the_model_s_probabilities(model, tmp_path):
    path = clip(tmp_path / "a.mkv", ["red", "yellow", "red"], [0, 100, 200])
    frames = [frame.rgb for frame in read_frames(path)]
    for source in (path, read_frames(path), frames, zip([0, 0.1, 0.2], frames, strict=True)):
        answers = list(model.stream(source, fps=10))
        assert [answer.seconds for answer in answers] == [0, 0.1, 0.2]
        np.testing.assert_allclose([a.probabilities for a in answers], model.predict_proba(frames))


def test_live_smoothing_hides_a_flicker_and_skips_black_frames(model):
    labels = ["red"] * 5 + ["yellow"] + ["red"] * 3 + [None] * 6 + ["red"]
    answers = list(model.stream(map(scene, labels), smooth=1, fps=10))
    assert [answer.no_tissue for answer in answers] == [label is None for label in labels]
    assert {answer.label for answer in answers if not answer.no_tissue} == {"red"}
    assert answers[-1].probabilities.max() > 0.7
    assert answers[-1].probabilities.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("frames", "settings", "message"),
    [
        (scene("red"), {}, "single image"),
        ([], {"smooth": np.nan}, "window"),
        ([], {"fps": 0}, "fps"),
        ([scene("red"), np.zeros(3)], {}, "frame 1: an image must be"),
        ([(scene("red"), 0.0)], {}, r"\(seconds, image\)"),
    ],
)
def test_bad_streams(model, frames, settings, message):
    with pytest.raises(InputError, match=message):
        list(model.stream(frames, **settings))


def test_a_brief_finding_stays_visible_in_a_long_timeline(model):
    timeline, size = Timeline(model), Timeline(model).peaks.size
    timeline.add(Answer(0, 0, "red", np.array([0, 1, 0]), False), 600)
    timeline.add(Answer(1, 600, "yellow", np.array([0, 0.1, 0.9]), False), 600.04)
    timeline.add(Answer(2, 600.04, "red", np.array([0, 1, 0]), False), 7200)
    (place,) = np.flatnonzero(timeline.chosen[:, 2])
    assert place * timeline.bin_seconds == pytest.approx(600, abs=timeline.bin_seconds)
    assert (timeline.peaks[place, 2], timeline.peaks.size) == (0.9, size)


def test_reading_ahead_overlaps_is_bounded_and_stops():
    produced, full, threads = [], threading.Event(), threading.active_count()

    def endless():
        for number in itertools.count():
            produced.append(number)
            if number == 5:
                full.set()
            yield number

    batches = read_ahead(endless(), lambda _: 1, capacity=5)
    taken = next(batches)
    assert full.wait(30)  # more than one batch, though nobody has asked for it
    time.sleep(0.05)
    assert len(produced) <= len(taken) + 5
    batches.close()
    assert threading.active_count() == threads


def test_reading_ahead_raises_after_the_good_items():
    def faulty():
        yield from range(20)
        raise InputError("damaged")

    taken = []
    with pytest.raises(InputError, match="damaged"):
        for batch in read_ahead(faulty(), lambda _: 1, capacity=3):
            taken += batch
    assert taken == list(range(20))
