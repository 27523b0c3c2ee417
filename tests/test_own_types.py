"""`fit` with a strong rule in place of a family."""

import pickle
import signal
import threading
from dataclasses import dataclass, replace
from itertools import combinations, combinations_with_replacement, count, product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from minmodel import InputError, Model, SmallestClassifier, fit, frontier, load
from minmodel.output.model import named_model
from minmodel.paper.ensembles_of_diagrams import DiagramEnsembleRule
from minmodel.paper.framework import AnnotatedModel
from minmodel.paper.lists import ListRule
from minmodel.paper.sets import SetRule
from minmodel.paper.trees import TreeRule
from minmodel.tables.encoding import encode


@dataclass(frozen=True)
class AllOf:
    """Class 1 if all its features are 1. It cannot negate one."""

    features: frozenset

    @property
    def size(self):
        return len(self.features) + 1

    def classify(self, values):
        return int(all(values[feature] for feature in self.features))


class AllOfRule:
    def __init__(self, make=AllOf):
        self.make = make

    def seeds(self, instance, example):
        yield AnnotatedModel(self.make(frozenset()))

    def extend(self, instance, state, example):
        for feature, value in enumerate(example.values):
            if example.label == value == 0:
                yield AnnotatedModel(self.make(state.model.features | {feature}))


class OwnTrees(TreeRule):
    pass


class OwnLists(ListRule):
    pass


AND = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": ["no", "no", "no", "yes"]})


def fewest_by_brute_force(X, y, n_members, max_size):
    varying = [at for at in range(X.shape[1]) if len(set(X[:, at])) == 2]
    terms = [list(each) for n in range(len(varying) + 1) for each in combinations(varying, n)]
    sizes = [
        size
        for n in n_members
        for team in combinations_with_replacement([t for t in terms if len(t) + n <= max_size], n)
        if (size := sum(map(len, team)) + n) <= max_size
        and (2 * sum(X[:, term].all(axis=1) == y for term in team) > n).all()
    ]
    return min(sizes, default=None)


@pytest.mark.parametrize("ensemble", [False, True])
def test_every_labelling_against_brute_force(ensemble):
    X = np.array([[a, 1 - a, b, c] for a, b, c in product((0, 1), repeat=3)])[1:7]
    statuses = set()
    for y in list(product((0, 1), repeat=len(X)))[1:-1]:
        result = fit(X, y, family=AllOfRule(), ensemble=ensemble, max_size=5)
        best = fewest_by_brute_force(X, np.array(y), range(1, 6) if ensemble else [1], 5)
        assert (result.size, result.lower_bound) == (best, best)
        assert best is None or tuple(result.model.predict(X)) == y
        statuses.add(result.status)
    assert statuses == {"optimal", "infeasible"}


def messy(seed, n_rows, colours=("red", "blue", "green", None)):
    random = np.random.default_rng(seed)
    columns = {"colour": colours, "mass": [0.5, 2, 7, np.nan], "code": [3, 5, 8], "id": range(99)}
    columns |= {"w": [0, 0.5, 2], "y": ["low", "mid", "high"]}
    return pd.DataFrame(
        {
            name: [of[at] for at in random.integers(len(of), size=n_rows)]
            for name, of in columns.items()
        }
    )


@pytest.mark.parametrize("seed", range(12))
def test_messy_tables_against_the_built_in_family(seed):
    table = messy(seed, 7)
    table = pd.concat([table, table[:3].assign(y="mid")], ignore_index=True)
    options = {"exclude": "id", "categorical": "code", "sample_weight": "w"}
    own = fit(table, "y", family=OwnTrees(), **options)
    known = fit(table, "y", method="paper", **options)
    for field in ("status", "size", "lower_bound", "errors", "clashes", "core"):
        assert getattr(own, field) == getattr(known, field)
    assert own.model.score(table, sample_weight="w").errors == own.errors
    if own.size > 1:
        smaller = fit(table, "y", family=OwnTrees(), max_size=own.size - 1, **options)
        assert smaller.status == "infeasible"


@pytest.mark.parametrize(
    "rule, ensemble", [(OwnTrees(), False), (OwnLists(), False), (OwnTrees(), True)]
)
def test_new_rows_are_read_as_an_ordinary_model_reads_them(rule, ensemble):
    new = messy(99, 200, ("red", " Blue", "pink", None)).assign(mass=lambda t: t.mass * 1.7)
    for seed in range(5):
        table = messy(seed, 4).drop(columns=["id", "w"])
        own = fit(table, "y", family=rule, ensemble=ensemble).model
        claims = {"family": "tree", "status": "optimal", "lower_bound": 1, "errors": 0}
        twin = named_model(own.logic, encode(table, "y"), **claims)
        assert own.predict(new).tolist() == twin.predict(new).tolist()
        assert own.predict(new[:0]).tolist() == []


def test_rows_that_accept_several_classes():
    X, y = [[0, 0], [0, 0], [0, 1], [1, 0], [1, 0], [1, 1]], [0, 1, 0, 0, 1, 1]
    result = fit(X, y, family=AllOfRule(), permissive=True)
    assert (result.size, result.errors, result.model.logic) == (2, 0, AllOf(frozenset({0})))


@pytest.mark.parametrize("X, y", [([[1], [2]], ["a", "a"]), ([[1], [1], [1]], ["a", "b", "a"])])
def test_one_class_or_no_feature(X, y):
    model = fit(X, y, family=OwnLists()).model
    assert model.predict([[5]]).tolist() == ["a"] and model.errors == y.count("b")
    assert "class 0 is a" in repr(model)


