import csv
import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import minmodel
from minmodel import datasets
from minmodel.cli.program import main

AND = "a,b,y\n0,0,no\n0,1,no\n1,0,no\n1,1,yes\n"
COMMAND = [sys.executable, "-m", "minmodel"]

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and pipes")


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Run a command in an empty folder, after writing `table` to t.csv."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(minmodel.__file__).parents[2]))

    def command(line, table=None):
        if table is not None:
            Path("t.csv").write_text(table, encoding="utf-8")
        return main(line.split()), *capsys.readouterr()

    return command


def predictions(out):
    header, *rows = csv.reader(io.StringIO(out))
    assert header == ["prediction"]
    return [cell for (cell,) in rows]


def noise(rows, columns):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((rows, columns))).add_prefix("c")
    return frame.assign(y=rng.integers(0, 2, rows)).to_csv(index=False)


def test_fit_prints_the_result_and_times_it_on_standard_error(run):
    status, out, err = run("fit t.csv", AND)
    assert (status, out) == (0, f"{minmodel.fit(minmodel.read_table('t.csv'), 'y')}\n")
    assert "Fitted 'y' on 4 rows" in err
    assert run("fit t.csv --quiet") == (0, out, "")


@pytest.mark.parametrize(
    ("flags", "status", "expected"),
    [
        ("", 0, {"status": "optimal", "size": 3, "errors": 0, "lower_bound": 3}),
        ("--max-size 2", 1, {"status": "infeasible", "size": None, "lower_bound": None}),
        ("--time-limit none", 0, {"size": 3}),
        ("--exclude a --exclude b", 0, {"size": 1, "errors": 1}),
        ("--exclude a --max-errors 0", 1, {"status": "infeasible", "clashing_lines": [[3, 5]]}),
        ("--target a", 0, {"size": 2, "errors": 1}),
        ("--method paper --family list", 0, {"status": "optimal", "size": 4}),
    ],
)
def test_options_reach_fit(run, flags, status, expected):
    code, out, _ = run(f"fit t.csv --json {flags}", AND)
    assert code == status
    assert expected.items() <= json.loads(out).items()


def test_categorical_numbers_are_codes_also_in_predict(run):
    table = "x,y\n1,a\n2,b\n3,a\n"
    assert json.loads(run("fit t.csv --json", table)[1])["size"] == 3
    assert json.loads(run("fit t.csv --json --categorical x -o m.json")[1])["size"] == 2
    assert predictions(run("predict m.json t.csv", "x\n2\n3\n?\n")[1]) == ["b", "a", "a"]


def test_reading_options_and_notes(run):
    table = "Title\nx;day;y\n1.000;01/02/2024;a\nnix;02/01/2024;b\n"
    assert run("fit t.csv", table)[0] == 2
    status, out, err = run("fit t.csv --json --exclude day")
    assert (status, json.loads(out)["size"]) == (0, 2)
    assert "skipped as a title" in err and "'nix' on line 4" in err
    flags = "--header-line 2 --separator ; --decimal , --date-order day-first --missing nix"
    assert run(f"fit t.csv -q --encoding ascii {flags}")[::2] == (0, "")


def test_standard_input(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(AND.encode("utf-16"))))
    assert run("fit - -q") == run("fit t.csv -q", AND)


def test_clashes_are_named_by_line(run):
    _, out, err = run("fit t.csv", "Title\nx,z,y\n5,1,0\n6,1,0\n5,1,1\n5,1,1\n")
    assert "lines (3, 5, 6)" in err
    assert "3 rows clash" in err and "3 rows clash" not in out


