"""Every public name has a whole docstring, whose examples run, and a place on the site."""

import doctest
import inspect

import matplotlib.pyplot as plt
import pytest

import minmodel
from website import api

NAMES = {
    f"{module}.{name}": (module, name, thing)
    for module in api.INTERFACE | api.BOOK
    for name, thing in api.public(module)
}
OF_THE_BOOK = {name: thing for module, name, thing in NAMES.values() if module in api.BOOK}
PROTOCOLS = ["BooleanModel", "PartialModel", "StrongRule", "WeakRule", "DefinedRule"]
IN_A_PROTOCOL = {key for name in PROTOCOLS for key in vars(OF_THE_BOOK[name]) if key[0] != "_"}


def faults(name, thing, *, needs_example=True):
    sections = api.sections(thing)
    described = api.entries(sections.get("Parameters", sections.get("Attributes", "")))
    named = [each.lstrip("*") for names, _, _ in described for each in names.split(", ")]
    taken = api.parameters(name, thing)
    if taken is not None and sorted(named) != sorted(each.name for each in taken):
        yield "parameters"
    is_function = inspect.isfunction(thing) or inspect.ismethod(thing)
    gives = is_function and thing.__annotations__["return"] not in (None, "None")
    if gives and not {"Returns", "Yields"} & set(sections):
        yield "result"
    if needs_example and ">>>" not in sections.get("Examples", ""):
        yield "example"


@pytest.mark.parametrize("key", NAMES)
def test_a_docstring_has_each_parameter_the_result_and_an_example(key):
    module, name, thing = NAMES[key]
    owner, _, member = name.rpartition(".")
    # In the book, a method shares its class's example, and a protocol speaks for its followers.
    if module in api.BOOK and member in IN_A_PROTOCOL and owner not in PROTOCOLS:
        assert thing.__doc__
    else:
        needs_example = callable(thing) and not (owner and module in api.BOOK)
        assert list(faults(name, thing, needs_example=needs_example)) == []


def test_a_thin_docstring_would_be_noticed():
    def double(number: int) -> int:
        """Twice the number."""

    assert list(faults("double", double)) == ["parameters", "result", "example"]


@pytest.mark.parametrize("key", [key for key in NAMES if ">>>" in NAMES[key][2].__doc__])
def test_the_examples_of_a_docstring_hold(key, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module, _, thing = NAMES[key]
    names = {"minmodel": minmodel} | (OF_THE_BOOK if module in api.BOOK else {})
    examples = doctest.DocTestParser().get_doctest(thing.__doc__, names, key, None, None)
    outcome = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(examples)
    plt.close("all")
    assert outcome.failed == 0


def test_all_that_the_package_offers_is_listed():
    assert {*api.INTERFACE["minmodel"].split(), "datasets"} == set(minmodel.__all__)
    assert set(api.INTERFACE["minmodel.widgets"].split()) == set(minmodel.widgets.__all__)
    for name in ("Model", "Frontier", "SmallestClassifier"):
        for key, member in vars(getattr(minmodel, name)).items():
            assert (
                key[0] == "_" or not inspect.isfunction(member) or f"minmodel.{name}.{key}" in NAMES
            )


def test_the_page_is_current_and_has_every_name():
    assert api.is_current(), api.STALE
    page = api.PAGE.read_text("utf-8")
    assert [name for _, name, _ in NAMES.values() if f"# `{name}`\n" not in page] == []
