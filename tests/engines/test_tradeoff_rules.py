"""Lists and sets with errors, against naive searches that share no code with the engine."""

from dataclasses import fields
from functools import cache, partial
from itertools import product

import numpy as np
import pytest
from shared_data import SHARED, needs_shared

from minmodel.core.checker import check
from minmodel.core.costs import Costs
from minmodel.core.features import FeatureTable
from minmodel.core.goals import Goal
from minmodel.core.instance import Instance
from minmodel.engines.generic.catalogue import tradeoff_module
from minmodel.engines.lists.errors.any_size import ListPlans
from minmodel.engines.lists.errors.search import ListRoots
from minmodel.engines.rules.errors.any_size import AnySizeRules
from minmodel.engines.rules.errors.by_order import OrderExplorer
from minmodel.engines.rules.errors.exact import OptimalRules, RuleExplorer
from minmodel.engines.rules.errors.heuristic import RuleHeuristic
from minmodel.engines.rules.errors.terms import ALL_SHORTCUTS, RuleCostShortcuts
from minmodel.engines.search.pareto_front import ANY_SIZE, NEVER, ParetoFront, Target
from minmodel.engines.search.portfolio import enter_constant, work_through
from minmodel.engines.search.size_bounds import Stopped
from minmodel.engines.sets.errors.any_size import SetPlans
from minmodel.engines.sets.errors.search import SetRoots

both_families = pytest.mark.parametrize("family", ["list", "set"])
SWITCHES = [field.name for field in fields(RuleCostShortcuts)]
NO_SHORTCUTS = RuleCostShortcuts(**dict.fromkeys(SWITCHES, False))


def as_number(flags):
    return sum(1 << row for row in np.flatnonzero(flags).tolist())


def shortest_terms(instance, longest):
    """For each set of rows that a term covers, the fewest literals that do it."""
    everything = 2**instance.n_rows - 1
    tests = {as_number(answers) for answers in instance.table.matrix().T}
    literals, lengths, latest = tests | {everything ^ rows for rows in tests}, {}, {everything}
    for length in range(1, longest + 1):
        latest = {rows & other for rows in latest for other in literals} - lengths.keys()
        lengths |= dict.fromkeys(latest, length)
    return lengths


def scales(instance):
    """A function for the weight of some rows, and the rows that refuse each class."""
    weights = instance.weights.tolist()
    weight = cache(lambda rows: sum(each for row, each in enumerate(weights) if rows >> row & 1))
    return weight, [as_number(~rows) for rows in instance.accepts]


def naive_lists(instance, sizes, longest):
    terms, (weight, refusing) = shortest_terms(instance, longest), scales(instance)
    least = cache(lambda rows: min(weight(rows & wrong) for wrong in refusing))

    @cache
    def best(rows, size):
        first_rules = [
            (rows & term, n) for term, n in terms.items() if n + 2 <= size and rows & term
        ]
        return min(
            [least(rows)]
            + [least(taken) + best(rows ^ taken, size - n - 1) for taken, n in first_rules]
        )

    return [best(2**instance.n_rows - 1, size) for size in sizes]


def naive_sets(instance, sizes, longest):
    terms, (weight, refusing) = shortest_terms(instance, longest), scales(instance)
    unions, seen, everything, errors = [{0}], {0}, 2**instance.n_rows - 1, {}
    for n in range(1, max(sizes)):
        grown = {rows | term for term, m in terms.items() if m <= n for rows in unions[n - m]}
        unions.append(grown - seen)
        seen |= grown
    by_size = [(n, rows) for n, each in enumerate(unions) for rows in each]

    def choose(default, labels, size, covered, wrong):
        if not labels:
            total = weight(wrong | (everything & ~covered & refusing[default]))
            errors[size] = min(errors.get(size, total), total)
            return
        for n, rows in by_size:
            if size + n > max(sizes):
                return
            more = rows & (covered | refusing[labels[0]])
            choose(default, labels[1:], size + n, covered | rows, wrong | more)

    for default in range(instance.n_classes):
        choose(default, [label for label in range(instance.n_classes) if label != default], 1, 0, 0)
    return [min(total for n, total in errors.items() if n <= size) for size in sizes]


ROOTS = {"set": SetRoots, "list": ListRoots}
PLANS = {"set": SetPlans, "list": ListPlans}
NAIVE = {"list": naive_lists, "set": naive_sets}


