"""Compiling on demand: the clock, other processes, Ctrl-C, and `minmodel compile`."""

import os
import signal
import subprocess
import sys
import time

import pytest

from minmodel.cli.program import main
from minmodel.core.instance import Instance
from minmodel.engines.kernels import planning
from minmodel.engines.kernels.compiling import helper, kernel
from minmodel.engines.kernels.disk_cache import _read
from minmodel.engines.kernels.processes import WarmUp, in_processes
from minmodel.engines.search.driver import drive
from minmodel.engines.search.size_bounds import SizeBounds

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


def test_the_time_limit_does_not_count_compiling(monkeypatch):
    now, bounds = [1000.0], SizeBounds(Instance.parse("0:0 1:1"))
    monkeypatch.setattr(planning, "_pauses", planning._Pauses())
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])

    def engine(bounds):
        with planning.clock_paused():
            now[0] += 100
            time.sleep(0.25)  # for the driver to look
        now[0] += 1
        time.sleep(0.25)

    drive(engine, bounds, started=(started := planning.clock()), time_limit=2)
    assert (bounds.stop_reason, planning.clock() - started) == ("finished", 1)


def test_a_compiler_gives_way_and_can_start_again():
    double = helper(lambda number: 2 * number)
    quadruple, ends = kernel(lambda number: double(double(number))), []

    def engine(bounds):
        bounds.stop("interrupt")
        ends.append(quadruple(1))

    drive(engine, SizeBounds(Instance.parse("0:0 1:1")), started=planning.clock(), time_limit=None)
    assert ends == [] and quadruple(1) == 4


def test_other_processes_start_at_the_first_missing_kernel(tmp_path, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    made = tmp_path / "made"
    with planning.planning(is_quiet=True):
        planning.expect("a folder", WarmUp(os.mkdir, (made,)), WarmUp(time.sleep, (600,)))
        with planning.compiling("a kernel", can_share=True):
            for _ in range(600):
                if not made.exists():
                    time.sleep(0.05)
    assert made.exists()  # and we did not wait for the sleeper


def test_a_process_that_fails_ends_quietly():
    done = []
    with in_processes([WarmUp(os._exit, (1,)), WarmUp(int)], 1, done.append) as (thread,):
        thread.join()
    assert done == []


def test_the_command_refuses_a_wrong_family_and_a_bad_folder(tmp_path, monkeypatch, capsys):
    (tmp_path / "file").touch()
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "file"))
    assert [main(["compile", "forest"]), main(["compile", "tree"])] == [2, 2]
    said = capsys.readouterr().err
    assert "not 'forest'" in said and "NUMBA_CACHE_DIR" in said


@posix_only
@pytest.mark.parametrize("command", ["compile tree", "fit example:iris"])
def test_ctrl_c_leaves_no_process_and_a_usable_cache(command, tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    words = [sys.executable, "-m", "minmodel", *command.split()]
    process = subprocess.Popen(
        words, env=environment, stderr=subprocess.PIPE, start_new_session=True
    )
    while not any(tmp_path.rglob("*.code")):
        assert process.poll() is None
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    said = process.communicate()[1]
    assert b"Compiling" in said and b"Traceback" not in said
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)
    assert not any(tmp_path.rglob("*solve*.code"))
    assert all(map(_read, tmp_path.rglob("*.code")))