@pytest.mark.parametrize(
    "rule, name", [(ListRule(), "list"), (SetRule(), "set"), (TreeRule(), "tree")]
)
def test_the_books_rules_give_ordinary_models(rule, name, tmp_path):
    model = fit(AND, "y", family=rule).model
    model.save(tmp_path / "model.json")
    assert type(model) is Model
    assert load(tmp_path / "model.json") == fit(AND, "y", family=name, method="paper").model


def test_the_printout_has_the_tables_words_and_the_proviso():
    text = repr(fit(AND, "y", family=AllOfRule()))
    assert text.startswith("Smallest AllOfRule model for y, proved: size 3, no errors on 4 rows")
    assert "feature 1 is 1 if b = 1" in text and "class 1 is yes" in text and "full-set" in text


def test_a_type_may_have_no_model_of_any_size():
    result = fit(AND[["a", "b"]], [0, 1, 1, 0], family=AllOfRule())
    assert (result.status, result.lower_bound, result.core) == ("infeasible", None, (0, 1, 2, 3))
    assert "no AllOfRule model fits" in repr(result) and "frontier" not in repr(result)


class Endless(AllOfRule):
    interrupts = False

    def extend(self, instance, state, example):
        for step in count():
            if step == 1 and self.interrupts:
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            yield AnnotatedModel(AllOf(frozenset({0})))


def test_the_time_limit_stops_a_rule_between_its_branches():
    result = fit(AND, "y", family=Endless(), time_limit=0.2)
    assert (result.status, result.stop_reason, result.model) == ("unknown", "time", None)
    assert result.lower_bound <= 2


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
def test_ctrl_c_leaves_the_bound():
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        result = fit(AND, "y", family=broken(Endless, interrupts=True)(), time_limit=5)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert (result.status, result.stop_reason, result.lower_bound) == ("unknown", "interrupt", 2)


def test_the_estimator_and_pickles():
    X, y = AND[["a", "b"]], AND.y
    fitted = clone(SmallestClassifier(AllOfRule(), minimize="size", n_jobs=2)).fit(X, y)
    copy = pickle.loads(pickle.dumps(fitted))
    assert copy.model_ == fitted.model_ and repr(copy.result_) == repr(fitted.result_)
    assert copy.predict(X[["b", "a"]]).tolist() == y.tolist() and copy.score(X, y) == 1
    with pytest.raises(InputError, match='minimize="size"'):
        SmallestClassifier(AllOfRule()).fit(X, y)


def test_what_the_model_cannot_do(tmp_path):
    model = fit(AND, "y", family=AllOfRule()).model
    calls = {"save": [tmp_path / "m.json"], "export": ["sql"], "explain": [AND], "rules": []}
    for method, arguments in (calls | {"predict_proba": [AND]}).items():
        with pytest.raises(InputError, match=f"{method}.* built-in families"):
            getattr(model, method)(*arguments)
    assert not list(tmp_path.iterdir())
    with pytest.raises(InputError, match="a class that the table did not have"):
        replace(model, logic=broken(classify=lambda self, values: -1)(frozenset())).predict(AND)


@pytest.mark.parametrize(
    "options", [{"minimize": "errors"}, {"max_errors": 1}, {"max_depth": 2}, {"max_rule_length": 2}]
)
def test_what_the_search_cannot_do(options):
    with pytest.raises(InputError, match="a rule only finds smallest perfect"):
        fit(AND, "y", family=AllOfRule(), **options)


def test_there_is_no_frontier():
    with pytest.raises(InputError, match="for a frontier"):
        frontier(AND, "y", family=AllOfRule())


def broken(base=AllOf, **members):
    return type("Broken", (base,), members)


class Secretive(AllOfRule):
    def seeds(self, instance, example):
        reads_all = broken(classify=lambda self, values: int(all(values)))
        yield AnnotatedModel(reads_all(self.make))


@pytest.mark.parametrize(
    "rule, message",
    [
        (AllOfRule, r"write AllOfRule\(\)"),
        (DiagramEnsembleRule(), "weak rule"),
        (AllOf(frozenset()), "seeds and extend"),
        (broken(AllOfRule, seeds=lambda *_: None)(), "an iterator of states"),
        (broken(AllOfRule, seeds=lambda *_: [AllOf(frozenset())])(), "AnnotatedModel"),
        (AllOfRule(broken(size=1.5)), "whole number"),
        (AllOfRule(broken(size=1)), "must make the state larger"),
        (AllOfRule(broken(classify=lambda *_: "yes")), "class number"),
        (Secretive(frozenset({0})), "wrong model.*errors"),
        (Secretive(frozenset({0, 1, 7})), "wrong model.*does not have"),
        (Secretive(frozenset("ab")), "wrong model.*whole numbers"),
    ],
)
def test_a_bad_rule_gets_one_clear_error(rule, message):
    with pytest.raises(InputError, match=message):
        fit(AND, "y", family=rule)


@pytest.mark.exhaustive
def test_a_search_that_only_goes_deeper_asks_for_a_size_limit():
    def extend(self, instance, state, example):
        yield AnnotatedModel(SimpleNamespace(size=state.size + 1, classify=lambda values: 1))

    with pytest.raises(InputError, match="give a max_size"):
        fit(AND, "y", family=broken(AllOfRule, extend=extend)())
