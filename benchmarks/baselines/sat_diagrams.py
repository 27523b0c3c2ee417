"""Smallest binary decision diagrams by a plain SAT encoding, solved with CaDiCaL.

For each number of inner vertices, upward, variables choose every vertex's test and heads, and say
what every row would be called if it started at that vertex. The root is vertex 0 and arcs lead to
later vertices. Symmetry is broken by numbering the vertices by their last parents. Rows are added
to the running solver as its diagrams get them wrong, and are kept for the next size.
"""

from itertools import combinations, count, permutations, product

import numpy as np
from pysat.card import CardEnc, EncType
from pysat.formula import IDPool
from pysat.solvers import Solver

SIDES = (0, 1)
FIRST_ROWS = 64


class Encoding:
    """The diagrams with exactly so many inner vertices. The two terminals come after those."""

    def __init__(self, solver, vertices, n_tests):
        self.solver, self.pool = solver, IDPool()
        self.vertices, self.tests = range(vertices), range(n_tests)
        self.add = solver.add_clause

    def test(self, vertex, test):
        return self.pool.id(("test", vertex, test))

    def arc(self, vertex, side, head):
        return self.pool.id(("arc", vertex, side, head))

    def parent(self, vertex, head):
        return self.pool.id(("parent", vertex, head))

    def heads(self, vertex):
        return range(vertex + 1, len(self.vertices) + 2)

    def exactly_one(self, literals):
        encoding = EncType.pairwise if len(literals) <= 12 else EncType.seqcounter
        self.solver.append_formula(CardEnc.equals(literals, vpool=self.pool, encoding=encoding))

    def add_shape(self):
        for vertex in self.vertices:
            self.exactly_one([self.test(vertex, test) for test in self.tests])
            for side in SIDES:
                self.exactly_one([self.arc(vertex, side, head) for head in self.heads(vertex)])
            for head in self.heads(vertex):
                zero, one = (self.arc(vertex, side, head) for side in SIDES)
                parent = self.parent(vertex, head)
                for clause in (
                    [-zero, -one],
                    [-zero, parent],
                    [-one, parent],
                    [-parent, zero, one],
                ):
                    self.add(clause)
        for head in self.vertices[1:]:
            self.add([self.parent(vertex, head) for vertex in range(head)])

    def break_symmetry(self):
        """Number the vertices as a queue would, which takes each in when its last parent leaves."""
        for head in self.vertices[1:-1]:
            for vertex in range(head):
                later = [self.parent(other, head + 1) for other in range(vertex, head + 1)]
                self.add([-self.parent(vertex, head), *later])
                # Two heads that become ready together go 0-side first.
                self.add([-self.arc(vertex, 1, head), -self.arc(vertex, 0, head + 1), *later[1:]])

    def add_row(self, number, row, label):
        def answer(vertex):
            return self.pool.id(("answer", vertex, number))

        def right(vertex):
            return self.pool.id(("right", vertex, number))

        self.add([right(0)])
        self.add([-right(len(self.vertices) + 1 - label)])
        for vertex in self.vertices:
            is_one = answer(vertex)
            for side, sign in zip(SIDES, (-1, 1), strict=True):
                agreeing = [self.test(vertex, test) for test in self.tests if row[test] == side]
                self.add([-sign * is_one, *agreeing])
                for chosen in agreeing:
                    self.add([-chosen, sign * is_one])
                for head in self.heads(vertex):
                    arc = self.arc(vertex, side, head)
                    self.add([-right(vertex), -sign * is_one, -arc, right(head)])

    def wrong_rows(self, X, y):
        """The rows that the solver's last diagram gets wrong."""
        true = set(self.solver.get_model())
        at = np.zeros(len(X), int)
        for vertex in self.vertices:
            test = next(test for test in self.tests if self.test(vertex, test) in true)
            zero, one = (
                next(head for head in self.heads(vertex) if self.arc(vertex, side, head) in true)
                for side in SIDES
            )
            at = np.where(at == vertex, np.where(X[:, test], one, zero), at)
        return np.flatnonzero(at - len(self.vertices) != y)

    def require_free(self):
        for test, vertex in product(self.tests, self.vertices):
            above, here = self.pool.id(("above", vertex, test)), self.test(vertex, test)
            self.add([-above, -here])
            for head in self.vertices[vertex + 1 :]:
                for source in (above, here):
                    below = self.pool.id(("above", head, test))
                    self.add([-source, -self.parent(vertex, head), below])

    def require_ordered(self):
        """Some strict order of the vertices follows the arcs and treats equal tests alike."""

        def before(first, second):
            return self.pool.id(("before", first, second))

        def same(first, second):
            return self.pool.id(("same", min(first, second), max(first, second)))

        for first, second in combinations(self.vertices, 2):
            self.add([-self.parent(first, second), before(first, second)])
            for test in self.tests:
                self.add([-self.test(first, test), -self.test(second, test), same(first, second)])
        for first, second in permutations(self.vertices, 2):
            self.add([-before(first, second), -same(first, second)])
            self.add([-before(first, second), -before(second, first)])
        for first, second, third in permutations(self.vertices, 3):
            for link in (before(second, third), same(second, third)):
                self.add([-before(first, second), -link, before(first, third)])


def smallest(X, y, family="bdd") -> int:
    """The least size, both terminals included, for 0/1 rows of distinct tests and 0/1 labels."""
    if len(set(y.tolist())) < 2:
        return 2
    shuffler = np.random.default_rng(0)
    in_use = shuffler.permutation(len(X))[:FIRST_ROWS].tolist()
    for vertices in count(1):
        with Solver(name="cadical195") as solver:
            encoding = Encoding(solver, vertices, X.shape[1])
            encoding.add_shape()
            encoding.break_symmetry()
            if family == "free-bdd":
                encoding.require_free()
            if family == "ordered-bdd":
                encoding.require_ordered()
            for row in in_use:
                encoding.add_row(row, X[row].tolist(), int(y[row]))
            while solver.solve():
                wrong = encoding.wrong_rows(X, y)
                if not len(wrong):
                    return vertices + 2
                for row in shuffler.permutation(wrong)[: len(in_use) // 8].tolist():
                    encoding.add_row(row, X[row].tolist(), int(y[row]))
                    in_use.append(row)
