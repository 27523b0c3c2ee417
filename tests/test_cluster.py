"""Searches on a Dask cluster of two worker processes, on loopback."""

import json
import os
import pickle
import signal
import socket
import time
from functools import partial

import numpy as np
import pytest
from distributed import Client, LocalCluster
from sklearn.base import clone

import minmodel
from minmodel import resources
from minmodel.cli import main
from minmodel.engines import cluster
from minmodel.engines.climbing import Refuted

LOCAL = {"host": "127.0.0.1", "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}


def random_table(n_rows, n_columns):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(n_rows, n_columns))
    return X, rng.integers(2, size=n_rows)


EASY, MEDIUM, HOPELESS = random_table(24, 12), random_table(76, 24), random_table(300, 60)


@pytest.fixture(scope="module")
def client():
    with LocalCluster(n_workers=2, **LOCAL) as local, Client(local, set_as_default=False) as client:
        yield client


@pytest.fixture
def errands(monkeypatch):
    """Shares even easy searches, and lists the worker and the task of each errand.

    A function under a number in `errands.hooks` is called with the worker of that errand.
    """

    class Sent(list):
        hooks = None

    class Watched(cluster.Cluster):
        def submit(self, worker, function, *arguments):
            task = super().submit(worker, function, *arguments)
            if function is cluster._perform:
                sent.append((worker, task))
                sent.hooks.pop(len(sent), str)(worker)
            return task

    sent = Sent()
    sent.hooks = {}
    monkeypatch.setattr(cluster, "Cluster", partial(Watched, pace=5_000_000, head_start=0))
    return sent


def outcome(result):
    return result.status, result.size, result.errors, result.lower_bound


def assert_idle(client):
    def is_working(dask_worker):
        from minmodel.engines.cluster import _JOBS

        is_unhalted = any(not job.stop_flag[0] for job in _JOBS)
        return is_unhalted or bool(dask_worker.active_keys)

    for _ in range(200):
        if not any(client.run(is_working).values()):
            return
        time.sleep(0.05)
    pytest.fail("a worker is still at work")


def test_one_search_runs_on_both_workers(client, errands):
    result = minmodel.fit(*MEDIUM, client=client)
    assert result.status == "optimal"
    assert outcome(result) == outcome(minmodel.fit(*MEDIUM))
    assert len({worker for worker, _ in errands}) == 2


def test_a_frontier_spreads(client, errands):
    shared, alone = (minmodel.frontier(*MEDIUM, max_size=6, client=each) for each in (client, None))
    assert list(map(outcome, shared)) == list(map(outcome, alone))
    assert len({worker for worker, _ in errands}) == 2


def test_a_comparison_spreads(client, errands):
    shared, alone = (minmodel.compare(*EASY, client=each) for each in (client, None))
    assert list(map(outcome, shared.values())) == list(map(outcome, alone.values()))
    assert len({worker for worker, _ in errands}) == 2


def test_the_command_takes_an_address(client, errands, capsys):
    words = ["fit", "example:iris", "--json", "--memory-limit", "64MiB"]
    assert main([*words, "--scheduler", client.scheduler.address]) == 0
    assert json.loads(capsys.readouterr().out)["size"] == 8
    assert errands


def test_the_estimator_is_cloned_and_pickled_with_its_client(client):
    estimator = minmodel.SmallestClassifier(max_size=3, client=client)
    twin = clone(estimator).fit(*EASY)
    assert twin.client is estimator.client is client
    assert pickle.loads(pickle.dumps(twin)).client == client.scheduler.address


def test_the_time_limit_stops_the_workers(client, errands):
    result = minmodel.fit(*HOPELESS, client=client, time_limit=0.5)
    assert (result.status, result.stop_reason) == ("feasible", "time")
    assert errands
    assert_idle(client)


def test_ctrl_c_stops_the_workers(client, errands):
    errands.hooks[20] = lambda _: os.kill(os.getpid(), signal.SIGINT)
    result = minmodel.fit(*HOPELESS, client=client, time_limit=None)
    assert (result.status, result.stop_reason) == ("feasible", "interrupt")
    assert_idle(client)


def test_a_halted_errand_refutes_nothing():
    job = cluster._Job("token", pickle.dumps(partial(endless, "rows")))
    errand = cluster.Errand(np.arange(1), 1, 5, ["piece"], [], 1, may_divide=False)
    assert pickle.loads(cluster._perform(job, 0, 2**20, pickle.dumps(errand))).refuted == 0


def endless(core, record):
    class Halted:
        effort = 0

        def decide(self, *_):
            cluster._halt("token")
            assert record.stop_flag[0]
            return Refuted(core)

    return lambda rows: Halted()


def test_killing_a_worker_loses_nothing(client, errands):
    processes = client.run(os.getpid)
    errands.hooks[8] = lambda worker: os.kill(processes[worker], signal.SIGKILL)
    result = minmodel.fit(*MEDIUM, client=client, time_limit=None)
    assert not errands.hooks, "the search ended before the kill"
    assert outcome(result) == outcome(minmodel.fit(*MEDIUM))


def test_without_its_scheduler_the_search_goes_on_here(client, errands):
    doomed = Client(client.scheduler.address, set_as_default=False)
    errands.hooks[5] = lambda _: doomed.close()
    with pytest.warns(UserWarning, match="the search goes on here"):
        result = minmodel.fit(*MEDIUM, client=doomed, time_limit=None)
    assert outcome(result) == outcome(minmodel.fit(*MEDIUM))
    with pytest.raises(minmodel.InputError, match="must be open"):
        minmodel.fit(*EASY, client=doomed)


def test_without_its_workers_the_search_goes_on_here(errands, monkeypatch):
    monkeypatch.setattr(cluster, "_ROLL_CALL_EVERY", 0.05)
    in_threads = {"n_workers": 1, "processes": False, "protocol": "tcp"}
    with Client(set_as_default=False, **in_threads, **LOCAL) as deserted:

        def dismiss(_):
            monkeypatch.setattr(cluster, "_WORKERS_AWAITED", 0.1)
            deserted.cluster.sync(deserted.cluster.workers[0].close)

        errands.hooks[3] = dismiss
        with pytest.warns(UserWarning, match="the search goes on here"):
            result = minmodel.fit(*MEDIUM, client=deserted, time_limit=None)
    assert outcome(result) == outcome(minmodel.fit(*MEDIUM))


def test_a_worker_with_other_engines_is_refused(client, monkeypatch):
    monkeypatch.setattr(cluster, "_engines_checksum", lambda: 0)
    with pytest.raises(minmodel.InputError, match="another version of minmodel"):
        minmodel.fit(*EASY, client=client)


def test_an_empty_cluster_and_a_dead_address_are_refused(monkeypatch):
    monkeypatch.setattr(cluster, "_WORKERS_AWAITED", 0.1)
    monkeypatch.setattr(resources, "_CONNECTION_AWAITED", 0.2)
    with LocalCluster(n_workers=0, **LOCAL) as empty, pytest.raises(ValueError, match="no workers"):
        minmodel.fit(*EASY, client=empty.scheduler_address)
    with socket.socket() as ours, pytest.raises(minmodel.InputError, match="cannot reach"):
        ours.bind(("127.0.0.1", 0))
        minmodel.fit(*EASY, client=f"tcp://127.0.0.1:{ours.getsockname()[1]}")
