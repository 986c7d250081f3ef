"""One device, eight devices and two processes agree, on 251 rows, which divide among none."""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ssljax import recipes
from ssljax.job import Job

# Padded for eight devices, 251 rows are as many as the MLP has units. Batches are uneven too.
UNEVEN = ["--set=labeled_batch=5", "--set=unlabeled_batch=100", "--set=learning_rate=0.0003"]
ROUNDS = ["--set=rounds=3", "--set=learning_rate=0.05", "--set=threshold=0.3", "--model=logistic"]
JOBS = {
    "ensemble": ["--method=temporal_ensembling", "--model=mlp", "--steps=8", *UNEVEN],
    "cnn": ["--method=pi", "--model=cnn", "--steps=3", "--nobaseline", *UNEVEN],
    "paper_cnn": ["--method=pi", "--preset=paper", "--steps=4", "--nobaseline"],
    "percentile": ["--method=percentile_self_training", "--steps=30", "--nobaseline", *ROUNDS],
    "graph": ["--method=poisson", "--nobaseline"],
    "gmm": ["--method=gmm_self_training", "--model=knn", "--set=num_clusters=12", "--nobaseline"],
}
LAYOUT = """
import numpy as np
from ssljax import recipes
import problems
from ssljax.run import devices
from ssljax.run import programs
host = problems.problem(np.ones((20_011, 5), "f"), np.arange(20_011, dtype="i") % 4 - 1)
with devices.use():
    for method in ("temporal_ensembling", "percentile_self_training", "gmm_self_training"):
        learner = devices.place(problems.learner(host, method, "logistic"))
        data = devices.place_problem(host)
        init = programs.init.lower(learner, np.uint32(0), data).compile()
        state = init(learner, np.uint32(0), data)
        if method == "temporal_ensembling":
            for rows in (data.x, state.method, state.selection.target):
                assert {len(shard.data) for shard in rows.padded.addressable_shards} == {2502}
            step = programs.advance.lower(learner, state, data, programs.prepare(state), 1)
            print(step.compile().as_text())
        print(init.as_text(), programs.end_round.lower(learner, state, data).compile().as_text())
"""
TRACES = """
import jax
import numpy as np
from ssljax import recipes
from ssljax.study import candidates
import problems
from ssljax.models.tabular import Blend
from ssljax.run import devices
from ssljax.run import programs
y = np.arange(51, dtype="i") % 3
host = problems.problem(np.random.default_rng(0).random((51, 4), "f"), y)
with devices.use():
    data = devices.place_problem(host)
    for method, recipe in recipes.RECIPES.items():
        if "classification" not in recipe.tasks:
            continue
        learner = devices.place(problems.learner(host, method))
        state = programs.init.eval_shape(learner, np.uint32(0), data)
        programs.advance.eval_shape(learner, state, data, programs.prepare.eval_shape(state), 1)
        programs.end_round.eval_shape(learner, state, data)
        variables = jax.eval_shape(devices.unpack, state.variables)
        print(programs.outputs.eval_shape(learner.model, variables, data.scaling, data.x).shape)
    fits = candidates.supervised(host, candidates.Settings(trees=2), seed=0)
    members = [fit(host.x, y) for fit in fits.values()]
    variables = {str(i): member.variables for i, member in enumerate(members)}
    variables |= dict.fromkeys(("weights", "powers"), np.ones(len(members), "f"))
    blend = devices.place((Blend(tuple(member.model for member in members)), variables))
    print(programs.outputs(*blend, data.scaling, data.x).shape)
"""


def python(arguments, num_devices, cwd):
    flags = f"{os.environ['XLA_FLAGS']} --xla_force_host_platform_device_count={num_devices}"
    environment = os.environ | {"XLA_FLAGS": flags, "JAX_PLATFORMS": "cpu"}
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    environment = {k: v for k, v in environment.items() if not k.lower().endswith("_proxy")}
    return subprocess.Popen(
        [sys.executable, *arguments], cwd=cwd, env=environment, stdout=subprocess.PIPE, text=True
    )


