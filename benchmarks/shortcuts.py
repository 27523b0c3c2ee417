"""What each pruning gains, and what the searches with errors gain over the generic route.

python -m benchmarks.shortcuts TABLE... [--kind tree] [--goal perfect] [--seconds 0.15]

On each table a question is grown until its proof takes a noticeable time. It is then asked again
with one switch off at a time, each time right after a run with all switches on.
"""

import argparse
import statistics
from dataclasses import fields
from functools import partial
from inspect import signature
from unittest.mock import patch

import pandas as pd

import minmodel
from minmodel.engines.diagrams.errors.exact import OptimalDiagrams
from minmodel.engines.ensembles.errors.exact import OptimalEnsembles
from minmodel.engines.generic.catalogue import perfect_module, tradeoff_module
from minmodel.engines.kernels.planning import clock
from minmodel.solving.question import has_rules

SLOWEST = 4  # the ratio at which a run is cut off
DEDICATED = {"bdd": OptimalDiagrams, "tree-ensemble": OptimalEnsembles}


def questions(table, goal, family):
    """Ever harder questions: more rows, or else a larger size."""
    if goal == "errors":
        return [(table[:400], {"minimize": "errors", "max_size": size}) for size in range(2, 30)]
    shape = {"max_rule_length": 3} if has_rules(family) else {"max_depth": 4}
    limits = {"perfect": {}, "few-errors": {"max_errors": 2}, "shape": shape}[goal]
    counts = {min(len(table), round(14 * 1.2**power)) for power in range(40)}
    return [(table[:count], limits) for count in sorted(counts)]


def timed(question, model, time_limit):
    """The seconds of a proof and what it proves, or None if time runs out."""
    table, goal = question
    started = clock()
    result = minmodel.fit(table, table.columns[-1], time_limit=time_limit, **model, **goal)
    proved = result.status, result.lower_bound
    return clock() - started, proved if result.stop_reason == "finished" else None


def noticeable_question(table, goal, model, noticeable):
    found = None
    for question in questions(table, goal, model["family"]):
        seconds, proved = timed(question, model, 4 * noticeable)
        if proved and seconds > noticeable / 5:
            found = question
        if seconds > noticeable:
            break
    return found


def variants(kind, goal, model):
    """For each switch, a context in which it is off."""
    is_perfect = goal == "perfect"
    module = (perfect_module if is_perfect else tradeoff_module)(**model)
    name = "find_smallest" if is_perfect else "portfolio"
    entry = getattr(module, name)
    usual = signature(entry).parameters["shortcuts"].default
    for switch in (each.name for each in fields(usual) if each.default is True):
        without = partial(entry, shortcuts=type(usual)(**{switch: False}))
        yield switch, partial(patch.object, module, name, without)
    if kind in DEDICATED and not is_perfect:
        yield "(generic route)", partial(patch.object, DEDICATED[kind], "share", lambda *_: 0)


def slowdown(question, model, switched_off):
    usual, proved = timed(question, model, None)
    with switched_off():
        seconds, proved_without = timed(question, model, SLOWEST * usual)
    if proved_without not in (None, proved):
        raise SystemExit(f"error: {proved} became {proved_without}")
    return min(seconds / usual, SLOWEST) if proved_without else SLOWEST


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="+", help="CSV files, with the label last")
    parser.add_argument("--kind", default="tree", help="a family, or one like tree-ensemble")
    goals = ["perfect", "errors", "few-errors", "shape"]
    parser.add_argument("--goal", default="perfect", choices=goals)
    parser.add_argument("--seconds", type=float, default=0.15, help="that a proof should take")
    parser.add_argument("--switch", action="append", help="measure only this one; repeatable")
    arguments = parser.parse_args()
    kind, goal = arguments.kind, arguments.goal
    model = {"family": kind.removesuffix("-ensemble"), "ensemble": kind.endswith("-ensemble")}
    tables = [pd.read_csv(path).sample(frac=1, random_state=0) for path in arguments.tables]
    timed(questions(tables[0], goal, model["family"])[0], model, 1)  # to compile
    asked = [noticeable_question(table, goal, model, arguments.seconds) for table in tables]
    asked = list(filter(None, asked))
    print(f"{kind}, {goal}: {len(asked)} tables\n| without | mean | most |\n|---|---|---|")
    for name, switched_off in variants(kind, goal, model) if asked else ():
        if arguments.switch and name not in arguments.switch:
            continue
        ratios = [slowdown(question, model, switched_off) for question in asked]
        print(
            f"| {name} | {statistics.geometric_mean(ratios):.2f} | {max(ratios):.1f} |", flush=True
        )


if __name__ == "__main__":
    main()
