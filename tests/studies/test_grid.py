"""Grids of settings, and choosing among their points inside the training tools."""

import numpy as np
import polars as pl
import pytest

import jtool
from jtool.studies import plan
from jtool.tasks.experiment import Experiment
from tests.toy import toy_frames, write_toy

HEAD = "title = 't'\nbase = 'wear'\nseeds = 1\n"
RIDGE = HEAD + "settings = { model.kind = 'ridge', inference.folds = 0 }\nchoose = true\n"
CHOOSING = RIDGE + "grid.model.ridge_penalty = [1000, 0.01]\n"
STRONG, WEAK = "wear (ridge_penalty=1000)", "wear (ridge_penalty=0.01)"


@pytest.fixture(autouse=True)
def without_plots(monkeypatch):
    monkeypatch.setattr("jtool.report.study.plots", lambda *_: [])


def compared(text, data, folder, **options):
    folder.mkdir(exist_ok=True)
    (folder / "study.toml").write_text(text)
    return jtool.compare(folder / "study.toml", data, out=folder / "out", **options)


def test_grids_expand_to_named_variants(tmp_path):
    (path := tmp_path / "study.toml").write_text(
        HEAD
        + """grid.model.width = [4, 8]
        variants = [
          { name = "A", choose = true },
          { name = "B", against = "A", settings.model.pool = "topk" },
          {name = "C", settings.model.width = 2, grid = {train.epochs=[1], pretrain.epochs=[2]}},
          { name = "D", base = "wear" },
        ]"""
    )
    arms = plan.arms(plan.load_study(path), [], quick=False, overrides={})
    assert [(arm.name, arm.config.model.width, arm.against) for arm in arms[1:-1]] == [
        ("A (width=4)", 4, "A (chosen)"),
        ("A (width=8)", 8, "A (chosen)"),
        ("B (width=4)", 4, "A (width=4)"),
        ("B (width=8)", 8, "A (width=8)"),
        ("C (train.epochs=1, pretrain.epochs=2)", 2, "A (chosen)"),
        ("D", 32, "A (chosen)"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("".join(f"grid.k{n} = {[*range(10)]}\n" for n in range(12)), "1,000,000,000,000 points"),
        ("grid.model.width = 4", "grid.model.width must list its values"),
        ("grid.model.width = [4, 4]", "lists a value twice"),
        ("grid.model.widht = [4]", "did you mean 'model.width'"),
        ("grid.model.width = [4, 0]", "model.width = 0"),
        ("grid.seed = [0, 1]", "cannot vary seed"),
        ("grid.train.epochs = [1, 2]", "--set cannot change train.epochs"),
        ("choose = true\nvariants = [{ name = 'a' }]", "needs a `grid`"),
    ],
    ids=range(8),
)
def test_a_bad_grid_is_refused_before_any_data_is_read(text, message, tmp_path):
    with pytest.raises(jtool.JtoolError, match=message):
        compared(HEAD + text, tmp_path / "no-data", tmp_path, settings={"train.epochs": 1})


def test_a_point_is_chosen_by_holding_out_the_training_tools(toy, tmp_path, monkeypatch):
    found = compared(CHOOSING, toy, tmp_path)
    assert found.choices.equals(pl.read_csv(found.folder / "choices.csv"))
    chosen = found.results.filter(variant="wear (chosen)")
    assert chosen["chosen"].to_list() == [WEAK] * 4
    assert chosen["rmse"].equals(found.results.filter(variant=WEAK)["rmse"])
    for text in (found.summary, (found.folder / "report.html").read_text()):
        assert "optimistic" in text and "Chosen settings" in text
    # Each point has a run per tool and per pair of tools, and the baseline one per tool.
    assert len(list(found.folder.glob("runs/*.json"))) == 2 * (4 + 6) + 4

    others = (frame.filter(pl.col("tool") != "a") for frame in toy_frames())
    without_a = compared(CHOOSING, write_toy(tmp_path / "data", *others), tmp_path / "without")
    means = [without_a.results.filter(variant=point)["rmse"].mean() for point in (STRONG, WEAK)]
    np.testing.assert_allclose(found.choices.filter(tool="a")["inner_score"], means)

    monkeypatch.delattr(Experiment, "fit")
    assert compared(CHOOSING, toy, tmp_path).choices.equals(found.choices)


@pytest.mark.parametrize("groups", ["", "inner_folds = 2"])
def test_a_held_out_tool_has_no_say_in_its_own_choice(groups, toy, tmp_path):
    features, wear = toy_frames()
    is_a, values = pl.col("tool") == "a", pl.selectors.float()
    changed = [
        frame.with_columns(pl.when(is_a).then(values * factor).otherwise(values))
        for frame, factor in ((features, 3), (wear, 0.5))
    ]
    before, after = (
        compared(CHOOSING + groups, data, tmp_path / name, test=["a", "b"]).choices
        for name, data in (("before", toy), ("after", write_toy(tmp_path / "data", *changed)))
    )
    assert before.filter(tool="a").equals(after.filter(tool="a"))
    assert not before.filter(tool="b").equals(after.filter(tool="b"))  # for which a is trained on


def test_a_point_that_fails_on_the_training_tools_is_not_chosen(toy, tmp_path, monkeypatch):
    fit = Experiment.fit

    def diverging(self, seeds, **options):
        weak = self.job.spec.config.model.ridge_penalty < 1
        if len(self.split.test) > 1 and (weak or {"b", "c"} == set(self.split.test)):
            raise jtool.JtoolError("Training diverged")
        return fit(self, seeds, **options)

    monkeypatch.setattr(Experiment, "fit", diverging)
    found = compared(CHOOSING, toy, tmp_path, test=["a", "b"])
    rows = found.results.filter(variant="wear (chosen)").select("status", "chosen").rows()
    assert rows == [("ok", STRONG), ("failed", None)]
    assert "1 of 2 points failed" in found.summary


def test_a_choice_needs_three_tools_and_the_same_labels(toy, tmp_path):
    two = write_toy(tmp_path / "data", wear=toy_frames()[1].filter(pl.col("tool") < "c"))
    with pytest.raises(jtool.JtoolError, match=r"needs three labelled tools.* only a, b"):
        compared(CHOOSING, two, tmp_path)
    classes = "grid.state.classes = [['slight', 'medium'], ['medium', 'severe']]"
    with pytest.raises(jtool.JtoolError, match="different labels"):
        compared(RIDGE.replace("wear", "state") + classes, toy, tmp_path)
