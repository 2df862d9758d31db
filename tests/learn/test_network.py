import numpy as np
import pytest
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import check_estimator

import gi_features as gi
from gi_features.learn.network import _layers, _Trainer
from tests.model.tables import make_table

SIZES = [4, 5, 3, 2]


def test_estimator_checks():
    check_estimator(gi.NetworkClassifier(max_epochs=8))


def test_the_gradient_equals_finite_differences(rng):
    trainer = _Trainer(SIZES, np.array([0.3, 0.7]), rng)
    trainer.parameters += rng.normal(0, 0.1, len(trainer.parameters))
    inputs, targets = rng.random((7, 4), np.float32), np.eye(2, dtype=np.float32)[np.arange(7) % 2]
    trainer.backpropagate(inputs, targets)

    def loss(parameters):
        (w1, w2, w3), (b1, b2, b3) = _layers(parameters, SIZES)
        outputs = 1 / (1 + np.exp(-(((inputs @ w1 + b1).clip(0) @ w2 + b2).clip(0) @ w3 + b3)))
        return -np.log(np.where(targets, outputs, 1 - outputs)).sum() / 7

    at = trainer.parameters.astype(float)
    slopes = [(loss(at + nudge) - loss(at - nudge)) / 2e-6 for nudge in 1e-6 * np.eye(len(at))]
    np.testing.assert_allclose(trainer.gradient, slopes, atol=1e-5)


def test_steps_follow_nadam(rng):
    trainer = _Trainer(SIZES, np.array([0.3, 0.7]), rng)
    expected, mean, square = trainer.parameters.astype(float), 0, 0
    for t in range(1, 20):
        trainer.gradient[:] = slope = rng.normal(size=len(expected))
        trainer.step(0.01, 0.5)
        mean, square = 0.9 * mean + 0.1 * slope, 0.999 * square + 0.001 * slope**2
        ahead = 0.9 * mean / (1 - 0.9 ** (t + 1)) + 0.1 * slope / (1 - 0.9**t)
        expected[: -sum(SIZES[1:])] *= 1 - 0.01 * 0.5  # biases do not decay
        expected -= 0.01 * ahead / (np.sqrt(square / (1 - 0.999**t)) + 1e-7)
    np.testing.assert_allclose(trainer.parameters, expected, atol=1e-5)


def test_it_learns_what_no_line_separates(rng):
    values = rng.uniform(-1, 1, (900, 2))
    labels = np.where(values.prod(axis=1) > 0, "same", "opposite")
    values *= [1e-4, 1e4]
    model = gi.NetworkClassifier().fit(values[:600], labels[:600])
    assert [matrix.shape for matrix in model.coefs_] == [(2, 64), (64, 64), (64, 2)]
    assert model.score(values[600:], labels[600:]) > 0.93


def test_whole_groups_stop_the_training_and_the_best_epoch_is_kept(rng):
    groups = np.repeat(np.arange(80), 4)
    values, labels = rng.random((80, 30))[groups], rng.integers(2, size=80)[groups]
    model = gi.NetworkClassifier(patience=3).fit(values, labels, groups)
    held, losses = model.validation_rows_, model.validation_losses_
    assert not set(groups[held]) & set(np.delete(groups, held))
    assert len(losses) == np.argmin(losses) + 4
    kept = log_loss(labels[held], model.predict_proba(values[held]))
    assert kept == pytest.approx(min(losses), abs=1e-4)


def test_classes_of_one_group_each_are_all_trained_on():
    table, labels = make_table(200, 3)
    assert gi.NetworkClassifier(max_epochs=9).fit(table, labels, labels).score(table, labels) > 0.8


@pytest.mark.parametrize("settings", [{"hidden_layer_sizes": (64, 0)}, {"validation_share": 1}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(gi.InputError, match=next(iter(settings))):
        gi.NetworkClassifier(**settings).fit(*make_table(30, 2))