@pytest.mark.parametrize(
    ("line", "table", "cause"),
    [
        ("", AND, "COMMAND"),
        ("fit absent.csv", AND, "'absent.csv'"),
        ("fit example:irises", AND, "no example 'irises'"),
        ("fit t.csv", "", "empty"),
        ("fit t.csv", "a,y\n1,2\n3\n", "line 3"),
        ("fit t.csv", "a,y\n1,0\n2,\n3,1\n", "missing on line 3"),
        ("fit t.csv --target z", AND, "no column 'z'"),
        ("fit t.csv --exclude z", AND, "no column 'z'"),
        ("fit t.csv --categorical z", AND, "'z'"),
        ("fit t.csv --family forest", AND, "forest"),
        ("fit t.csv --max-size many", AND, "many"),
        ("fit t.csv --max-size -1", AND, "-1"),
        ("fit t.csv --time-limit soon", AND, "soon"),
        ("fit t.csv --time-limit nan", AND, "nan"),
        ("fit t.csv --time 5", AND, "--time"),
        ("predict t.csv t.csv", AND, "t.csv"),
        ("export absent.json --to python", AND, "absent.json"),
    ],
)
def test_bad_input_gets_one_message(run, line, table, cause):
    status, out, err = run(line, table)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


@pytest.mark.parametrize("output", ["t.csv", "./link.csv", "nowhere/m.json", ".", "-", "t.csv/m"])
def test_the_output_is_checked_before_the_search(run, monkeypatch, output):
    Path("t.csv").write_text(AND)
    os.link("t.csv", "link.csv")
    monkeypatch.setattr("minmodel.fitting.fit", lambda *_, **__: pytest.fail("searched"))
    status, _, err = run(f"fit t.csv -o {output}")
    assert (status, Path("t.csv").read_text()) == (2, AND)
    assert "cannot save the model" in err


def test_the_table_on_standard_input_is_not_overwritten(run, monkeypatch):
    Path("t.csv").write_text(AND)
    with open("t.csv") as table:
        monkeypatch.setattr(sys, "stdin", table)
        assert "the table itself" in run("fit - -o t.csv")[2]


@pytest.mark.parametrize(("flags", "status"), [("--max-size 2", 1), ("--target z", 2)])
def test_an_old_output_is_left_whole_without_a_new_model(run, flags, status):
    Path("m.json").write_text("old")
    assert run(f"fit t.csv -o m.json {flags}", AND)[0] == status
    assert (Path("m.json").read_text(), sorted(os.listdir())) == ("old", ["m.json", "t.csv"])


