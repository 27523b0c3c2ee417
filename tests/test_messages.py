"""What a result says, and in which order."""

import io
import sys
import time

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import minmodel
from minmodel import fit, frontier
from minmodel.cli.program import main
from minmodel.engines.search.progress import Progress
from minmodel.output.model import model_from
from minmodel.output.saving import model_bytes
from minmodel.solving import attempts, problem


def noisy(n):
    rng = np.random.default_rng(0)
    X = rng.random((n, 10)).round(3)
    return X, (X[:, 0] + X[:, 1] > 1) ^ (rng.random(n) < 0.2)


@pytest.fixture
def screen(monkeypatch, tmp_path):
    """The lines of `minmodel fit` on a table, with both streams in one place."""

    def run(X, y, flags, is_terminal=False):
        pd.DataFrame(X).add_prefix("c").assign(y=y).to_csv(tmp_path / "t.csv", index=False)
        both = io.StringIO()
        both.isatty = lambda: is_terminal
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", both)
            patch.setattr(sys, "stderr", both)
            main(["fit", str(tmp_path / "t.csv"), *flags.split()])
        return both.getvalue().splitlines()

    return run


def test_a_pipe_gets_the_whole_model_and_then_the_advice(screen, tmp_path):
    lines = screen(*noisy(500), f"--time-limit 0 -o {tmp_path / 'm.json'}")
    assert str(minmodel.load(tmp_path / "m.json")) in "\n".join(lines)
    assert lines[-2].endswith("--minimize errors --max-size 8") and "frontier" in lines[-1]


def test_a_terminal_ends_with_the_headline_and_the_advice(screen):
    lines = screen(*noisy(500), "--time-limit 0", is_terminal=True)
    assert len(lines) < 40 and "more lines" in lines[-8]
    assert lines[-6] == lines[1]
    assert "not proved smallest" in lines[-6] and "--minimize errors" in lines[-2]
    assert "more lines" not in "".join(screen(*noisy(20), "", is_terminal=True))


def test_the_advice_comes_once_while_the_search_runs(monkeypatch, capsys):
    shown = []

    def stop_after_the_advice(self, record, seconds):
        shown.append(capsys.readouterr().err)
        if any(shown[:-2]):
            record.stop("time")

    monkeypatch.setattr(Progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(Progress, "show", stop_after_the_advice)
    fit(*noisy(500), progress=True, time_limit=30)
    assert "".join(shown).count('minimize="errors", max_size=8') == 1
    fit(*noisy(500), progress=False, time_limit=0.2)
    assert capsys.readouterr().err == ""


def test_a_model_with_errors_is_not_called_perfect_and_advice_follows_the_notes():
    x = np.arange(60).repeat(2)
    text = str(fit(x[:, None], (x % 2) | (np.arange(120) == 0)))
    assert "1 error on 120 rows" in text and "perfect" not in text
    assert text.index("rows clash") < text.index('minimize="errors"')


@pytest.mark.parametrize(
    ("flags", "asked", "size"),
    [
        ("--max-size 6", "fits every row", 6),
        ("--max-depth 1", "fits every row", 8),
        ("--max-size 2 --max-errors 3", "at most 3 errors", 2),
    ],
)
def test_no_model_comes_with_a_way_to_get_one(screen, flags, asked, size):
    lines = screen(*noisy(300), f"{flags} --quiet")
    assert lines[0].startswith("No model, proved") and asked in lines[0]
    assert lines[-2].endswith(f"--minimize errors --max-size {size}")


def test_a_stopped_search_says_what_it_has_proved(monkeypatch):
    def stop_at_three(self, record, seconds):
        if record.settled_size() >= 3:
            record.stop("time")

    X, y = noisy(300)
    monkeypatch.setattr(Progress, "show", stop_at_three)
    text = str(fit(X, y, minimize="errors", max_size=12, progress=True))
    size = int(text.partition("the best up to ")[2].split()[0])
    errors = fit(X, y, minimize="errors", max_size=size).errors
    assert text.endswith(f"up to {size} leaves makes {errors} errors.")
    assert "not proved most accurate" in text and "bound" not in text and "between" not in text


def test_a_measurement_as_the_target_is_pointed_out_first_and_last(screen, capsys):
    X, _ = noisy(400)
    ages = np.random.default_rng(0).integers(18, 90, 400)
    lines = screen(X, ages, "--time-limit 0")
    assert "like a measurement" in lines[0] and lines[-2].startswith(lines[0][:60])
    assert lines[-1].endswith("--minimize squared_error --max-size 8")
    fit(X, ages, time_limit=0, progress=True)
    assert "like a measurement" in capsys.readouterr().err
    assert not fit(X, np.arange(400) % 26, time_limit=0).notes


def test_class_weights_are_easy_to_read_also_after_loading():
    options = {"class_weight": "balanced", "minimize": "errors", "max_size": 2}
    result = fit([[0]] * 10 + [[1]] * 10, ["no"] * 18 + ["yes"] * 2, **options)
    text = str(result)
    assert "→ yes  10 rows (no: 8, yes: 2), weight 14.44 (4.444 wrong)" in text
    assert "Classes are weighted" in text and "probabilities" in text and "4.4444" not in text
    assert str(model_from(model_bytes(result.model))) == str(result.model)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_weighted_accuracy_is_called_so(class_weight):
    x = np.arange(100)
    curve = frontier(x[:, None], x % 10 == 0, max_size=2, cv=5, class_weight=class_weight)
    labels = [ax.get_ylabel() for ax in curve.plot(Figure().subplots()).figure.axes]
    assert [text.startswith("weighted") for text in labels] == [bool(class_weight)] * 2
    assert ("weighted held-out accuracy" in str(curve)) == bool(class_weight)


def test_the_legend_is_above_every_point():
    iris = minmodel.datasets.load("iris")
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    ax = frontier(iris, "species", max_size=4, cv=3).plot(figure.subplots())
    figure.draw_without_rendering()
    lines = [line for each in figure.axes for line in each.lines]
    heights = [line.get_transform().transform(line.get_xydata())[:, 1].max() for line in lines]
    assert max(heights) < ax.get_legend().get_window_extent().y0


@pytest.mark.parametrize("word", ["1", "1.5", "True", "", "nan", "None", " a", "a, b", "Not sure"])
def test_text_that_could_be_misread_is_quoted(word):
    table = {word: [word, "u", "v", word]}
    text = str(fit(table, [word, "z", "z", word], categorical=[word]))
    assert f"{word!r} is {word!r} " in text and f"→ {word!r}" in text and "→ z" in text


@pytest.mark.parametrize("search", [fit, frontier, minmodel.compare])
def test_seconds_cover_all_but_compiling(search, monkeypatch):
    now = [0.0]

    def taking(seconds, step):
        def timed(*arguments, **options):
            now[0] += seconds
            return step(*arguments, **options)

        return timed

    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    monkeypatch.setattr(problem, "encode", taking(1, problem.encode))
    monkeypatch.setattr(attempts, "named_model", taking(10, attempts.named_model))
    for name in ("ready_engine", "ready_tradeoff_engine"):
        monkeypatch.setattr(attempts, name, taking(1000, getattr(attempts, name)))
    found = search([[0], [1]], [0, 1], max_size=3)
    if search is minmodel.compare:
        assert sum(result.seconds for result in found.values()) == pytest.approx(61)
    else:
        assert (found.seconds == 11) if search is fit else (found.chosen.seconds == 21)