def random_instance(seed, n_rows, levels, n_classes):
    """Ordered and unordered columns; by turns with weights, and rows that accept two classes."""
    generator = np.random.default_rng(seed)
    levels, ordered = (
        np.array(levels),
        (generator.random(len(levels)) < 0.6) | (np.array(levels) > 20),
    )
    codes = generator.integers(levels[:, None], size=(len(levels), n_rows)).astype(np.int32)
    if seed % 2:
        codes = np.ascontiguousarray(np.unique(codes, axis=1))
    n_rows = codes.shape[1]
    accepts = generator.integers(n_classes, size=n_rows) == np.arange(n_classes)[:, None]
    if seed % 5 == 0:
        accepts |= generator.random(accepts.shape) < 0.25
    weights = generator.integers(1, [2, 4, 2**40][seed % 3], n_rows)
    return Instance(FeatureTable(codes, levels, ordered), accepts, weights=weights)


def new_front(instance, family, **goal):
    front = ParetoFront(Costs.of(instance), Goal(**goal))
    enter_constant(front, family, ensemble=False)
    return front


def check_entries(front, instance, family):
    for size, cost, model in front.entries:
        limits = {"max_size": size, "max_rule_length": front.goal.max_rule_length}
        errors = check(model, instance, family=family, max_errors=np.inf, **limits)
        assert errors == front.costs.as_errors(cost)


def settle(worker, front, target, allowance=10**8):
    effort = 0
    while front.lower(target.size) < min(target.below, front.upper(target.size)):
        assert worker.share(Target(target.size, min(target.below, front.upper(target.size)))) > 0
        effort += worker.work(target, allowance)
    return effort


def by_terms(front, family, shortcuts=ALL_SHORTCUTS):
    make = partial(RuleExplorer, family=family, roots=ROOTS[family], shortcuts=shortcuts)
    return OptimalRules(front, make)


def by_order(front, family, shortcuts=ALL_SHORTCUTS):
    return OptimalRules(front, partial(OrderExplorer, family=family, shortcuts=shortcuts))


def staircase(
    instance, family, size, longest=None, shortcuts=ALL_SHORTCUTS, allowance=10**8, search=by_terms
):
    """The fewest errors for each size, by the exact search alone."""
    front = new_front(instance, family, minimize="errors", max_size=size, max_rule_length=longest)
    settle(search(front, family, shortcuts), front, Target(size, NEVER), allowance)
    check_entries(front, instance, family)
    assert all(front.lower(each) == front.upper(each) for each in range(1, size + 1))
    return [front.costs.as_errors(front.upper(each)) for each in range(1, size + 1)]


def seeds(usual, exhaustive):
    many = pytest.param(range(usual, exhaustive), marks=pytest.mark.exhaustive, id="many")
    return pytest.mark.parametrize("seeds", [pytest.param(range(usual), id="few"), many])


