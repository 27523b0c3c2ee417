"""Certificates and tables are tampered with. Whatever still verifies is true by brute force."""

import copy
import io
import random
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from oracles import subsets
from oracles.naive import random_table, splits_of

import minmodel
from minmodel.certificates import perfect_lemmas
from minmodel.certificates.format import as_bytes, certificate_from
from minmodel.certificates.verifying import read_certificate, verified, words_of
from minmodel.core.errors import CheckError
from minmodel.engines.trees.errors import exact as with_errors
from minmodel.engines.trees.perfect import exact as perfect
from minmodel.tables.encoding import encode


def random_case(rng):
    columns, labels = {}, []
    while len(set(labels)) < 2 or not splits_of(columns.values()):
        columns, labels = random_table(rng, rng.randint(6, 9), rng.choice([2, 2, 3]), 3)
    weights = rng.choices(rng.choice([[1], [1, 2, 5]]), k=len(labels))
    options = rng.choice([{}, {"minimize": "errors", "max_size": rng.randint(2, 6)}])
    return {"X": columns, "y": labels, "sample_weight": weights}, options


def fewest_errors(X, y, sample_weight):
    """As a function of the leaves."""
    splits = splits_of(X.values()) or {frozenset()}
    fewest = subsets.trees(subsets.literals_of(splits, len(y)), y, sample_weight, None)
    return lambda leaves: fewest[min(leaves or 99, len(fewest)) - 1]


def assert_true(checked, certificate, table):
    fewest, question = fewest_errors(**table), certificate.question
    assert all(fewest(leaves) >= errors for leaves, errors in certificate.bounds if leaves)
    if checked.size:
        assert checked.errors >= fewest(checked.size)
    if checked.status == "optimal":
        assert checked.errors == fewest(question["max_size"])
        assert checked.size == 1 or fewest(checked.size - 1) > checked.errors
    if checked.status == "infeasible":
        assert question["minimize"] == "size" and fewest(question["max_size"]) > fewest(None)


def lemmas_of(certificate):
    numbers, lemmas = certificate.integers.tolist(), []
    while numbers:
        lemmas.append([numbers[0], numbers[2 : 2 + numbers[1]]])
        numbers = numbers[2 + numbers[1] :]
    return lemmas


def change_lemma(change):
    """Of either kind. It gets a lemma's bound, its reasons and its own number."""

    def tamper(certificate, table, rng):
        if lemmas := lemmas_of(certificate):
            at = rng.choice([len(lemmas) - 1, rng.randrange(len(lemmas))])
            lemmas[at] = change(*lemmas[at], at + len(certificate.rows), rng)
            numbers = [each for need, reasons in lemmas for each in (need, len(reasons), *reasons)]
            certificate.integers = np.array(numbers, np.uint32)
            certificate.bounds[-1] = lemmas[-1][0] - 1, certificate.bounds[-1][1]
        if lemmas := certificate.error_lemmas:
            at = rng.choice([len(lemmas) - 1, rng.randrange(len(lemmas))])
            cost, reasons = change(lemmas[at].cost, lemmas[at].reasons, at, rng)
            if not lemmas[at].box:
                more, own = cost - lemmas[at].cost, lemmas[at].leaves
                certificate.bounds = [(k, e + more * (k == own)) for k, e in certificate.bounds]
            lemmas[at] = lemmas[at]._replace(cost=cost, reasons=reasons)

    return tamper


def raise_claim(certificate, table, rng):
    more = rng.randrange(2)
    certificate.bounds = [(k + more, e + 1 - more) for k, e in certificate.bounds or [(1, 0)]]


def more_leaves(certificate, table, rng):
    certificate.error_lemmas = [e._replace(leaves=e.leaves + 1) for e in certificate.error_lemmas]
    certificate.bounds = [(k + 1, e) for k, e in certificate.bounds]


def wrong_row(certificate, table, rng):
    if certificate.rows:
        certificate.rows[rng.randrange(len(certificate.rows))] = rng.randrange(len(table["y"]))
    for lemma in certificate.error_lemmas:
        del lemma.box[: rng.randrange(2)]


def change_model(certificate, table, rng):
    encoded, at = encode(table["X"], table["y"]), rng.randrange(len(certificate.tree))
    is_leaf = certificate.tree[at][0] < 0
    node = (
        ~rng.randrange(len(encoded.classes))
        if is_leaf
        else rng.randrange(encoded.instance.n_features)
    )
    certificate.tree[at] = node, words_of(encoded, node)
    certificate.errors += rng.randrange(2)


