"""The smallest majority ensemble of decision trees, by SAT.

One formula stands for all ensembles with a given number of members and of inner nodes. The nodes
are numbered so that children come after their parents, and each has one test. The members' roots
come first, and every other node has exactly one parent, so the solver shares out the nodes among
the members. Constant members all agree, and only shift the number of votes that a class needs.

Symmetry is broken by numbering the nodes breadth first and sorting the roots by their tests. Rows
are added only when an ensemble gets them wrong, and the solver keeps what it has learnt.
"""

from itertools import combinations, count, pairwise, product

import numpy as np
from pysat.card import CardEnc, EncType
from pysat.formula import IDPool
from pysat.solvers import Solver

SIDES = (0, 1)


class Forest:
    """So many trees with so many inner nodes in all, beside `bias` constants (negative: of 0)."""

    def __init__(self, solver, n_tests, trees, nodes, bias):
        self.solver, self.pool = solver, IDPool()
        self.n_tests, self.trees, self.nodes = n_tests, trees, nodes
        majority = (trees + abs(bias)) // 2 + 1
        self.needed = majority - max(0, -bias), majority - max(0, bias)  # by class
        self.arcs = list(product(range(nodes), SIDES))
        self.add_shape()

    def var(self, *name):
        return self.pool.id(name)

    def add(self, *literals):
        self.solver.add_clause(list(literals))

    def exactly_one(self, literals):
        kind = EncType.pairwise if len(literals) < 8 else EncType.seqcounter
        self.solver.append_formula(CardEnc.equals(literals, vpool=self.pool, encoding=kind).clauses)

    def heads(self, node):
        return range(max(node + 1, self.trees), min(self.trees + 2 * node + 2, self.nodes))

    def arcs_into(self, head):
        return [arc for arc in self.arcs if head in self.heads(arc[0])]

    def add_shape(self):
        var, add = self.var, self.add
        for node in range(self.nodes):
            self.exactly_one([var("test", node, test) for test in range(self.n_tests)])
            for label in SIDES:
                add(*(-var("leaf", node, side, label) for side in SIDES))
        for arc in self.arcs:
            children = [var("child", *arc, head) for head in self.heads(arc[0])]
            self.exactly_one([var("leaf", *arc, label) for label in SIDES] + children)
        for head in range(self.trees, self.nodes):
            self.exactly_one([var("child", *arc, head) for arc in self.arcs_into(head)])
        self.break_symmetry()

    def break_symmetry(self):
        var, add = self.var, self.add
        for head, following in pairwise(range(self.trees, self.nodes)):
            for arc, other in product(self.arcs_into(head), self.arcs_into(following)):
                if other < arc:
                    add(-var("child", *arc, head), -var("child", *other, following))
        for root, following in pairwise(range(self.trees)):
            for test in range(self.n_tests):
                add(-var("test", root, test), var("from", following, test))
                add(-var("from", following, test + 1), -var("test", following, test))
                add(-var("from", following, test + 1), var("from", following, test))

    def add_row(self, row, bits, label):
        var, add = self.var, self.add
        for node in range(self.nodes):
            answer = var("answer", node, row)
            for value, sign in ((0, -1), (1, 1)):
                tests = [var("test", node, int(test)) for test in np.flatnonzero(bits == value)]
                add(-sign * answer, *tests)
                for test in tests:
                    add(-test, sign * answer)
        for node, side in self.arcs:
            taken = -var("right", node, row), (1 - 2 * side) * var("answer", node, row)
            add(*taken, -var("leaf", node, side, 1 - label))
            for head in self.heads(node):
                add(*taken, -var("child", node, side, head), var("right", head, row))
        votes = [var("right", root, row) for root in range(self.trees)]
        for some in combinations(votes, self.trees - self.needed[label] + 1):
            add(*some)

    def wrong_rows(self, X, y):
        true = {literal for literal in self.solver.get_model() if literal > 0}
        says = {}
        for node in reversed(range(self.nodes)):
            test = next(t for t in range(self.n_tests) if self.var("test", node, t) in true)
            outcomes = []
            for side in SIDES:
                heads = [h for h in self.heads(node) if self.var("child", node, side, h) in true]
                outcomes.append(
                    says[heads[0]] if heads else self.var("leaf", node, side, 1) in true
                )
            says[node] = np.where(X[:, test], outcomes[1], outcomes[0])
        right = sum(says[root] == y for root in range(self.trees))
        return np.flatnonzero(right < np.array(self.needed)[y])


def has_ensemble(X, y, rows, trees, nodes, bias):
    """Whether such an ensemble fits. The rows that had to be looked at are added to `rows`."""
    with Solver(name="cadical195") as solver:
        forest = Forest(solver, X.shape[1], trees, nodes, bias)
        for row in rows:
            forest.add_row(row, X[row], int(y[row]))
        while solver.solve():
            wrong = forest.wrong_rows(X, y)
            if not len(wrong):
                return True
            rows.append(int(wrong[len(wrong) // 2]))
            forest.add_row(rows[-1], X[rows[-1]], int(y[rows[-1]]))
    return False


def smallest(X, y) -> int:
    """The fewest leaves of an ensemble for a 0/1 matrix and 0/1 labels."""
    y = np.asarray(y, int)
    if len(set(y.tolist())) == 1:
        return 1
    rows = []
    for size in count(2):
        for trees in range(1, size // 2 + 1):
            for bias in range(1 - trees, trees, 2):
                nodes = size - trees - abs(bias)
                if nodes >= trees and has_ensemble(X, y, rows, trees, nodes, bias):
                    return size
