import _thread
import json
from functools import partial

import numpy as np
import pytest

import minmodel
from minmodel import comparing
from minmodel.cli.program import main
from minmodel.core.checker import FAMILIES
from minmodel.engines.search.progress import Progress
from minmodel.solving import attempts

MAJORITY = minmodel.datasets.load("majority")
compare_majority = partial(minmodel.compare, MAJORITY, MAJORITY.columns[-1])


def noise():
    rng = np.random.default_rng(0)
    return rng.random((200, 10)), rng.integers(2, size=200)


@pytest.mark.parametrize("options", [{}, {"ensemble": True, "max_size": 11}, {"max_size": 21}])
def test_each_result_is_that_of_fit(options):
    results = compare_majority(time_limit=None, **options)
    assert set(results) == set(FAMILIES)
    for family, result in results.items():
        alone = minmodel.fit(MAJORITY, MAJORITY.columns[-1], family=family, **options)
        assert (result.status, result.size) == (alone.status, alone.size)
        assert any(line.startswith(family) for line in str(results).splitlines())


def test_a_wider_family_is_never_worse_off():
    results = minmodel.compare(*noise(), time_limit=0.6)
    assert {(each.status, each.errors) for each in results.values()} == {("feasible", 0)}
    general, free, ordered = (results[family] for family in ("bdd", "free-bdd", "ordered-bdd"))
    assert general.size <= free.size <= ordered.size
    assert general.lower_bound <= free.lower_bound <= ordered.lower_bound


def test_time_that_one_family_leaves_goes_to_the_others(monkeypatch):
    clock, limits = [0.0], []

    def only_the_first_is_hard(engine, record, *, started, time_limit, progress):
        limits.append(time_limit)
        if len(limits) == 1:
            clock[0] += time_limit
            record.stop("time")
        else:
            engine(record)

    monkeypatch.setattr(attempts, "drive", only_the_first_is_hard)
    for module in (comparing, attempts):
        monkeypatch.setattr(module, "clock", lambda: clock[0])
    results = compare_majority(time_limit=60)
    assert limits[:3] == [10, 10, 12.5]
    assert limits[-1] == 50
    assert results["tree"].status == "optimal"


def test_ctrl_c_ends_the_whole_comparison(monkeypatch):
    monkeypatch.setattr(Progress, "show", lambda *_: _thread.interrupt_main())
    results = minmodel.compare(*noise(), time_limit=None, progress=True)
    assert {result.stop_reason for result in results.values()} == {"interrupt"}
    assert (results["tree"].status, results["set"].status) == ("feasible", "unknown")


def test_clashes_are_told_once():
    results = minmodel.compare([[0], [0], [1]], ["a", "b", "b"], max_errors=0)
    assert {result.status for result in results.values()} == {"infeasible"}
    assert str(results).count("(0, 1)") == 1


def test_the_command(capsys):
    assert main(["compare", "example:majority", "--json"]) == 0
    results = json.loads(capsys.readouterr().out)["results"]
    sizes = {result["family"]: result["size"] for result in results}
    assert sizes == {family: result.size for family, result in compare_majority().items()}

    assert main(["compare", "example:majority", "--max-size", "3"]) == 1
    assert capsys.readouterr().out.count("infeasible") == 6
    assert main(["compare", "example:majority", "--family", "tree"]) == 2
