"""Killed at any moment or out of disk, a command leaves nothing corrupt and can be run again."""

import errno
import multiprocessing
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import jtool
from jtool.tasks.experiment import Experiment
from tests.interrupted import COMMANDS, PRELOADED, run_command
from tests.toy import PLAIN, as_options


@pytest.fixture(scope="module")
def processes():
    context = multiprocessing.get_context("forkserver")  # so that no kill is spent on imports
    context.set_forkserver_preload(PRELOADED)
    return context


def attempt(processes, arguments, seconds=None):
    """Run a command, kill it after `seconds`, and say whether it finished first."""
    process = processes.Process(target=run_command, args=arguments)
    process.start()
    process.join(seconds)
    process.kill()
    process.join()
    assert process.exitcode in (0, -9)
    return process.exitcode == 0


@pytest.mark.parametrize(("command", "kills"), [("train", 10), ("features", 4), ("compare", 4)])
def test_killed_at_random_moments(command, kills, processes, toy, tmp_path):
    data = jtool.simulate(tmp_path / "raw", cuts=8, samples=2000) if command == "features" else toy
    result = COMMANDS[command]

    def arguments(name):
        return command, data, tmp_path / name, os.environ["JAX_COMPILATION_CACHE_DIR"]

    assert attempt(processes, arguments("compiling"))
    started = time.monotonic()
    assert attempt(processes, arguments("unbroken"))
    duration, expected = time.monotonic() - started, (tmp_path / "unbroken" / result).read_bytes()

    rng, series = np.random.default_rng(0), 0
    while kills:
        path = tmp_path / str(series) / result
        kills -= not attempt(processes, arguments(str(series)), duration * rng.uniform(0.02, 0.9))
        if not kills and not path.exists():
            assert attempt(processes, arguments(str(series)))
        if path.exists():  # a result is whole or absent
            assert path.read_bytes() == expected
            series += 1


@pytest.mark.parametrize("writer", ["write_text", "write_csv"])
def test_a_full_disk_leaves_no_run_folder(writer, toy, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    def train():
        return jtool.train(
            "rul", toy, out=tmp_path / "run", settings=PLAIN | {"model.kind": "ridge"}
        )

    with monkeypatch.context() as patch:
        patch.setattr(Path if writer == "write_text" else pl.DataFrame, writer, full)
        with pytest.raises((OSError, jtool.JtoolError), match="No space left"):
            train()
    assert list(tmp_path.iterdir()) == []
    assert (train().folder / "report.html").is_file()


def test_the_command_names_a_full_disk_in_one_line(toy, tmp_path):
    limited = (
        "import resource; from jtool.cli import main; "
        "resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)); main()"
    )
    command = [sys.executable, "-B", "-c", limited, "train", "--data", toy]
    command += ["--out", tmp_path / "run", *as_options(PLAIN | {"model.kind": "ridge"})]
    uncached = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false"}  # others share the cache
    ended = subprocess.run(command, capture_output=True, text=True, env=uncached)
    *before, error = ended.stderr.splitlines()
    assert [line.split()[0] for line in before] == ["sensors:", "wear:", "without", "training"]
    assert error.startswith(f"error: the run cannot be written to {tmp_path}/run: File too large")
    assert ended.returncode == 1 and list(tmp_path.iterdir()) == []


def test_a_run_whose_place_was_taken_is_moved_by_the_next_call(toy, tmp_path, monkeypatch):
    out, settings = tmp_path / "run", PLAIN | {"model.kind": "ridge"}
    out.mkdir()
    monkeypatch.setattr("jtool.report.run.write_report", lambda *_: (out / "notes").touch())
    with pytest.raises(jtool.JtoolError, match="the run is finished") as error:
        jtool.train("rul", toy, test="c", out=out, settings=settings)
    kept = jtool.predict(re.search("kept in (.*?): ", str(error.value))[1], toy, tools="c")
    (out / "notes").unlink()
    monkeypatch.delattr(Experiment, "fit")
    run = jtool.train("rul", toy, test="c", out=out, settings=settings)
    assert run.predictions.equals(kept) and run.metrics["split"]["test"] == ["c"]
    assert list(tmp_path.iterdir()) == [out]
