"""A saved model whose counts contradict its claims is refused, and no honest one is."""

import json
import random
from itertools import product

import numpy as np
import pytest
from messy_tables import random_model, weighed

from minmodel import InputError, fit
from minmodel.output.model import model_from
from minmodel.output.saving import model_bytes
from minmodel.tables.encoding import encode

KINDS = list(product(["set", "list", "tree", "bdd"], [False, True]))


def honest_models(family, ensemble, count, weights=(None, 1, 40), lenient=(0, 0.4)):
    """Random models of random tables, some weighted, some with rows that accept several classes."""
    for seed in range(count):
        rng, draw = random.Random(seed), np.random.default_rng(seed)
        encoded = encode(draw.integers(3, size=(24, 3)), draw.integers(rng.choice([2, 4]), size=24))
        accepts, span = encoded.instance.accepts, rng.choice(weights)
        accepts = accepts | (draw.random(accepts.shape) < rng.choice(lenient))
        encoded = weighed(encoded, span and 2 ** draw.uniform(-span, span, 24), accepts)
        yield random_model(rng, encoded, family, ensemble)[1]


def tallied(value):
    """Each leaf, rule, path and vote of a document."""
    if isinstance(value, dict) and "tally" in value:
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tallied(item)


def is_refused(document):
    try:
        model_from(json.dumps(document).encode())
    except InputError:
        return True
    return False


@pytest.mark.parametrize(("family", "ensemble"), KINDS)
def test_honest_counts_are_accepted(family, ensemble):
    for model in honest_models(family, ensemble, 60):
        assert model_from(model_bytes(model)) == model


@pytest.mark.parametrize(("family", "ensemble"), KINDS)
def test_no_count_can_be_changed_alone(family, ensemble):
    rng = random.Random(0)
    for model in honest_models(family, ensemble, 15, weights=(None, 1)):
        for field in ("rows", "wrong", "by_class", "table", "errors"):
            document = json.loads(model_bytes(model))
            tally = rng.choice([each for each in tallied(document) if each["tally"]["rows"]])[
                "tally"
            ]
            if field == "by_class":
                tally[field][0][1] += 1
            elif field == "table":
                document["table"]["weight" if model.total_weight else "rows"] += 1000
            elif field == "errors":
                document[field] = 0 if model.errors else 1
            else:
                tally[field] += 1
            are_errors_hidden = field == "errors" and family == "set" and not ensemble
            assert is_refused(document) or (are_errors_hidden and "different classes" in str(model))


@pytest.fixture
def noisy():
    x = np.arange(40)
    return x[:, None], (x >= 20) ^ np.isin(x, [2, 7, 12, 27, 33])


@pytest.mark.parametrize("family", ["tree", "list", "set"])
def test_a_perfect_model_cannot_change_a_class(family):
    saved = model_bytes(fit([[0], [1], [2]], ["a", "b", "c"], family=family).model)
    for place in range(3):
        document = json.loads(saved)
        outcome = [each for each in tallied(document) if each["tally"]["rows"]][place]
        outcome["class"] = (outcome["class"] + 1) % 3
        assert is_refused(document)


def test_errors_cannot_be_hidden(noisy):
    model = fit(*noisy, minimize="errors", max_size=2).model
    assert model.errors == 5
    for errors in (0, 4, 6):
        with pytest.raises(InputError, match="contradict its errors"):
            claim = {"errors": errors, "lower_bound": errors}
            model_from(json.dumps(json.loads(model_bytes(model)) | claim).encode())


def test_a_leaf_with_the_worse_class_is_not_optimal(noisy):
    document = json.loads(model_bytes(fit(*noisy, minimize="errors", max_size=2).model))
    for leaf in tallied(document):
        leaf["class"], tally = 1 - leaf["class"], leaf["tally"]
        tally["wrong"] = tally["rows"] - tally["wrong"]
    document |= {"errors": 35, "lower_bound": 35}
    assert is_refused(document) and not is_refused(document | {"status": "feasible"})


def test_tallies_cannot_be_left_out_or_counted_twice():
    [model] = honest_models("bdd", True, 1)
    for change in (
        lambda document: next(tallied(document["members"])).pop("tally"),
        lambda document: document["votes"].append(document["votes"][0]),
        lambda document: document["votes"].pop(),
        lambda document: (paths := document["members"][0]["paths"]).append(paths[0]),
    ):
        document = json.loads(model_bytes(model))
        change(document)
        assert is_refused(document)
