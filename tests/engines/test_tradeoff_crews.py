"""The provers with errors on crews, against plain oracles and against one thread."""

import pickle
import random
import threading
from itertools import count, pairwise

import pytest
import test_tradeoff_diagrams as diagrams
import test_tradeoff_ensembles as ensembles
import test_tradeoff_rules as rules
import test_tradeoff_trees as trees
from crews import eager_simulation, eager_threads

from minmodel.core.costs import Costs
from minmodel.core.goals import Goal
from minmodel.engines.diagrams.errors.proving import ExactDiagrams
from minmodel.engines.ensembles.errors.committees import Committees
from minmodel.engines.ensembles.errors.shapes import Shapes
from minmodel.engines.generic.catalogue import ready_tradeoff_engine
from minmodel.engines.lists.errors.proving import Prover
from minmodel.engines.parallel.branches import Task
from minmodel.engines.search.ledger import NEVER, Ledger, Staircases, Target
from minmodel.engines.search.run import Stopped
from minmodel.engines.search.team import Team, enter_constant, work_through
from minmodel.engines.trees.errors.prover import TreeExplorer, TreeProver


def seeds(quick):
    more = (pytest.param(seed, marks=pytest.mark.exhaustive) for seed in range(quick, 40))
    return pytest.mark.parametrize("seed", [*range(quick), *more])


def staircase(ledger, prover, crew):
    """The cost of each size, by a prover alone."""
    ledger.crew = crew
    work_through(ledger, Team([prover(ledger)]))
    sizes = range(ledger.entries[0].size, ledger.max_size + 1)
    assert all(ledger.lower(size) == ledger.upper(size) for size in sizes)
    return [ledger.upper(size) for size in sizes]


def frontier_ledger(costs, family, size, **limits):
    ledger = Ledger(costs, Goal("errors", size, **limits), every_size=True)
    enter_constant(ledger, family, ensemble=False)
    return ledger


@seeds(5)
def test_trees_agree_with_a_dynamic_program(seed):
    weighting, depth = list(trees.WEIGHTINGS)[seed % 5], [None, None, 3][seed % 3]
    costs = trees.noisy_costs(seed, 40, [4, 3, 2, 2], 2 + seed % 2, weighting)
    ledger, crew = frontier_ledger(costs, "tree", 7, max_depth=depth), eager_simulation(pace=200)
    found = staircase(ledger, lambda ledger: TreeProver(ledger, trees.Shortcuts()), crew)
    optimum = trees.plain_optimum(costs)
    assert found == [optimum(leaves, depth) for leaves in range(1, 8)]
    assert crew.divisions > 0 or depth == 3  # where pairs answer for each root at once
    trees.assert_entries_are_true(ledger)


@seeds(4)
def test_a_pause_inside_a_root_loses_no_tree(seed):
    costs = trees.noisy_costs(seed, 150, [6, 5, 3, 2, 2])
    least = trees.proved(costs, Goal("errors", 7)).upper(7)
    ledger = Ledger(costs, Goal("errors", 7))
    attempt = TreeExplorer(ledger, trees.Shortcuts()).begin(Task(7, (0,)), least + 1)
    for start in range(0, attempt.count, attempt.group):
        for branch, stop in pairwise([start, start + 1, start + attempt.group]):
            for turn in count(1):
                branch = attempt.explore(range(branch, stop), least + 1, 300 * turn)
                if branch == stop:
                    break
    assert ledger.upper(7) == least
    trees.assert_entries_are_true(ledger)


@pytest.mark.exhaustive
@pytest.mark.parametrize("seed", range(8))
def test_larger_trees_on_a_large_crew_agree_with_one_thread(seed):
    costs, goal = trees.noisy_costs(seed, 200, [7, 5, 4, 2, 2], 2 + seed % 2), Goal("errors", 8)
    shared = trees.proved(costs, goal, crew=eager_simulation(size=16, pace=200_000))
    assert shared.answer(8)[:2] == trees.proved(costs, goal).answer(8)[:2]


@seeds(5)
@pytest.mark.parametrize("family", ["list", "set"])
def test_rules_agree_with_enumeration(family, seed):
    instance = rules.random_instance(seed, 14, [3, 2, 2, 2], 2 + (seed % 4 == 3))
    size, crew = 8 if family == "list" else 6, eager_simulation(pace=300)
    ledger = frontier_ledger(Costs.of(instance), family, size)
    found = staircase(ledger, lambda ledger: Prover(ledger, family, rules.Shortcuts()), crew)
    expected = rules.NAIVE[family](instance, range(1, size + 1), size)
    assert list(map(ledger.costs.as_errors, found)) == expected
    rules.check_entries(ledger, instance, family)


