"""The usual heuristic learners, each fitted to a 0/1 matrix and sized as minmodel sizes models."""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier


class Learnt(NamedTuple):
    size: int
    predict: Callable

    def errors(self, X, y):
        return int((np.asarray(self.predict(X), int) != y).sum())


def best_first_tree(X, y, leaves):
    tree = DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0).fit(X, y)
    return Learnt(tree.get_n_leaves(), tree.predict)


def pruned_tree(X, y, by_standard_error):
    """Cost-complexity pruning, by five folds: the best mean, or CART's one-standard-error rule."""
    tree = DecisionTreeClassifier(random_state=0)
    prices = np.unique(tree.cost_complexity_pruning_path(X, y).ccp_alphas.clip(0))[::-1]

    def choose(results):
        best = results["mean_test_score"].argmax()
        # The spread that is reported divides by the five folds; the standard error is half of it.
        slack = results["std_test_score"][best] / 2 if by_standard_error else 0
        return (results["mean_test_score"] >= results["mean_test_score"][best] - slack).argmax()

    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    search = GridSearchCV(tree, {"ccp_alpha": prices[:40]}, cv=folds, refit=choose).fit(X, y)
    return Learnt(search.best_estimator_.get_n_leaves(), search.predict)


def ripper(X, y):
    """Rules for the rarer class, as RIPPER was published."""
    from wittgenstein import RIPPER

    def as_words(X):
        return pd.DataFrame(np.where(X, "yes", "no"), dtype=object).add_prefix("x")

    rare, rules = np.bincount(y).argmin(), RIPPER(random_state=0)
    with warnings.catch_warnings(action="ignore"):
        rules.fit(as_words(X), y, pos_class=rare)
    size = 1 + sum(len(rule.conds) for rule in rules.ruleset_.rules)
    return Learnt(size, lambda X: np.where(rules.predict(as_words(X)), rare, 1 - rare))


def greedy_list(X, y):
    from imodels import GreedyRuleListClassifier

    rules = GreedyRuleListClassifier().fit(X, y)
    return Learnt(2 * sum("col" in rule for rule in rules.rules_) + 1, rules.predict)
