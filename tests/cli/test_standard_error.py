"""Whatever has happened to standard error, the answer and the exit status are the same."""

import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr

import numpy as np
import pytest

import minmodel
from minmodel.cli.program import main
from minmodel.core.instance import Instance
from minmodel.core.standard_error import stderr, warn
from minmodel.engines.kernels.planning import compiling, planning
from minmodel.engines.search.progress import Progress
from minmodel.engines.search.size_bounds import SizeBounds

needs_linux = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")


def closed():
    stream = io.TextIOWrapper(io.BytesIO())
    stream.close()
    return stream


class Broken(io.StringIO):
    def write(self, text):
        raise BrokenPipeError


class BrokenTerminal(Broken):
    def isatty(self):
        return True


class OnlyWrites:
    def write(self, text):
        pass


@pytest.fixture(params=[lambda: None, closed, Broken, BrokenTerminal, OnlyWrites])
def stream(request):
    return request.param()


@pytest.fixture
def noisy(tmp_path, monkeypatch):
    monkeypatch.setattr(Progress, "QUIET_SECONDS", 0)
    monkeypatch.chdir(tmp_path)
    table = np.random.default_rng(0).integers(2, size=(300, 40))
    np.savetxt("noisy.csv", table, "%d", ",")
    return table[:, :-1], table[:, -1]


@pytest.mark.parametrize("progress", [None, True])
def test_fit_shows_its_progress_to_nobody(stream, progress, noisy, capsys):
    with redirect_stderr(stream):
        result = minmodel.fit(*noisy, progress=progress, time_limit=0.15)
    assert (result.status, result.errors, capsys.readouterr().out) == ("feasible", 0, "")


def test_the_command_prints_only_its_answer(stream, noisy, capsys):
    with redirect_stderr(stream):
        assert main(["fit", "noisy.csv", "--time-limit", "0.15", "--json", "-o", "m.json"]) == 0
        assert main(["fit", "noisy.csv", "--no-such-flag"]) == 2
    assert json.loads(capsys.readouterr().out)["size"] == minmodel.load("m.json").size


def test_compiling_is_announced_to_nobody(stream, capsys):
    with redirect_stderr(stream), planning(), compiling("a sum", can_share=False):
        pass
    assert capsys.readouterr().out == ""


def test_a_terminal_gets_a_bar_though_standard_output_is_closed(monkeypatch):
    terminal, progress = io.StringIO(), Progress(time_limit=10)
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stdout", closed())
    with redirect_stderr(terminal):
        progress.show(SizeBounds(Instance.parse("0:0 1:1")), seconds=5)
        progress.close()
    assert "lower bound 1 |" in terminal.getvalue() and "| 5 of 10 s" in terminal.getvalue()


def test_a_warning_can_still_be_caught(stream):
    with redirect_stderr(stream), pytest.warns(UserWarning, match="careful"):
        warn("careful")


@needs_linux
def test_a_full_log_keeps_its_file():
    with open("/dev/full", "w") as log, redirect_stderr(log):  # closing fails if text is left
        stderr.write("lost")
        assert os.path.samestat(os.fstat(log.fileno()), os.stat("/dev/full"))
        assert not os.get_inheritable(log.fileno())


HARMS = {
    "no reader": "reader, writer = os.pipe(); os.close(reader); os.dup2(writer, 2)",
    "full": "os.dup2(os.open('/dev/full', os.O_WRONLY), 2)",
    "closed stream": "sys.stderr.close()",
    "closed descriptor": "os.close(2)",
    "reused descriptor": "os.close(2); data = open(sys.argv[1], 'w'); assert data.fileno() == 2",
}


def outcome_of(code, *arguments):
    imports = """import os, sys, warnings
from minmodel.core.standard_error import warn
from minmodel.output.streams import tell, write
"""
    command = [sys.executable, "-c", imports + code, *arguments]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONUNBUFFERED": ""})
    return done.returncode, done.stdout


@needs_linux
@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("aside", ["tell('a note')", "warn('careful')"])
def test_a_process_ends_well(harm, aside, tmp_path):
    (data := tmp_path / "data").touch()
    assert outcome_of(f"{HARMS[harm]}; {aside}; print('answer')", data) == (0, b"answer\n")
    assert data.read_text() == ""


@needs_linux
def test_a_warning_of_a_library_leaves_the_status_of_a_command_alone():
    code = f"{HARMS['full']}; warnings.warn('careful'); write(sys.stdout, 'answer')"
    assert outcome_of(code) == (0, b"answer")
