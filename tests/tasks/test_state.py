from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from jtool.config.loading import load_config
from jtool.data import windows
from jtool.data.layouts import open_dataset
from jtool.data.simulator import SimulatedCut, simulated_dataset
from jtool.data.windows import Samples, Sections
from jtool.errors import JtoolError
from jtool.estimators.votes import cast_votes, fit_votes
from jtool.features.framing import entire, steady
from jtool.tasks import classifier, residence
from jtool.tasks.experiment import prepare
from jtool.tasks.inference import score
from jtool.tasks.sequences import Sequences, build_sequences, encoded, recent_rows
from tests.toy import TINY, toy_frames, write_toy


def run(folder, settings):
    experiment = prepare(load_config("state", TINY | settings), open_dataset(folder), ["c"])
    (model,) = experiment.fit([0])
    predictions = experiment.predict(model)
    return predictions, score(experiment.task, predictions)


@pytest.mark.parametrize("kind", ["network", "ridge", "trees", "svm"])
def test_every_model_beats_the_majority_class(toy, kind):
    predictions, scores = run(
        toy,
        {"model.kind": kind, "model.classic_tools": 0, "model.width": "window", "train.epochs": 8},
    )
    assert scores["macro_f1"] > run(toy, {"model.kind": "no-sensor"})[1]["macro_f1"] + 0.3
    np.testing.assert_allclose(predictions.select("^p_.*$").sum_horizontal(), 1, atol=1e-5)


def test_a_two_class_task_scores_only_its_classes(toy):
    predictions, scores = run(toy, {"model.kind": "trees", "state.classes": ["medium", "severe"]})
    assert set(predictions["state_pred"]) == {"medium", "severe"}
    assert predictions["state_true"].null_count() == 7 and scores["cuts"] == 23


def test_no_prediction_depends_on_the_cut_number(toy, tmp_path):
    later = pl.col("cut") + 100 * (pl.col("tool") == "c")
    features, wear = (frame.with_columns(later) for frame in toy_frames())
    renumbered, _ = run(write_toy(tmp_path / "data", features, wear), {})
    assert renumbered.drop("cut").equals(run(toy, {})[0].drop("cut"))


def test_a_short_history_repeats_its_tools_first_cut():
    rows = recent_rows(np.array(list("aaabb")), 3)
    assert rows.tolist() == [[0, 0, 0], [0, 0, 1], [0, 1, 2], [3, 3, 3], [3, 3, 4]]


def test_short_histories_are_as_common_in_every_class():
    classes, history = np.repeat([0, 1], [20, 80]), np.minimum(np.arange(1, 101), 10)
    sequences = Sequences(None, None, classes, None, history, {})
    rows, order = {"first": np.arange(100), "class": classes}, np.tile(np.arange(100), 200)
    drawn = classifier._drawn(sequences, rows, order, np.random.default_rng(0))
    short = [np.mean(drawn["history"][drawn["class"] == c] < 10) for c in (0, 1)]
    assert short == pytest.approx([0.45, 0.45], abs=0.02)


def test_votes_are_bounded_and_follow_the_telling_feature():
    ranks = np.repeat([0, 1], 20)
    x = np.random.default_rng(0).normal(size=(40, 1, 1, 2)).astype(np.float32)
    x[..., 0] = 0.1 * x[..., 0] - 3 * ranks[:, None, None]
    votes = np.asarray(cast_votes(x, fit_votes(x, ranks)))[:, 0, 0]
    np.testing.assert_allclose(votes[:, 0], 2 * ranks - 1, atol=1e-3)
    assert np.abs(votes[:, 1]).max() < 0.1


def test_samples_are_consecutive_windows_of_one_cuts_steady_section():
    cuts = simulated_dataset(cuts=3, samples=3000).cuts[:3]
    signals = [cut.read() for cut in cuts]
    sections = Sections(cuts, signals[0].sensors, 1024)
    shortest = min(steady(one.values).length for one in signals)
    window = sections.longest_window(10)
    assert 10 * window <= shortest < 20 * window
    samples = Samples(sections, 10, 32)
    second = samples[np.flatnonzero(samples.cut == 2)[1:2]][0]
    np.testing.assert_array_equal(np.hstack(second), steady(signals[2].values).first(640)[:, 320:])
    assert entire(np.ones((2, 5))).samples(10, 4)[0].shape == (1, 10, 2, 4)


class CutWithDropouts(SimulatedCut):
    """Its first sensor reads about 1,000. Every cut has a gap, and cut 2 loses that sensor."""

    def read(self):
        signals = super().read()
        signals.values[0] += 1000
        signals.values[:, 200:215] = np.inf if self.number == 3 else np.nan
        if self.number == 2:
            signals.values[0] = np.nan
        return signals


def test_raw_windows_have_their_gaps_filled_and_a_lost_sensor_at_its_mean():
    dataset = simulated_dataset(cuts=4, samples=400)
    dataset = replace(dataset, cuts=tuple(CutWithDropouts(**vars(cut)) for cut in dataset.cuts))
    config = load_config("state-paper", {"state.window": 16, "state.steps": 3})
    job = prepare(config, dataset, []).job
    sequences = build_sequences(job, job.table.values, np.zeros(len(job.table.cuts), int))
    samples = sequences.samples[np.arange(len(sequences.samples))]
    lost = job.table.cuts[sequences.samples.cut] == 2
    assert np.isfinite(samples[~lost]).all() and np.isfinite(samples[:, :, 1:]).all()
    inputs = np.asarray(encoded(samples, sequences.encoding))[:, :, 0]
    assert (inputs.min(), inputs.max()) == pytest.approx((0, 1), abs=0.1)
    assert lost.any() and inputs[lost] == pytest.approx(inputs[~lost].mean(), abs=0.02)

    without_mean = sequences.encoding._replace(
        range=sequences.encoding.range._replace(neutral=None)
    )
    assert (encoded(samples, without_mean)[lost, :, 0] == 0.5).all()


def test_too_many_windows_are_refused_at_the_cut_that_passes_the_limit(monkeypatch):
    monkeypatch.setattr(windows, "MOST_WINDOWS", 100)
    cuts = simulated_dataset(cuts=3, samples=3000).cuts
    with pytest.raises(JtoolError, match=r"the first 2 training cuts.*100 windows of 32"):
        Sections(cuts, cuts[0].read().sensors, 32)


def test_raw_windows_give_the_same_model_streamed_as_resident(monkeypatch):
    settings = {"state.window": 16, "state.steps": 3, "train.epochs": 1, "train.steps": 3}
    config = load_config("state-paper", settings | {"train.batch": 4, "state.oversampler": "smote"})
    experiment = prepare(config, simulated_dataset(cuts=4, samples=400), [])
    (resident,) = experiment.fit([0])
    monkeypatch.setattr(residence, "HOST_BYTES", 0)
    (streamed,) = experiment.fit([0])
    assert (resident.spec.config.model.width, resident.spec.config.model.hidden) == (16, 8)
    first, second = (experiment.predict(m).select("^p_.*$") for m in (resident, streamed))
    np.testing.assert_allclose(first, second, atol=1e-4)
    assert len(first) == 4 and first["p_medium"].n_unique() == 4
