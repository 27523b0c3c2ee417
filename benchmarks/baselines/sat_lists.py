"""Smallest decision lists by SAT.

The model is that of Yu, Ignatiev, Stuckey and Le Bodic for perfect lists: a line of nodes, each a
literal or the class that ends a rule, and two variables that follow each row along it. One solver
serves all sizes, since a longer line only adds clauses. The literals of a rule must read ascending
tests, and only the last rule is empty.
"""

from itertools import count

import numpy as np
from pysat.solvers import Solver


class _Line:
    """The clauses for the nodes so far."""

    def __init__(self, solver, X, y):
        self.add, self.numbers, self.labels = solver.add_clause, count(1), y.tolist()
        self.holds = np.stack([X == 0, X == 1], axis=2).reshape(len(X), -1)  # 2 * test + value
        true = next(self.numbers)
        self.add([true])
        self.undecided = [true] * len(X)  # no earlier rule applies to the row
        self.passing = [true] * len(X)  # nor does a literal of this rule reject it
        self.at_start = true
        self.up_to = None  # per literal: the last node is that literal or a lower one

    def fresh(self, amount):
        return [next(self.numbers) for _ in range(amount)]

    def extend(self):
        """Add a node. Gives the assumptions under which it is the default rule."""
        literals, classes, (is_end,) = self.fresh(self.holds.shape[1]), self.fresh(2), self.fresh(1)
        self.choose_one(literals, classes, is_end)
        self.follow_rows(np.array(literals, int), classes, is_end)
        is_default, self.at_start = [self.at_start, is_end], is_end
        return is_default

    def choose_one(self, literals, classes, is_end):
        add, up_to = self.add, self.fresh(len(literals))
        add([is_end, *literals])
        add([-is_end, *classes])
        add([-classes[0], -classes[1]])
        for label in classes:
            add([-label, is_end])
        for index, literal in enumerate(literals):
            add([-literal, up_to[index]])
            add([-up_to[index], -is_end])
            add([-up_to[index], literal, *up_to[max(0, index - 1) : index]])
            if index:
                add([-up_to[index - 1], up_to[index]])
                add([-up_to[index - 1], -literal])
            if self.up_to:
                lower_tests = [self.up_to[index // 2 * 2 - 1]] if index > 1 else []
                add([-up_to[index], self.at_start, *lower_tests])
        self.up_to = up_to

    def follow_rows(self, literals, classes, is_end):
        add = self.add
        for row, (holds, label) in enumerate(zip(self.holds, self.labels, strict=True)):
            was_undecided, was_passing = self.undecided[row], self.passing[row]
            undecided, passing = self.undecided[row], self.passing[row] = self.fresh(2)
            add([-was_passing, -classes[1 - label]])
            add([-undecided, was_undecided])
            add([-undecided, -is_end, -was_passing])
            add([undecided, -was_undecided, is_end])
            add([undecided, -was_undecided, was_passing])
            add([-passing, undecided])
            add([passing, -undecided, -is_end])
            add([-passing, is_end, was_passing])
            add([-passing, is_end, *literals[holds].tolist()])
            add([passing, -was_passing, is_end, *literals[~holds].tolist()])


def smallest(X, y):
    """The size of a smallest list for a 0/1 matrix and 0/1 labels with no clashing rows."""
    with Solver(name="cadical195") as solver:
        line, size = _Line(solver, np.asarray(X), np.asarray(y)), 1
        while not solver.solve(assumptions=(is_default := line.extend())):
            solver.add_clause([-assumption for assumption in is_default])
            size += 1
        return size
