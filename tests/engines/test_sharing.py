"""The work queue and threads, on a search so plain that we can see which of its work was done."""

import random
import threading
from functools import partial

import numpy as np
import pytest
from pools import eager_simulation, eager_threads

import minmodel
from minmodel.core.instance import Instance
from minmodel.engines.parallel.sharing import shared
from minmodel.engines.parallel.work_queue import WorkQueue
from minmodel.engines.search.deepening import Refuted
from minmodel.engines.search.size_bounds import SizeBounds, Stoppable
from minmodel.engines.search.subproblems import WHOLE, Executor

ROWS = np.arange(3)
STEP = 100_000


class Needles:
    """Looks at each number below the question, for one that is among the needles."""

    def __init__(self, needles, seen, rows):
        self.needles, self.seen, self.effort, self.left = needles, seen, 0, {}

    def decide(self, question, allowance, subproblem=WHOLE):
        left = self.left.get((question, subproblem), subproblem or range(question))
        now, self.left[question, subproblem] = left[:3], left[3:]
        self.effort += STEP * len(now)
        self.seen.update((question, number) for number in now)
        if found := self.needles(question) & set(now):
            return f"found {min(found)}"
        return None if left[3:] else Refuted(ROWS)

    def divide(self, question, subproblem):
        left = self.left[question, subproblem]
        return [left[start::3] for start in range(min(3, len(left)))]

    def nogoods(self):
        return None


def recipe_of(needles, seen):
    return lambda record: partial(Needles, needles, seen)


def answer_of(search, question):
    while (answer := search.decide(question, allowance=10 * STEP)) is None:
        pass
    return answer


@pytest.mark.parametrize("seed", range(40))
def test_lost_and_late_items_never_count_as_refuted(seed):
    rng, seen, queue = random.Random(seed), set(), WorkQueue(pace=STEP)
    needles = set(rng.sample(range(200), seed % 2))
    recipe = recipe_of(lambda question: needles if question == 200 else set(), seen)
    executors = {queue.add_slot(): Executor(recipe, Stoppable()) for _ in range(rng.randint(2, 6))}
    under_way = {}
    for question in (150, 200):
        queue.post(question)
        for _ in range(20 if question == 150 else 10**5):
            slot = rng.choice(list(executors))
            if slot not in under_way:
                if item := queue.deal(slot):
                    under_way[slot] = item
            elif rng.random() < 0.1:
                queue.vacate(slot)
                del under_way[slot]
                executors[slot] = Executor(recipe, Stoppable())
            else:
                queue.collect(slot, under_way[slot], executors[slot].perform(under_way.pop(slot)))
            if queue.answer is not None:
                break
    if needles:
        assert queue.answer == f"found {min(needles)}"
    else:
        assert isinstance(queue.answer, Refuted)
        assert seen >= {(200, number) for number in range(200)}


@pytest.mark.parametrize("pool", [eager_threads(2), eager_threads(5), eager_simulation(16)])
def test_a_pool_that_runs_ahead_answers_each_size_for_itself(pool):
    seen, bounds = set(), SizeBounds(Instance.parse("0:0 1:1"))
    bounds.pool, threads_before = pool, threading.active_count()
    with shared(bounds, recipe_of(lambda size: {77} if size == 103 else set(), seen)) as search_on:
        search = search_on(ROWS)
        for size in (100, 101, 102):
            assert isinstance(answer_of(search, size), Refuted)
            assert seen >= {(size, number) for number in range(size)}
        assert answer_of(search, 103) == "found 77"
    assert threading.active_count() == threads_before


@pytest.mark.parametrize("error", [MemoryError, ZeroDivisionError])
def test_a_failure_on_a_thread_reaches_the_caller(error):
    def failing(question):
        raise error

    record = Stoppable()
    record.pool = eager_threads()
    with pytest.raises(error), shared(record, recipe_of(failing, set())) as search_on:
        answer_of(search_on(ROWS), 100)


def test_threads_stop_at_the_time_limit_and_leave_nothing_running():
    rng, threads_before = np.random.default_rng(0), threading.active_count()
    X, y = rng.random((200, 10)), rng.integers(2, size=200)
    result = minmodel.fit(X, y, n_jobs=2, time_limit=0.5)
    assert (result.status, result.stop_reason, result.errors) == ("feasible", "time", 0)
    assert threading.active_count() == threads_before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"n_jobs": 1.5}, "n_jobs must be"),
        ({"n_jobs": True}, "n_jobs must be"),
        ({"n_jobs": 10**6}, "up to 1,024"),
        ({"memory_limit": 256}, "with a unit"),
        ({"memory_limit": "plenty"}, "with a unit"),
        ({"memory_limit": -1}, "1 MiB or more"),
        ({"client": 8786}, "a Dask client"),
        ({"client": "tcp://127.0.0.1:1", "n_jobs": 2}, "not both"),
    ],
)
@pytest.mark.parametrize("search", [minmodel.fit, minmodel.frontier, minmodel.compare])
def test_bad_resources_are_refused(search, options, cause):
    with pytest.raises(minmodel.InputError, match=cause):
        search([[0], [1]], [0, 1], **options)


@pytest.mark.parametrize("ensemble", [False, True])
@pytest.mark.parametrize("family", ["tree", "set", "list", "bdd"])
def test_the_least_memory_still_gives_a_checked_model(family, ensemble):
    rng = np.random.default_rng(0)
    X, y = rng.random((200, 10)), rng.integers(2, size=200)
    options = {"family": family, "ensemble": ensemble, "memory_limit": "1MiB", "time_limit": 0.1}
    for goal in ({}, {"minimize": "errors", "max_size": 9}):
        result = minmodel.fit(X, y, **options, **goal)
        assert result.status == "feasible"
        assert (result.model.predict(X) != y).sum() == result.errors