def change_question(certificate, table, rng):
    certificate.question |= {
        "max_size": rng.randint(1, 9),
        "minimize": rng.choice(["size", "errors"]),
    }
    certificate.tree *= rng.randrange(2)


def flip_label(certificate, table, rng):
    table["y"][rng.randrange(len(table["y"]))] = rng.choice(table["y"])


def drop_row(certificate, table, rng):
    row = rng.randrange(len(table["y"]))
    for cells in (*table["X"].values(), table["y"], table["sample_weight"]):
        del cells[row]
    certificate.table["rows"] -= 1


def give_label_away(certificate, table, rng):
    table["X"]["leak"] = [f"is {label}" for label in table["y"]]


TAMPERING = {
    "a raised lemma": change_lemma(lambda bound, reasons, own, rng: (bound + 1, reasons)),
    "a dropped reason": change_lemma(
        lambda bound, reasons, own, rng: (bound, rng.sample(reasons, max(0, len(reasons) - 1)))
    ),
    "itself": change_lemma(lambda bound, reasons, own, rng: (bound + 1, [*reasons, own])),
    "forwards": change_lemma(lambda bound, reasons, own, rng: (bound, [*reasons, own + 1])),
    **{
        tamper.__name__: tamper
        for tamper in (
            raise_claim,
            more_leaves,
            wrong_row,
            change_model,
            change_question,
            flip_label,
            drop_row,
            give_label_away,
        )
    },
}


def tamper_with(seeds, path):
    refused, passed = Counter(), Counter()
    for seed in seeds:
        rng = random.Random(seed)
        table, options = random_case(rng)
        minmodel.fit(**table, **options, proof=path)
        honest = read_certificate(path)
        assert verified(honest, **table).status == "optimal"
        for name, tamper in TAMPERING.items():
            certificate, other = copy.deepcopy((honest, table))
            tamper(certificate, other, rng)
            # Without a model, only the lemmas stand in the way.
            certificate.tree *= name == "change_model" or rng.random() < 0.5
            if checked := verified(certificate_from(io.BytesIO(as_bytes(certificate))), **other):
                assert_true(checked, certificate, other)
            (passed if checked else refused)[name] += 1
    assert refused.keys() == TAMPERING.keys() and len(passed) > len(TAMPERING) / 2


def test_no_false_claim_verifies(tmp_path):
    tamper_with(range(100), tmp_path / "proof")


@pytest.mark.exhaustive
def test_nor_among_many(tmp_path):
    tamper_with(range(100, 3000), tmp_path / "proof")


def skip_roots(monkeypatch, modules):
    """The search takes the tests of the first column for needless."""
    sample_of = perfect.sample_of

    def pruned(bounds, columns, rows, **options):
        codes = columns.codes.copy()
        codes[0] = 0
        return sample_of(bounds, replace(columns, codes=codes), rows, **options)

    for module in modules:
        monkeypatch.setattr(module, "sample_of", pruned)


def overrate_bounds(monkeypatch):
    """The search finds nothing below its limit, and so does the writer's."""
    monkeypatch.setattr(with_errors, "solve", lambda search, level, leaves, depth, limit: limit)
    monkeypatch.setattr(
        "minmodel.engines.trees.errors.heuristic.TreeHeuristic.share", lambda *_: 0, raising=False
    )


@pytest.mark.parametrize("fault", ["engine", "engine and writer", "errors"])
def test_an_unsound_pruning_gets_no_valid_certificate(fault, tmp_path, monkeypatch):
    options = {"minimize": "errors", "max_size": 4} if fault == "errors" else {}
    minmodel.fit([[0], [1]], [0, 1], proof=tmp_path / "proof", **options)
    if fault == "errors":
        overrate_bounds(monkeypatch)
    else:
        skip_roots(monkeypatch, [perfect, perfect_lemmas][: 1 + ("writer" in fault)])
    false_optima = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        X, y = (
            {f"c{c}": rng.permutation(12).tolist() for c in range(3)},
            rng.integers(0, 2, 12).tolist(),
        )
        with suppress(CheckError):
            result, fewest = minmodel.fit(X, y, **options), fewest_errors(X, y, [1] * 12)
            is_beaten = fewest(4) < result.errors if options else fewest(result.size - 1) == 0
            if result.status == "optimal" and is_beaten:
                false_optima += 1
                minmodel.fit(X, y, proof=tmp_path / "proof", **options)
                assert not minmodel.verify(tmp_path / "proof", X, y)
    assert false_optima >= 3