@seeds(8, 400)
@pytest.mark.parametrize(
    ("family", "n_rows", "levels", "n_classes", "size"),
    [
        ("list", 15, [2, 2, 2, 3], 2, 12),
        ("list", 12, [2, 3, 4], 4, 12),
        ("list", 150, [2, 2, 2, 3], 3, 7),
        ("set", 16, [2, 2, 2, 3], 2, 9),
        ("set", 150, [2, 2, 2, 2], 2, 7),
        ("set", 12, [2, 2, 3], 3, 6),
        ("set", 14, [2, 2, 2], 4, 6),
    ],
)
def test_the_exact_search_agrees_with_a_naive_search(
    seeds, family, n_rows, levels, n_classes, size
):
    for seed in seeds:
        instance, longest = (
            random_instance(seed, n_rows, levels, n_classes),
            [None, None, 1, 2][seed // 2 % 4],
        )
        expected = NAIVE[family](instance, range(1, size + 1), longest or size)
        assert staircase(instance, family, size, longest) == expected, seed


@seeds(7, 100)
@pytest.mark.parametrize(
    ("family", "n_rows", "levels", "n_classes", "size"),
    [
        ("list", 13, [13, 6, 3], 2, 8),
        ("list", 12, [12, 12, 2], 4, 8),
        ("list", 300, [6, 4], 3, 7),
        ("set", 14, [14, 9, 3], 2, 6),
        ("set", 300, [7, 4], 2, 5),
        ("set", 11, [11, 7], 3, 5),
        ("set", 10, [6, 3, 2], 4, 5),
    ],
)
def test_the_search_by_order_agrees_with_a_naive_search(
    seeds, family, n_rows, levels, n_classes, size
):
    for seed in seeds:
        instance = random_instance(seed, n_rows, levels, n_classes)
        longest, allowance = [None, None, 1, 2][seed // 2 % 4], [10**8, 500][seed % 7 == 3]
        shortcuts = RuleCostShortcuts(symmetry=seed % 6 > 0, trials=seed % 6 != 4)
        expected = NAIVE[family](instance, range(1, size + 1), longest or size)
        assert (
            staircase(instance, family, size, longest, shortcuts, allowance, by_order) == expected
        ), seed


@both_families
@pytest.mark.parametrize("kept", [0, 3, 256])
@seeds(3, 40)
def test_both_exact_searches_agree_on_many_thresholds(seeds, family, kept, monkeypatch):
    monkeypatch.setattr("minmodel.engines.rules.errors.chains._MOST_KEPT", kept)
    for seed in seeds:
        instance, size = (
            random_instance(seed, 200, [60, 30, 4], 2 + seed // 2 % 2),
            4 + 2 * (family == "list"),
        )
        front = new_front(instance, family, minimize="errors", max_size=size)
        settle(by_order(front, family), front, Target(size, NEVER))
        check_entries(front, instance, family)
        assert front.costs.as_errors(front.upper(size)) == staircase(instance, family, size)[-1]


@both_families
def test_order_saves_effort_on_measurements(family):
    efforts, size = [], 4 + (family == "list")
    for search in by_order, by_terms:
        front = new_front(floats(600, 4, noise=0.2)[0], family, minimize="errors", max_size=size)
        efforts.append(settle(search(front, family), front, Target(size, NEVER)))
    assert 10 * efforts[0] < efforts[1]


@both_families
@seeds(3, 120)
def test_no_shortcut_changes_an_optimum(seeds, family):
    for seed in seeds:
        instance = random_instance(seed, 70, [2, 2, 2, 2, 2, 3, 4], 2 + seed // 2 % 2)
        size = 8 if family == "list" else 6
        expected = staircase(instance, family, size, shortcuts=NO_SHORTCUTS)
        assert staircase(instance, family, size) == expected, seed
        for switch in SWITCHES:
            assert (
                staircase(instance, family, size, shortcuts=RuleCostShortcuts(**{switch: False}))
                == expected
            )


@both_families
@seeds(8, 400)
def test_a_cap_on_errors_gives_the_size_where_the_staircase_crosses_it(seeds, family):
    for seed in seeds:
        instance = random_instance(seed, 11, [2, 2, 3, 3], 2 + seed // 2 % 2)
        errors = staircase(instance, family, 16)
        for cap in sorted(set(errors))[:2]:
            front = new_front(instance, family, max_errors=cap)
            exact = by_terms(front, family)
            while targets := front.agenda().to_prove:
                exact.work(targets[0], 10**8)
            check_entries(front, instance, family)
            assert front.answer(ANY_SIZE).size == 1 + errors.index(cap), seed


@both_families
def test_pausing_at_every_step_changes_nothing(family):
    instance = random_instance(1, 40, [2, 2, 2, 3, 3], 2)
    assert staircase(instance, family, 7, allowance=1) == staircase(instance, family, 7)


@both_families
@seeds(24, 900)
def test_the_search_for_any_size_agrees_with_a_naive_one(seeds, family):
    for seed in seeds:
        n_classes, longest = 2 + seed // 2 % 2, 1 + seed // 4 % 2
        instance = random_instance(seed, 12 if n_classes == 2 else 7, [2, 2, 2, 3], n_classes)
        [expected] = NAIVE[family](instance, [42], longest)
        for goal in ({"minimize": "errors", "max_size": ANY_SIZE}, {}):
            front = new_front(instance, family, max_rule_length=longest, **goal)
            worker = AnySizeRules(by_terms(front, family).explorer, PLANS[family])
            settle(worker, front, Target(ANY_SIZE, front.max_cost + 1), allowance=10**5)
            check_entries(front, instance, family)
            if goal or expected == front.costs.as_errors(0):
                assert front.costs.as_errors(front.upper(ANY_SIZE)) == expected, seed
            assert front.costs.as_errors(front.lower(ANY_SIZE)) <= expected, seed


@both_families
def test_the_heuristic_reports_true_costs_and_nearly_always_reaches_the_optimum(family):
    misses = 0
    for seed in range(10):
        instance = random_instance(seed, 90, [2, 2, 2, 4, 7], 2 + seed // 2 % 3)
        longest = [None, 2][seed // 6 % 2]
        front = new_front(instance, family, minimize="errors", max_size=6, max_rule_length=longest)
        heuristic = RuleHeuristic(front, family, lambda target: False)
        for _ in range(30):
            heuristic.work(Target(6, NEVER), 10**6)
        check_entries(front, instance, family)
        misses += (
            front.costs.as_errors(front.upper(6)) > staircase(instance, family, 6, longest)[-1]
        )
    assert misses <= 1


def solved(instance, family, **goal):
    front = new_front(instance, family, **goal)
    work_through(front, tradeoff_module(family).portfolio(front, family))
    check_entries(front, instance, family)
    return front


@both_families
def test_the_portfolio_is_repeatable(family):
    instance = random_instance(3, 200, [2] * 10 + [5], 2)
    first, second = (solved(instance, family, minimize="errors", max_size=6) for _ in range(2))
    assert first.entries == second.entries
    assert first.costs.as_errors(first.upper(6)) == staircase(instance, family, 6)[-1]


@both_families
def test_short_rules_cannot_compute_a_parity(family):
    bits = np.array(list(product((0, 1), repeat=5)))
    instance = Instance(bits, bits[:, :3].sum(axis=1) % 2)
    assert solved(instance, family, max_rule_length=2).answer(ANY_SIZE) is None
    size = solved(instance, family, max_rule_length=3).answer(ANY_SIZE).size
    three_bits = Instance(bits[::4, :3], bits[::4, :3].sum(axis=1) % 2)
    assert [errors > 0 for errors in NAIVE[family](three_bits, [size - 1, size], 3)] == [
        True,
        False,
    ]


def floats(n_rows, n_columns, noise):
    """Columns of all-different values, labelled by two rules, and the number of flipped labels."""
    generator = np.random.default_rng(0)
    codes = np.array([generator.permutation(n_rows) for _ in range(n_columns)], np.int32)
    x, flipped = codes / n_rows, generator.random(n_rows) < noise
    truth = ((x[0] > 0.3) & (x[1] < 0.45)) | ((x[2] > 0.7) & (x[3] > 0.2))
    table = FeatureTable(codes, np.full(n_columns, n_rows), np.ones(n_columns, bool))
    return Instance(table, truth ^ flipped), flipped.sum()


@both_families
def test_on_a_table_too_big_for_the_walk_the_heuristic_goes_on(family):
    instance, flipped = floats(30_000, 8, noise=0.1)
    front, target = new_front(instance, family, minimize="errors", max_size=7), Target(7, NEVER)
    exact = by_terms(front, family)
    exact.work(target, 10**6)
    assert exact.share(target) == 0
    heuristic = RuleHeuristic(front, family, exact.is_near)
    for _ in range(10):
        heuristic.work(target, 5 * 10**7)
    check_entries(front, instance, family)
    assert front.upper(7) <= 1.01 * flipped


@both_families
def test_the_heuristic_meets_a_cap_on_errors_at_any_size(family):
    instance, _ = floats(300, 6, noise=0.5)
    front = new_front(instance, family, max_errors=3)
    heuristic, sizes = RuleHeuristic(front, family, lambda target: False), []
    for _ in range(8):
        heuristic.work(front.agenda().to_find[0], 2 * 10**7)
        sizes += [entry.size for entry in [front.answer(ANY_SIZE)] if entry]
    check_entries(front, instance, family)
    assert sizes[-1] < min(sizes[0], 200)


@both_families
def test_a_stopped_portfolio_has_a_first_model_and_claims_nothing(family):
    instance, flipped = floats(400, 6, noise=0.05)
    front = new_front(instance, family, minimize="errors", max_size=8)
    front.stop("time")
    with pytest.raises(Stopped):
        work_through(front, tradeoff_module(family).portfolio(front, family))
    check_entries(front, instance, family)
    assert front.upper(8) < 3 * flipped
    assert front.lower(2) == 0


@both_families
def test_a_paused_exact_search_claims_nothing_about_its_open_size(family):
    instance = random_instance(3, 500, [2] * 40, 2)
    front = new_front(instance, family, minimize="errors", max_size=9)
    exact = by_terms(front, family)
    assert exact.work(Target(9, NEVER), 10**7) < 1.1 * 10**7
    assert front.lower(exact.size) == 0 < front.lower(exact.size - 1)


@needs_shared
@both_families
@pytest.mark.parametrize("name", ["primary-tumor", "soybean"])
def test_noisy_tables_are_proved_in_few_steps(family, name):
    data = np.loadtxt(SHARED / "noisy" / f"{name}.csv", int, delimiter=",", skiprows=1)
    instance = Instance(data[:, :-1], data[:, -1])
    front = new_front(instance, family, minimize="errors", max_size=7)
    assert settle(by_terms(front, family), front, Target(7, NEVER)) < 10**9
    check_entries(front, instance, family)