def finish(*processes):
    try:
        outputs = [process.communicate(timeout=600)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0] * len(processes), outputs
    return outputs


def job(name, workdir, *extra, stop_at=None):
    return ["--data=rows.npz", "--labels=50", *JOBS[name], f"--workdir={workdir}", *extra], stop_at


def start(jobs, num_devices, cwd):
    return python(
        [Path(__file__).with_name("jobs_on_devices.py"), json.dumps(jobs)], num_devices, cwd
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, digits = tmp_path_factory.mktemp("devices"), Job().load()
    np.savez(
        folder / "rows.npz",
        x=digits.x[:251],
        y=digits.y[:251],
        x_test=digits.x_test[:99],
        y_test=digits.y_test[:99],
    )
    one = [job(name, f"1/{name}") for name in JOBS] + [job("ensemble", "1-to-8", stop_at=4)]
    finish(start(one, 1, folder))
    eight = [job(name, f"8/{name}") for name in JOBS] + [job("ensemble", "8-to-3", stop_at=4)]
    finish(start([*eight, job("ensemble", "1-to-8")], 8, folder))
    finish(start([job("ensemble", "8-to-3")], 3, folder))
    return folder


def assert_same_run(a, b):
    """Returns the result of `b`."""
    logs = [(run / "metrics.jsonl").read_text().splitlines() for run in (a, b)]
    for pair in zip(*logs, strict=True):
        ours, theirs = ({k: v for k, v in json.loads(r).items() if v is not None} for r in pair)
        assert theirs == pytest.approx(ours, rel=1e-3, abs=1e-6)
    ours, theirs = (
        np.loadtxt(run / "predictions.csv", delimiter=",", skiprows=1, usecols=(1, 2))
        for run in (a, b)
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-3)
    return json.loads((b / "result.json").read_text())


@pytest.mark.parametrize("name", JOBS)
def test_eight_devices_give_the_one_device_result(folder, name):
    result = assert_same_run(folder / "1" / name, folder / "8" / name)
    assert result["devices"] == 8
    assert result["pseudo_labels"] != 0


@pytest.mark.parametrize("run", ["1-to-8", "8-to-3"])
def test_a_checkpoint_resumes_on_another_number_of_devices(folder, run):
    assert assert_same_run(folder / "1" / "ensemble", folder / run)["resumed_from_step"] == 4


@pytest.mark.parametrize("name", ["ensemble", "gmm"])
def test_two_processes_give_the_one_device_result_and_one_of_them_writes(folder, name):
    with socket.create_server(("127.0.0.1", 0)) as free:
        hosts = [f"--coordinator=127.0.0.1:{free.getsockname()[1]}", "--num_processes=2"]
    jobs = [job(name, f"hosts/{name}", *hosts, f"--process_id={i}") for i in (0, 1)]
    leader, follower = finish(*(start([j], 2, folder) for j in jobs))
    assert assert_same_run(folder / "1" / name, folder / "hosts" / name)["devices"] == 4
    assert "Test accuracy" in leader
    assert "Test accuracy" not in follower


def test_every_recipe_and_a_blend_can_be_laid_out_on_eight_devices(tmp_path):
    (shapes,) = finish(python(["-c", TRACES], 8, tmp_path))
    assert shapes.splitlines() == ["(51, 3)"] * len(recipes.RECIPES)


def test_no_device_ever_holds_an_array_with_all_the_rows(tmp_path):
    (programs,) = finish(python(["-c", LAYOUT], 8, tmp_path))
    assert "f32[2502,5]" in programs
    # The sampler's integer table is the one exception.
    assert set(re.findall(r"\w+\[[\d,]*\b2001\d\b[\d,]*\]", programs)) <= {"s32[20011]"}
