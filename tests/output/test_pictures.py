"""Pictures of fitted models say what the model says, and light the way that a row takes."""

import random
import sys
from itertools import product
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from messy_tables import messy_table, named, random_model

from minmodel import InputError
from minmodel.core.models import Branch, DecisionList, DecisionTree, Leaf, rule
from minmodel.output.canvas import MARKER, PAGE_WIDTH
from minmodel.output.drawing import draw
from minmodel.output.wording import shown_classes
from minmodel.tables.encoding import encode

pygraphviz = pytest.importorskip("pygraphviz")

SVG = "{http://www.w3.org/2000/svg}"
FAMILIES = ["set", "list", "tree", "bdd"]
BITS = np.array(list(product((0, 1), repeat=3)))
BOTH = DecisionTree([Branch(0, 1, 2), Leaf(0), Branch(1, 3, 4), Leaf(0), Leaf(1)])


def texts(element):
    return [each.text or "" for each in element.iter(f"{SVG}text")]


def lit_boxes(picture):
    groups = ElementTree.fromstring(picture.svg).iter(f"{SVG}g")
    return [
        texts(each)[0] for each in groups if each.find(f"{SVG}rect[@stroke-width='3']") is not None
    ]


@pytest.mark.parametrize("has_graphviz", [True, False])
@pytest.mark.parametrize("family", FAMILIES)
def test_every_model_has_a_picture_in_which_text_stays_text(family, has_graphviz, monkeypatch):
    if not has_graphviz:
        monkeypatch.setitem(sys.modules, "pygraphviz", None)
    rng = random.Random(family)
    for ensemble in [False, True] * 5:
        table = messy_table(rng)
        _, model = random_model(rng, encode(table.frame(), table.y), family, ensemble)
        dot = pygraphviz.AGraph(string=model.export("dot"))
        assert len(dot.subgraphs()) >= len(model.tallies) * ensemble and dot.nodes()
        given = {model.classes.index(label) for label in model.predict(table.frame()).tolist()}
        for svg in (model.export("svg"), draw(model, row=table.new_rows(rng, 1)[0]).svg):
            root = ElementTree.fromstring(svg)
            tags = {each.tag.removeprefix(SVG) for each in root.iter()}
            assert tags <= {"svg", "g", "rect", "text", "path", "polygon"}
            assert all(shown_classes(model.classes)[at] in " ".join(texts(root)) for at in given)


def follow_dot(graph, row):
    """The class that a reader finds, who knows only the boxes and arrows."""

    def holds(node):
        words = node.attr["label"].split(" and ")
        return all(word == "always" or word in row for word in words)

    def onward(node, answer):
        [head] = [arc[1] for arc in graph.out_edges(node) if arc.attr["label"] == answer]
        return head

    starts = [node for node in graph.nodes() if not graph.in_degree(node)]
    if starts[0].attr["label"] == "no rule applies":
        ends = [onward(node, "yes") for node in [*filter(holds, starts)] or starts[:1]]
        return min(end.attr["label"][0] for end in ends)
    node = graph.get_node("n0")
    while graph.out_degree(node):
        node = onward(node, "yes" if holds(node) else "no")
    return node.attr["label"][0]


@pytest.mark.parametrize("family", FAMILIES)
def test_a_reader_of_the_dot_predicts_the_same(family):
    rng = random.Random(family)
    for _ in range(15):
        _, model = random_model(rng, encode(BITS, list("abcabcab")), family, ensemble=False)
        graph = pygraphviz.AGraph(string=model.export("dot"))
        rows = [{f"x{at} = {bit}" for at, bit in enumerate(bits)} for bits in BITS]
        assert [follow_dot(graph, row) for row in rows] == model.predict(BITS).tolist()


def test_a_rows_path_is_lit():
    frame = pd.DataFrame(BITS, columns=list("abc"))
    model = named(BOTH, encode(frame, list("nnnnnnyy")))
    for row in ({"a": 1, "b": 1}, [1, 1, 0], BITS[6], frame.iloc[6], frame.iloc[[6]]):
        assert lit_boxes(draw(model, row=row)) == ["a = 1", "b = 1", "y"]
    assert lit_boxes(draw(BOTH, row=(0, 1))) == ["x0", "0"]
    assert MARKER not in draw(model).svg + draw(BOTH).svg
    with pytest.raises(InputError, match="one row, not 8"):
        draw(model, row=frame)
    with pytest.raises(InputError, match="a 0 or a 1 for each feature"):
        draw(BOTH, row=[1])


def test_a_rows_rule_is_lit():
    rules = DecisionList([rule({0: 1}, 1), rule({1: 1}, 0), rule({}, 1)])
    for thing in (rules, named(rules, encode(BITS, [0, 1] * 4), "list")):
        pictures = [ElementTree.fromstring(draw(thing, row=row).svg) for row in BITS[[6, 2, 0]]]
        bands = [each.findall(f".//{SVG}rect[@fill='{MARKER}']") for each in pictures]
        assert [band.get("y") for [band] in bands] == ["0", "24", "48"]


@pytest.mark.parametrize("n_tests", [20, 300])
@pytest.mark.parametrize("is_bushy", [True, False])
def test_large_trees_stay_near_the_width_of_a_page(n_tests, is_bushy):
    if is_bushy:
        nodes = [Branch(at, 2 * at + 1, 2 * at + 2) for at in range(n_tests)] + [Leaf(1)] * n_tests
    else:
        nodes = [
            node for at in range(n_tests) for node in (Branch(at, 2 * at + 1, 2 * at + 2), Leaf(1))
        ]
    encoded = encode({"petal length (cm)": range(n_tests + 1)}, np.arange(n_tests + 1) % 2)
    assert draw(named(DecisionTree([*nodes, Leaf(0)]), encoded)).width <= 1.3 * PAGE_WIDTH
