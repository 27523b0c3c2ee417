"""Pickles of earlier releases load, and new ones hold nothing but the saved format."""

import pickle
import pickletools
from pathlib import Path

import pytest

from minmodel import datasets

# Written by the release of format version 1, for the penguins. Never regenerate them.
PICKLES = Path(__file__).parents[1] / "saved" / "pickles"
MODEL_IN = {
    "model": lambda model: model,
    "result": lambda result: result.model,
    "frontier": lambda frontier: frontier.chosen.model,
    "estimator": lambda estimator: estimator.model_,
}


@pytest.mark.parametrize("name", MODEL_IN)
def test_an_old_pickle_loads_and_pickles_again(name):
    thing = pickle.loads((PICKLES / f"{name}.pickle").read_bytes())
    model, penguins = MODEL_IN[name](thing), datasets.load("penguins")
    wrong = (model.predict(penguins) != penguins["species"]).sum()
    assert 0 < wrong == sum(tally.wrong for tally in model.tallies[0] if tally)
    again = pickle.loads(pickle.dumps(thing))
    assert MODEL_IN[name](again) == model and repr(again) == repr(thing)


def test_a_pickled_model_names_one_function_and_no_class():
    model = pickle.loads((PICKLES / "model.pickle").read_bytes())
    words = [word for _, word, _ in pickletools.genops(pickle.dumps(model)) if type(word) is str]
    assert words == ["minmodel.output.model", "model_from"]
