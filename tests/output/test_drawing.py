import subprocess
import sys
from itertools import combinations
from xml.etree import ElementTree

import pytest

from minmodel.core.errors import InputError
from minmodel.core.instance import Instance
from minmodel.core.models import (
    Branch,
    DecisionDiagram,
    DecisionList,
    DecisionSet,
    DecisionTree,
    Ensemble,
    Leaf,
    rule,
)
from minmodel.output.drawing import Arrow, Box, Graph, draw, side_by_side
from minmodel.paper.partial_diagrams import PartialDiagram, Vertex

pygraphviz = pytest.importorskip("pygraphviz")

SVG = "{http://www.w3.org/2000/svg}"
STUMP = [Branch(0, 1, 2), Leaf(0), Leaf(1)]
THINGS = [
    (Instance.parse("0:0 1:1"), 1),
    (DecisionSet([rule({0: 1}, 1)], 0), "default"),
    (DecisionList([rule({0: 0}, 1), rule({}, 0)]), 1),
    (DecisionTree(STUMP), 2),
    (DecisionDiagram(STUMP), 0),
    (PartialDiagram((Vertex(0, None, 1),)), 2),
    (Ensemble([DecisionTree.leaf(0), DecisionTree(STUMP)]), (1, 2)),
]
AWKWARD = ['a"b', "</svg><script>", "back\\", "\\N &amp; {x|y}", "größe 大", "a\nb\x00\ud800"]


def texts(picture):
    return [each.text or "" for each in ElementTree.fromstring(picture.svg).iter(f"{SVG}text")]


@pytest.mark.parametrize("name", AWKWARD, ids=ascii)
def test_names_remarks_and_captions_stay_text(name):
    shown = name.replace("\n", r"\n").replace("\x00", r"\x00").replace("\ud800", r"\ud800")
    for thing, part in THINGS:
        picture = draw(
            thing,
            caption=f"C{name}",
            feature_names=[f"F{name}"],
            class_names=["no", f"Y{name}"],
            remarks={part: f"R{name}"},
        )
        assert all(any(mark + shown in text for text in texts(picture)) for mark in "CFYR")
        tags = {each.tag.removeprefix(SVG) for each in ElementTree.fromstring(picture.svg).iter()}
        assert tags <= {"svg", "g", "rect", "text", "path", "polygon", "circle"}


@pytest.mark.parametrize("name", AWKWARD[:5])
def test_graphviz_reads_the_dot_text_as_it_was_meant(name):
    dot = Graph([Box(name), Box("end")], [Arrow(0, 1, name)]).dot
    svg = ElementTree.fromstring(pygraphviz.AGraph(string=dot).draw(format="svg", prog="dot"))
    assert sorted(each.text for each in svg.iter(f"{SVG}text")) == sorted([name, name, "end"])


def test_forty_nodes_neither_overlap_nor_leave_the_picture():
    nodes = [Branch(i, 2 * i + 1, 2 * i + 2) for i in range(20)] + [Leaf(i % 9) for i in range(21)]
    picture = draw(DecisionTree(nodes), feature_names=[f"width > {i}.25" for i in range(20)])
    boxes = []
    for group in ElementTree.fromstring(picture.svg).iter(f"{SVG}g"):
        if (rect := group.find(f"{SVG}rect[@stroke]")) is not None:
            x, y = map(float, group.get("transform").removeprefix("translate(")[:-1].split())
            boxes.append((x, y, x + float(rect.get("width")), y + float(rect.get("height"))))
    assert len(boxes) == 41
    for left, top, right, bottom in boxes:
        assert min(left, top, picture.width - right, picture.height - bottom) > -1
    for a, b in combinations(boxes, 2):
        assert a[2] < b[0] or b[2] < a[0] or a[3] < b[1] or b[3] < a[1]


def test_odd_shapes_can_be_drawn():
    assert texts(draw(DecisionList([]))) == ["no rules"]
    assert texts(draw(Graph([]))) == texts(side_by_side()) == []
    assert draw(DecisionDiagram([Branch(3, 1, 1), Leaf(1)])).svg.count("<path") == 2
    loops = Graph([Box("a", label=0), Box("b")], [Arrow(0, 0), Arrow(0, 1), Arrow(1, 0)])
    assert draw(loops).svg.count("<path") == 3
    assert "0 or 1" in texts(draw(Instance([[0]], [[True], [True]])))


def test_a_fresh_process_draws_the_same_picture_and_prints_nothing_else():
    program = (
        "from minmodel.core.models import *; from minmodel.output.drawing import draw;"
        f"print(draw(DecisionTree({STUMP})).svg)"
    )
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (run.stdout.strip(), run.stderr) == (draw(DecisionTree(STUMP)).svg, "")


def test_without_pygraphviz_only_graphs_fail_and_say_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    assert "by default" in texts(draw(DecisionSet([], 0)))
    with pytest.raises(ImportError, match=r"minmodel\[draw\]"):
        draw(DecisionTree(STUMP))


def test_bad_input_names_its_cause():
    with pytest.raises(InputError, match="cannot draw a str"):
        draw("tree")
    with pytest.raises(InputError, match="no name for class 1"):
        draw(DecisionTree(STUMP), class_names=["only"])
    with pytest.raises(InputError, match="two boxes"):
        Graph([Box("a")], [Arrow(0, 1)])
