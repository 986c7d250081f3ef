import json
from dataclasses import replace
from pathlib import Path
from unittest import mock

import jax
import numpy as np
import pytest
from scipy import stats

import tiny_encoders
from ssljax import cli, losses, recipes, training
from ssljax.compare import compare, picture, plan, summary, tables
from ssljax.data.added import Added
from ssljax.job import Job
from ssljax.methods import Method
from ssljax.run import loop, sweep
from ssljax.run.trainer import LearnerTrainer
from ssljax.types import InputError, pytree

MATCHING = ["fixmatch", "flexmatch"]
ODD_NAME = "_a|b <i>50%</i> $x^$ [c]\\"


@pytest.fixture(autouse=True)
def own_recipes():
    with mock.patch.dict(recipes.RECIPES):
        yield


@pytest.fixture
def job(tmp_path, blobs):
    """The classes overlap, so that different models get different scores."""
    (x, y), noise = blobs(360), np.random.default_rng(1).normal(size=(360, 6))
    x = (x + 4 * noise).astype(np.float32)
    np.savez(tmp_path / "rows.npz", x=x[:60], y=y[:60], x_test=x[60:], y_test=y[60:])
    return Job(tmp_path / "rows.npz", labels=9, model="logistic", steps=30, workdir=tmp_path / "w")


@pytest.fixture
def fits():
    with mock.patch.object(
        LearnerTrainer, "fit", autospec=True, side_effect=LearnerTrainer.fit
    ) as fit:
        yield fit


def plain(sign=1):
    @pytree
    class Plain(Method):
        def loss(self, forward, state, key, batch, progress):
            logits = forward(jax.random.split(key, len(batch.x)), batch.x)
            return sign * losses.cross_entropy(logits, batch.target, batch.weight), (state, {})

    def build(c):
        return recipes.networks.gradient(c, Plain(), labeled=8, unlabeled=0)

    return recipes.Recipe("Plain.", build, uses_unlabeled=False)


def test_each_figure_is_that_of_train_and_only_what_is_new_is_trained(job, fits):
    first = compare(job, MATCHING[:1], seeds=[0])
    assert fits.call_count == 2
    result = compare(job, MATCHING, seeds=[0, 1])
    assert fits.call_count == 4 + 2  # The two methods share their baselines.
    assert compare(job, MATCHING, seeds=[0, 1]) == result and fits.call_count == 6
    assert result["rows"][0]["seconds"][0] == first["rows"][0]["seconds"][0]

    alone = replace(job, method="flexmatch", seed=1)
    findings = training.evaluate(alone, alone.read())
    expected = [metrics["accuracy"] for metrics in findings.metrics(findings.test)]
    row = result["rows"][1]
    assert [row["accuracies"][1], row["baseline_accuracies"][1]] == expected
    assert (row["method"], row["steps"], row["steps_taken"]) == ("flexmatch", 30, [30, 30])
    assert json.loads(Path(job.workdir, "compare.json").read_text())["format_version"] == 2
    assert not [*Path(job.workdir).rglob("checkpoints")]


