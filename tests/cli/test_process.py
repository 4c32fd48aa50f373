"""What only a real process shows: start-up, pipes, signals and full disks."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

from modelist.cli.compiling import NOTICE, announcing_compilation
from modelist.common.jit import kernel

PROGRAM = [sys.executable, "-m", "modelist"]

posix = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and devices")


def test_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", *PROGRAM[1:], "--help"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in shown.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "pandas", "numba", "sklearn", "pyarrow", "rich"}


@pytest.mark.parametrize("command", ["", "fit -h", "predict -h", "update -h", "study -h"])
def test_help(command, cli):
    assert cli(command).out.startswith("Usage: modelist")


@pytest.mark.parametrize(
    "line",
    [
        "fit trial.csv --target yield --target=dose",
        "predict m trial.csv --level 0.5 --out a --level 0.9",
        "study nested --seed 1 --seed 2",
    ],
)
def test_an_option_of_one_value_is_not_given_twice(line, cli):
    assert "takes one value" in cli(line, code=2).err


def test_compiling_is_announced_once_and_only_when_it_happens(capsys):
    first, second = (kernel(eval("lambda x: x + 1")) for _ in range(2))  # no file, so no cache
    for expected in (1, 0):
        with announcing_compilation():
            assert first(1) == second(1) == 2
        assert capsys.readouterr().err.count("Compiling") == expected


@posix
def test_a_closed_pipe_ends_quietly(cli, saved, monkeypatch):
    reader, writer = os.pipe()
    os.close(reader)
    ended = subprocess.run([*PROGRAM, "--version"], stdout=writer, stderr=subprocess.PIPE)
    assert (ended.returncode, ended.stderr) == (141, b"")
    with open(writer, "w") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stream)
        assert not cli("predict trial.modelist trial.csv", code=141).err


@posix
def test_full_standard_output():
    with open("/dev/full", "w") as full:
        ended = subprocess.run([*PROGRAM, "--version"], stdout=full, stderr=subprocess.PIPE)
    assert (ended.returncode, ended.stderr.count(b"\n")) == (2, 1)
    assert b"no space" in ended.stderr


@pytest.mark.parametrize(
    "line", ["predict trial.modelist trial.csv", "fit trial.csv --target yield --method subsets"]
)
@pytest.mark.parametrize(
    ("fault", "code", "said"),
    [
        (OSError(28, os.strerror(28)), 2, "Cannot write 'old': no space"),
        (KeyboardInterrupt, 130, ""),
    ],
)
def test_a_full_disk_or_ctrl_c_leaves_the_old_file(
    line, fault, code, said, cli, saved, monkeypatch
):
    def fail(descriptor):
        raise fault

    Path("old").write_text("whole")
    monkeypatch.setattr(os, "fsync", fail)
    assert said in cli(f"{line} --out old", code=code).err
    assert Path("old").read_text() == "whole"
    assert not list(Path().glob(".old*"))


@posix
def test_a_kill_during_a_write_leaves_the_old_file(trial, saved):
    Path("old").write_text("whole")
    header, rows = trial.to_csv(index=False).split("\n", 1)
    Path("long.csv").write_text(f"{header}\n{rows * 10_000}")
    command = [*PROGRAM, "predict", "trial.modelist", "long.csv", "--out", "old"]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    while not any(draft.stat().st_size for draft in Path().glob(".old*")):
        assert process.poll() is None
        time.sleep(0.01)
    process.terminate()
    assert process.communicate()[1].strip() in ("", NOTICE)
    assert process.returncode == 128 + signal.SIGTERM
    assert Path("old").read_text() == "whole"
    assert not list(Path().glob(".old*"))


@posix
def test_a_signal_does_not_wait_for_a_busy_thread():
    script = """
import signal, threading, time
from modelist.cli import stopping
stopping.GRACE_SECONDS = 0.1
stopping.stop_on_signals()
threading.Thread(target=time.sleep, args=[600]).start()
signal.raise_signal(signal.SIGTERM)
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=60).returncode == 143


def test_redirected_streams_cannot_reach_the_input(cli, saved, monkeypatch):
    with open("trial.csv") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stdin", stream)
        assert "is an input" in cli("predict trial.modelist - --out trial.csv", code=2).err
    with open("trial.csv", "a") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stream)
        assert "input files" in cli("predict trial.modelist trial.csv", code=2).err
    assert len(pd.read_csv("trial.csv")) == 60


def test_the_file_behind_standard_output_is_not_replaced(cli, saved, monkeypatch):
    Path("log").write_text("earlier\n")
    with open("log", "a") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stream)
        assert "two outputs" in cli("predict trial.modelist trial.csv --out log", code=2).err
        cli("predict trial.modelist trial.csv --out /dev/stdout")
    assert Path("log").read_text().startswith("earlier\ndose,")
