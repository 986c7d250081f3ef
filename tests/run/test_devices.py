"""One device, eight devices and two processes agree, on 251 rows, which divide among none."""

import contextlib
import json
import os
import re
import socket
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest

from run import jobs_on_devices
from ssljax import cli, recipes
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
# Each process costs the imports, so that with eight devices lays out the programs too.
LAYOUTS = """
import json, pathlib, sys
from run import jobs_on_devices, layouts_on_devices as layouts
jobs_on_devices.run(json.loads(sys.argv[1]))
pathlib.Path("shapes.json").write_text(json.dumps(layouts.output_shapes()))
pathlib.Path("programs.txt").write_text(layouts.compiled_programs())
"""
STREAMED = ["--data=x.npy", "--test_data=x_test.npy"]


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


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, digits = tmp_path_factory.mktemp("devices"), Job().load()
    arrays = {"x": digits.x[:251], "y": digits.y[:251]}
    arrays |= {"x_test": digits.x_test[:99], "y_test": digits.y_test[:99]}
    np.savez(folder / "rows.npz", **arrays)
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
    one = [job(name, f"1/{name}") for name in JOBS] + [job("ensemble", "1-to-8", stop_at=4)]
    with contextlib.chdir(folder), mock.patch.object(cli, "configure_process"):
        jobs_on_devices.run(one)
    eight = [job(name, f"8/{name}") for name in JOBS] + [job("ensemble", "8-to-4", stop_at=4)]
    finish(python(["-c", LAYOUTS, json.dumps([*eight, job("ensemble", "1-to-8")])], 8, folder))
    return folder


@pytest.fixture(scope="module")
def hosts(folder):
    """What two processes of two devices each print. They stay joined after their first job."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        join = [f"--coordinator=127.0.0.1:{free.getsockname()[1]}", "--num_processes=2"]
    later = [job("ensemble", "8-to-4"), job("percentile", "hosts/percentile", *STREAMED)]
    jobs = [[job("gmm", "hosts/gmm", *join, f"--process_id={i}"), *later] for i in (0, 1)]
    return finish(*(python([jobs_on_devices.__file__, json.dumps(j)], 2, folder) for j in jobs))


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


@pytest.mark.parametrize("run", ["1-to-8", "8-to-4"])
def test_a_checkpoint_resumes_on_another_number_of_devices(folder, hosts, run):
    assert assert_same_run(folder / "1" / "ensemble", folder / run)["resumed_from_step"] == 4


@pytest.mark.parametrize("name", ["gmm", "percentile"])
def test_two_processes_give_the_one_device_result_and_one_of_them_writes(folder, hosts, name):
    assert assert_same_run(folder / "1" / name, folder / "hosts" / name)["devices"] == 4
    assert ["accuracy" in printed for printed in hosts] == [True, False]


def test_each_process_streams_only_its_own_rows(hosts):
    assert "Streamed rows 0 to 125" in hosts[0]
    assert "Streamed rows 126 to 250" in hosts[1]


def test_every_recipe_can_be_laid_out_on_eight_devices(folder):
    names = [name for name, recipe in recipes.RECIPES.items() if "classification" in recipe.tasks]
    assert json.loads((folder / "shapes.json").read_text()) == {name: [51, 3] for name in names}


def test_no_device_ever_holds_an_array_with_all_the_rows(folder):
    programs = (folder / "programs.txt").read_text()
    assert "f32[2502,5]" in programs
    # The sampler's integer table is the one exception.
    assert set(re.findall(r"\w+\[[\d,]*\b2001\d\b[\d,]*\]", programs)) <= {"s32[20011]"}