def test_an_interrupted_training_goes_on_from_its_checkpoint(job, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    job, steps = replace(job, baseline=False), []

    def interrupt_once(record):
        steps.append(record["step"])
        if len(steps) == 2:
            monkeypatch.undo()
            raise KeyboardInterrupt

    watched = replace(job, on_record=interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        compare(watched, ["fixmatch"], seeds=[0])
    resumed = compare(watched, ["fixmatch"], seeds=[0])["rows"][0]
    unbroken = compare(replace(job, workdir=job.workdir + "2"), ["fixmatch"], seeds=[0])["rows"][0]
    assert steps[:3] == [1, 2, 2] and resumed["metrics"] == unbroken["metrics"]


def test_seeds_side_by_side_score_as_they_do_in_turn(job):
    in_turn = compare(job, MATCHING[:1], seeds=[0, 1])["rows"][0]
    with mock.patch.object(sweep, "sweep", wraps=sweep.sweep) as swept:
        other = replace(job, workdir=job.workdir + "2")
        together = compare(other, MATCHING[:1], seeds=[0, 1], together=2)["rows"][0]
    # The runs share their rows, and each baseline has its own.
    assert [call.args[0][1].data is None for call in swept.call_args_list] == [True, False]
    assert not [*Path(other.workdir).rglob("metrics.jsonl")]
    for name in ("scores", "baseline_scores"):
        assert together[name] == in_turn[name]


def test_a_long_tail_is_scored_by_balanced_accuracy_and_decided_by_the_likeliest_class(job):
    (entry,) = plan.entries(replace(job, imbalance=16), ["fixmatch"], [0], [21], dataset=None)
    assert np.bincount(entry.problem.y[entry.problem.labeled]).tolist() == [16, 4, 1]
    assert (entry.metric, entry.problem.task.metric) == ("balanced_accuracy", "accuracy")


def test_a_users_changed_code_is_trained_again_and_the_same_code_is_not(job, fits):
    scores = []
    for sign in (1, 1, -1):
        recipes.RECIPES["mine"] = plain(sign)
        scores += compare(replace(job, steps=200), ["mine"], seeds=[0])["rows"][0]["scores"]
    assert fits.call_count == 2 and scores[0] == scores[1] > scores[2]


def test_each_method_takes_what_it_can_and_the_budget_is_the_longest_default(job):
    job = replace(job, steps=None, settings={"threshold": 0.5, "flexmatch:threshold": 0.6})
    with mock.patch.object(LearnerTrainer, "fit", side_effect=InputError("Not today.")):
        result = compare(job, ["self_training", *MATCHING, "pi", "poisson"], seeds=[0])
    assert [row["steps"] for row in result["rows"]] == [1200] * 4 + [None]
    assert [row["settings"].get("threshold") for row in result["rows"]] == [
        *("0.5", "0.5", "0.6"),
        *(None, None),
    ]
    assert result["notes"] == [
        "The setting threshold does not apply to pi, poisson.",
        "`model` does not apply to poisson.",
    ]


def test_a_failure_is_named_and_the_others_are_kept(job, capsys, monkeypatch):
    monkeypatch.setattr(cli, "configure_process", lambda: None)
    recipes.register(ODD_NAME, recipes.Recipe("Fails.", lambda c: 1 / 0))
    flags = [f"--data={job.data}", f"--workdir={job.workdir}", "--model=logistic", "--steps=30"]
    flags += ["--labels=9,12", "--seeds=0", f"--methods=fixmatch,{ODD_NAME},supervised"]
    flags += ["--nobaseline", "--set=supervised:learning_rate=1e9"]
    assert cli.main(["compare", *flags]) == 2
    assert f"Runs of {ODD_NAME}, supervised failed" in capsys.readouterr().err

    folder = Path(job.workdir)
    result = json.loads((folder / "compare.json").read_text())
    assert [row["accuracies"] == [None] for row in result["rows"]] == [False, True, True] * 2
    causes = [failure["error"].partition(":")[0] for failure in result["failures"]]
    assert causes == ["ZeroDivisionError", "Training diverged"] * 2
    assert r"\_a\|b \<i\>50%\</i\> \$x^\$ \[c\]\\" in (folder / "compare.md").read_text("utf-8")
    escaped = r"\_a\textbar{}b \textless{}i\textgreater{}50\%\textless{}/i\textgreater{} \$x"
    assert escaped in (folder / "compare.tex").read_text("utf-8")
    assert (folder / "compare.png").read_bytes().startswith(b"\x89PNG")


def test_a_baseline_that_cannot_be_built_loses_no_run(job):
    with mock.patch.object(LearnerTrainer, "baseline", side_effect=NotImplementedError("None.")):
        result = compare(job, ["fixmatch"], seeds=[0])
    assert None not in result["rows"][0]["scores"]
    (failure,) = result["failures"]
    assert (failure["baseline"], failure["error"]) == (True, "NotImplementedError: None.")


def test_labels_that_were_picked_for_being_hard_are_not_hidden_to_test_on(job):
    job, hard = replace(job, labels=None), np.arange(30, 60)
    rows = replace(job.read(), x_test=None, y_test=None, added=Added(rows=hard, chosen=hard))
    (entry,) = plan.entries(job, ["fixmatch"], [0], [None], dataset=rows)
    assert entry.problem.hidden[:30].any() and not entry.problem.hidden[hard].any()


def test_other_data_or_settings_are_refused_and_nothing_is_lost(job, tmp_path):
    job = replace(job, baseline=False)
    compare(job, ["fixmatch"], seeds=[0])
    before = Path(job.workdir, "compare.json").read_text()
    rows = dict(np.load(job.data))
    np.savez(tmp_path / "other.npz", **rows | {"x": rows["x"] + np.eye(60, 6, dtype=np.float32)})
    for changes, message in (
        ({"steps": 31}, "`steps`: 30 then, and 31 now"),
        ({"data": tmp_path / "other.npz"}, "checksum of the data"),
        ({"settings": {"threshold": 0.5}}, "settings of fixmatch: none then"),
        ({"imbalance": 2}, "`imbalance`"),
        ({"workdir": tmp_path}, "something other than a comparison"),
    ):
        with pytest.raises(InputError, match=message):
            compare(replace(job, **changes), MATCHING, seeds=[1])
    assert Path(job.workdir, "compare.json").read_text() == before


@pytest.mark.parametrize(
    ("changes", "arguments", "message"),
    [
        ({"settings": {"treshold": 0.5}}, {}, "Did you mean 'threshold'"),
        ({"settings": {"threshold": "high"}}, {}, "threshold must be a number"),
        ({"settings": {"pi:w_max": 1}}, {}, "'pi' is not a known"),
        ({"settings": {"poisson:threshold": 1}}, {}, "not a known setting"),
        ({"model": "nothing"}, {}, "not a known `model`"),
        ({"steps": 0}, {}, "`steps` must be at least 1"),
        ({"strict_trust": True}, {}, "trusts no rows"),
        ({}, {"labels": [9, 61]}, "`labels=61` is not possible"),
        ({}, {"seeds": [0, 0]}, "different values"),
    ],
)
def test_bad_input_is_refused_before_anything_is_trained(job, fits, changes, arguments, message):
    with pytest.raises(InputError, match=message):
        compare(replace(job, **changes), ["poisson", "fixmatch"], **arguments)
    assert not fits.called and not Path(job.workdir).exists()


def test_without_a_test_set_some_labels_are_hidden_for_the_blend_on_numbers(tmp_path, blobs):
    x = blobs(90)[0]
    np.savez(tmp_path / "rows.npz", x=x, y=np.where(np.arange(90) < 45, x.sum(axis=1), np.nan))
    job = Job(tmp_path / "rows.npz", settings={"trees": 2, "folds": 2}, workdir=tmp_path / "w")
    result = compare(job, ["auto"], seeds=[0])
    (row,) = result["rows"]
    assert (result["metric"], row["model"], row["labels"]) == ("r2", "blend", 30)
    assert result["tested_on"] == "rows whose labels were hidden"
    with pytest.raises(InputError, match="may have learned the labels"):
        compare(replace(job, initial_weights={}), ["pi"])
    assert min(row["scores"] + row["baseline_scores"]) > 0.9 and row["accuracies"] == [None]


def test_the_interval_is_that_of_a_paired_t_test():
    ours, theirs = [0.9, 0.8, 0.85, None], [0.7, 0.75, 0.7, 0.1]
    found = summary.paired(ours, theirs, "accuracy")
    assert found["mean"] == pytest.approx(0.4 / 3)
    expected = stats.ttest_rel(ours[:3], theirs[:3]).confidence_interval()
    assert found["interval"] == pytest.approx(list(expected))
    assert summary.paired([0.5], [0.25], "r2") == {"mean": 0.25, "interval": None}
    assert summary.paired([0.75, 0.5], [0.5, 0.5], "accuracy")["interval"] == [-1, 1]


def test_the_table_and_the_picture_show_the_rows_figures():
    row = {
        "method": "a_b",
        "model": "cnn",
        "labels": 1000,
        "steps_taken": [5, 7],
        "seconds": [1, 2],
    }
    row |= {"scores": [0.9, 0.8], "baseline_scores": [0.5, None], "against_first": None}
    row["gain"] = {"mean": 0.4, "interval": [-0.1, 0.9]}
    result = {
        "data": "d",
        "metric": "accuracy",
        "tested_on": "test rows",
        "seeds": [0, 1],
        "rows": [row],
    }
    result |= {"imbalance": None, "open_set": 0, "failures": [], "device_kinds": ["gpu"]}
    cells = [cell.strip() for cell in tables.markdown(result).splitlines()[2].split("|")[1:-1]]
    assert cells[:6] == ["a_b", "cnn", "1,000", "5 to 7", "85.00 ± 7.07", "50.00 (1 of 2)"]
    assert cells[6:] == ["+40.00 (\N{MINUS SIGN}10.00 to +90.00)", "1.5"]
    scores, gains = picture.draw(result).axes
    assert scores.lines[0].get_xdata() == pytest.approx([85])
    np.testing.assert_allclose(gains.collections[0].get_segments(), [[[-10, 0], [90, 0]]])


def test_steps_that_a_method_does_not_take_leave_it_its_pretrained_encoder(tmp_path, tiny_hub):
    tiny_encoders.write_table(tmp_path / "reviews.csv")
    job = Job(tmp_path / "reviews.csv", steps=10)
    entries = plan.entries(job, ["auto", "pi"], [0], [None], dataset=None)
    assert [entry.problem.kind.value for entry in entries] == ["embeddings", "vectors"]