def test_the_model_is_printed_even_if_saving_fails(run, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    printed = run("fit t.csv", AND)[1]
    monkeypatch.setattr(os, "fsync", full_disk)
    status, out, err = run("fit t.csv -o m.json")
    assert (status, out) == (2, printed) and "No space left" in err


@pytest.mark.parametrize("name", ["iris", "multiplexer-6", "synthetic-parcels"])
def test_fit_predict_and_export_agree_with_the_labels(run, name):
    table = datasets.load(name)
    labels = table.iloc[:, -1].tolist()
    assert run(f"fit example:{name} -o m.json")[0] == 0
    assert predictions(run(f"predict m.json example:{name}")[1]) == labels
    exported = {}
    exec(run("export m.json --to python")[1], exported)
    assert [exported["predict"](row) for row in table.to_dict("records")] == labels


def test_predict_reads_only_the_models_columns_by_their_kinds(run):
    run("fit t.csv -o m.json", "code,y\n1.50,a\nx,b\nz,b\n1.5,b\n")
    status, out, err = run("predict m.json t.csv", "when,code\n01/02/2024,1.5\n01/03/2024,1.50\n")
    assert (status, predictions(out), err) == (0, ["b", "a"], "")
    assert "no column 'code'" in run("predict m.json t.csv", AND)[2]


def test_predict_knows_the_spelling_of_a_model_from_python(run):
    frame = pd.DataFrame({" job": [" clerk", "?", "cook", "smith", None], "y": list("abccc")})
    minmodel.fit(frame, "y").model.save("m.json")
    assert predictions(run("predict m.json t.csv", frame.to_csv(index=False))[1]) == list("abccc")


def test_a_constant_model_predicts_for_every_row(run):
    run("fit t.csv -o m.json", "x,y\n0,4\n1,4\n")
    assert predictions(run("predict m.json t.csv", AND)[1]) == ["4"] * 4


@pytest.mark.parametrize(
    ("labels", "cells"),
    [
        (["=1+1", "@x", "-2+3", "+", "-3"], ["'=1+1", "'@x", "'-2+3", "+", "-3"]),
        (['a"b', "a,b", "a\nb", "größe"], None),
        (["7", "-3"], None),
        (["True", "False"], None),
        (["2024-01-01", "2024-01-02"], None),
    ],
)
def test_labels_stay_what_they_are(run, labels, cells):
    run(
        "fit t.csv -o m.json",
        pd.DataFrame({"x": range(len(labels)), "y": labels}).to_csv(index=False),
    )
    assert predictions(run("predict m.json t.csv")[1]) == (cells or labels)


def test_examples(run):
    listing = run("examples")[1]
    assert all(f"example:{name} " in listing for name in datasets.names())
    written = minmodel.read_table(io.StringIO(run("examples iris")[1]))
    pd.testing.assert_frame_equal(written, datasets.load("iris"))


def test_an_ascii_terminal_gets_escapes_and_programs_get_utf_8(run, monkeypatch):
    def written(line):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
            assert run(line, "x,y\n0,größe\n1,b\n")[0] == 0
            return sys.stdout.buffer.getvalue()

    assert rb"gr\xf6\xdfe" in written("fit t.csv -o m.json")
    assert "größe".encode() in written("predict m.json t.csv")


def test_predict_imports_neither_numba_nor_scikit_learn(run):
    run("fit t.csv -o m.json", AND)
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "predict", "m.json", "t.csv"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert predictions(done.stdout) == ["no", "no", "no", "yes"]
    assert "pandas" in imported and not imported & {"numba", "sklearn"}


def test_version(run):
    printed = subprocess.check_output([*COMMAND, "--version"], text=True)
    assert printed == f"minmodel {minmodel.__version__}\n"


@posix_only
def test_a_closed_pipe_is_no_error(run):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "examples", "iris"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_ctrl_c_while_reading(run, monkeypatch):
    class Interrupted:
        def read(self):
            raise KeyboardInterrupt

    monkeypatch.setattr(sys, "stdin", Interrupted())
    assert run("fit -") == (1, "", "minmodel: interrupted\n")


@posix_only
def test_ctrl_c_while_searching_prints_and_saves_the_best_model(run):
    run("fit t.csv --time-limit 0.1", noise(200, 10))  # any compiling happens here
    previous = signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.setitimer(signal.ITIMER_REAL, 1.0)
    try:
        status, out, _ = run("fit t.csv --json --time-limit 30 -o m.json")
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    result = json.loads(out)
    assert (status, result["status"], result["stop_reason"]) == (0, "feasible", "interrupt")
    assert minmodel.load("m.json").size == result["size"]


NOISY = "x,w,y\n1,1,a\n2,1,a\n3,5,b\n4,1,a\n5,1,a\n6,1,b\n"


@pytest.mark.parametrize(
    ("flags", "size", "errors"),
    [
        ("--exclude w --max-errors 1", 2, 1),
        ("--exclude w --minimize errors --max-size 3", 2, 1),
        ("--exclude w --minimize errors --max-size 9 --max-depth 1", 2, 1),
        ("--exclude w --family set --max-errors 1 --max-rule-length 1", 2, 1),
        ("--sample-weight w --minimize errors --max-size 3", 3, 1),
        ("--exclude w --class-weight b=2.5 --minimize errors --max-size 1", 1, 4),
        ("--exclude w --class-weight balanced --minimize errors --max-size 1", 1, 3),
    ],
)
def test_errors_limits_and_weights(run, flags, size, errors):
    status, out, _ = run(f"fit t.csv --json {flags}", NOISY)
    summary = json.loads(out)
    assert (status, summary["status"]) == (0, "optimal")
    assert (summary["size"], summary["errors"]) == (size, errors)


def test_a_controller_table(run):
    table = "state,action\n1,up\n1,down\n2,down\n2,stay\n"
    assert json.loads(run("fit t.csv --json", table)[1])["errors"] == 2
    summary = json.loads(run("fit t.csv --json --permissive")[1])
    assert (summary["size"], summary["errors"]) == (1, 0)
    run("fit t.csv --permissive -o model.json")
    later = "state,action\n1,down\n2,up\n"
    assert json.loads(run("score model.json t.csv --json --permissive", later)[1])["errors"] == 1
    assert json.loads(run("fit example:cruise-control --json -o model.json")[1])["errors"] == 0
    score = json.loads(run("score model.json example:cruise-control --json")[1])
    assert (score["accuracy"], score["n_rows"]) == (1, 132)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit t.csv --class-weight b", "LABEL=WEIGHT"),
        ("fit t.csv --class-weight c=2", "'c'"),
        ("fit t.csv --sample-weight nothing", "'nothing'"),
        ("frontier t.csv --cv 1", "cv"),
        ("frontier t.csv --plot curve.bmp", ".png"),
        ("frontier t.csv --max-size 5000", "at most 1,000"),
    ],
)
def test_bad_options_for_noisy_tables(run, line, cause):
    status, out, err = run(line, NOISY)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_the_advice_for_a_large_fit_is_a_command_that_works(run):
    _, _, err = run("fit t.csv --exclude c0 --time-limit 0.1 --max-errors 0", noise(120, 3))
    commands = [line.partition("minmodel ")[2] for line in err.splitlines() if "minmodel " in line]
    assert [command.split()[0] for command in commands] == ["fit", "frontier"]
    for command in commands:
        assert "--exclude=c0" in command
        assert run(command)[0] == 0