@seeds(1)
@pytest.mark.parametrize("family", ["list", "set"])
def test_larger_rules_agree_with_one_thread(family, seed):
    costs, crew = (
        Costs.of(rules.random_instance(seed, 60, [4, 3, 2, 2, 2, 2], 2)),
        eager_simulation(pace=20_000),
    )

    def prover(ledger):
        return Prover(ledger, family, rules.Shortcuts())

    alone = staircase(frontier_ledger(costs, family, 10), prover, None)
    assert staircase(frontier_ledger(costs, family, 10), prover, crew) == alone
    assert crew.divisions > 0


@seeds(2)
@pytest.mark.parametrize("family", ["bdd", "free-bdd", "ordered-bdd"])
def test_diagrams_agree_with_brute_force(family, seed):
    instance = diagrams.coded_instance(random.Random(seed), 30, [3, 2, 2], 2, (1, 3, 10))
    depth, crew = [None, 2][seed % 2], eager_simulation(pace=100)
    ledger = frontier_ledger(Costs.of(instance), family, 5, max_depth=depth)
    found = staircase(ledger, lambda ledger: ExactDiagrams(ledger, family), crew)
    assert list(map(ledger.costs.as_errors, found)) == diagrams.brute_force(
        instance, family, 3, depth
    )
    diagrams.check_entries(ledger, instance, family)


@seeds(1)
@pytest.mark.parametrize("supports", [True, False])
def test_committees_agree_with_one_thread(supports, seed):
    instance = rules.random_instance(2 * seed, 300, [2] * 7, 2)
    goal, shortcuts = Goal("errors", 7), ensembles.Shortcuts(supports=supports)
    alone, _ = ensembles.committees_alone(instance, "tree", goal, shortcuts)
    ledger = Ledger(alone.costs, goal)
    ledger.crew = eager_simulation(pace=10_000)
    enter_constant(ledger, "tree", ensemble=True)
    prover = Committees(ledger, Staircases(), Shapes("tree", 2, goal), shortcuts)
    while prover.share(Target(7, NEVER)):
        prover.work(Target(7, NEVER), 10**6)
    assert ledger.upper(7) == prover.proved.lower(7) == alone.upper(7)
    assert ledger.crew.divisions > 0


@pytest.mark.parametrize(
    ("family", "ensemble"), [("tree", False), ("set", False), ("bdd", False), ("tree", True)]
)
def test_a_team_on_threads_has_the_same_answer_and_ends_them(family, ensemble):
    costs, answers = trees.noisy_costs(1, 200, [6, 4, 3, 2, 2]), []
    threads_before = threading.active_count()
    for crew in (None, eager_threads(pace=100_000)):
        ledger = Ledger(costs, Goal("errors", 6))
        ledger.crew = crew
        ready_tradeoff_engine(family, ensemble)(ledger)
        answers.append(ledger.answer(6)[:2])
    assert answers[0] == answers[1]
    assert threading.active_count() == threads_before


def test_what_travels_survives_pickling():
    class Pickling:
        size, pace, head_start = 3, 50_000, 0

        def shift(self, record, recipe, board):
            collect = board.collect
            board.collect = lambda seat, errand, report: collect(seat, errand, copied(report))
            return eager_simulation().shift(record, copied(recipe), board)

    def copied(value):
        return pickle.loads(pickle.dumps(value))

    costs, goal = trees.noisy_costs(2, 100, [6, 4, 3, 2]), Goal("errors", 7)
    shared = trees.proved(costs, goal, crew=Pickling())
    assert shared.answer(7)[:2] == trees.proved(costs, goal).answer(7)[:2]


def test_one_thread_takes_over_where_shares_of_the_memory_are_too_small():
    costs, goal = trees.noisy_costs(3, 200, [6, 4, 3, 2, 2, 2]), Goal("errors", 6)
    crew = eager_simulation(size=50)
    shared = trees.proved(costs, goal, memory=240_000, crew=crew)
    assert shared.answer(6)[:2] == trees.proved(costs, goal).answer(6)[:2]
    assert crew.pieces_refuted == 0


def test_a_stopped_crew_claims_no_bound():
    ledger = frontier_ledger(trees.noisy_costs(0, 500, [100, 9, 9, 2]), "tree", 8)
    ledger.crew = eager_simulation(pace=10**5)
    prover = TreeProver(ledger, trees.Shortcuts())
    prover.work(Target(8, NEVER), 10**5)
    proofs = ledger.proofs
    ledger.stop("time")
    with pytest.raises(Stopped):
        prover.work(Target(8, NEVER), 10**9)
    assert ledger.proofs == proofs
    assert ledger.lower(8) == 0