def test_a_frontier_as_text_json_plot_and_model(run):
    status, out, _ = run("frontier t.csv --exclude w --max-size 4 --json --plot curve.svg", NOISY)
    results = json.loads(out)["results"]
    assert (status, [result["errors"] for result in results]) == (0, [2, 1, 1, 0])
    assert [result["max_size"] for result in results] == [1, 2, 3, 4]
    assert "<svg" in Path("curve.svg").read_text()

    status, out, _ = run("frontier example:iris --max-size 4 --cv 3 -o model.json")
    assert "held-out accuracy" in out
    assert str(minmodel.load("model.json")) in out


def test_score_and_explain(run):
    run("fit t.csv -o model.json", AND)
    later = "y,b,a\nno,0,0\nyes,1,1\nyes,0,1\nmaybe,0,0\n"
    score = json.loads(run("score model.json t.csv --json", later)[1])
    assert (score["accuracy"], score["actual"]) == (0.5, ["no", "yes", "maybe"])
    assert score["confusion"] == [[1, 0], [1, 1], [1, 0]]
    assert "50%" in run("score model.json t.csv")[1]
    assert run("score model.json t.csv", "a,b\n0,0\n")[0] == 2

    rows = list(csv.DictReader(io.StringIO(run("predict model.json t.csv --explain", later)[1])))
    assert [row["prediction"] for row in rows] == ["no", "yes", "no", "no"]
    assert " and " in rows[1]["reason"]


@pytest.mark.parametrize("labels", [("007", "08"), ("1.5", "2"), ("true", "false"), ("NA", "b")])
def test_score_reads_labels_as_in_training(run, labels):
    run("fit t.csv -o model.json", "x,y\n0,{}\n1,{}\n".format(*labels))
    out = run("score model.json t.csv --json", f"x,y\n0,{labels[0]}\n")[1]
    assert json.loads(out)["accuracy"] == 1
