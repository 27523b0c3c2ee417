"""What gets a certificate, and what `verify` says of it."""

import gzip
import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import minmodel
from minmodel import InputError
from minmodel.certificates import certifying, checker, format, perfect_lemmas
from minmodel.cli.program import main

SAVED = Path(__file__).parents[1] / "saved" / "certificates"
IRISES, PENGUINS = map(minmodel.datasets.load, ["iris", "penguins"])
FOUR_LEAVES = {"minimize": "errors", "max_size": 4}
CLASHING = {"x": [1, 1, 1, 2, 3, 3], "y": list("aabbab")}
CONTROLLER = {"x": [0, 0, 1, 1, 2, 2, 3], "y": list("abbccaa")}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.proof"


def noise(n_rows, n_columns=12):
    rng = np.random.default_rng(0)
    return rng.integers(0, 4, (n_rows, n_columns)), rng.integers(0, 2, n_rows)


QUESTIONS = {
    "perfect": (IRISES, "species", {}),
    "text and gaps": (PENGUINS, "species", {}),
    "too small": (IRISES, "species", {"max_size": 7}),
    "one class": ({"x": [1, 2], "y": [0, 0]}, "y", {}),
    "no tests": ({"x": [1, 1], "y": [0, 1]}, "y", FOUR_LEAVES),
    "many classes": ({"x": range(90), "z": np.arange(90) * 7 % 90, "y": range(90)}, "y", {}),
    "clashes": (CLASHING, "y", {}),
    "clashes, and no errors": (CLASHING, "y", {"max_errors": 0}),
    "controller": (CONTROLLER, "y", {"permissive": True}),
    "errors": (PENGUINS, "species", FOUR_LEAVES),
    "a tie": (IRISES, "species", {"minimize": "errors", "max_size": 7}),
    "room to fit": (IRISES, "species", {"minimize": "errors", "max_size": 500}),
    "too few errors": (IRISES, "species", FOUR_LEAVES | {"max_errors": 2}),
    "weights": (
        IRISES.assign(w=np.arange(150) % 3 * 2),
        "species",
        FOUR_LEAVES | {"sample_weight": "w"},
    ),
    "huge weights": (IRISES, "species", FOUR_LEAVES | {"class_weight": {"setosa": 2**40 + 1}}),
    "columns": (PENGUINS, "sex", {"exclude": "island", "categorical": ["year"], "max_size": 3}),
    "paper": (CLASHING, "y", {"method": "paper"}),
    "threads": (IRISES, "species", {"n_jobs": 2}),
}


@pytest.mark.parametrize("name", QUESTIONS)
def test_a_certificate_shows_what_the_search_did(name, path):
    table, target, options = QUESTIONS[name]
    table = pd.DataFrame(table).dropna(subset=target).assign(year=2007)
    result = minmodel.fit(table, target, proof=path, **options)
    checked = minmodel.verify(path, table.iloc[:, ::-1], target)  # in any order of the columns
    assert checked and result.status in ("optimal", "infeasible")
    for field in "status", "size", "errors", "lower_bound":
        assert getattr(checked, field) == getattr(result, field)
    for option in options.keys() & {"exclude", "categorical", "sample_weight", "class_weight"}:
        assert f"with {option}=" in checked.message


def test_weights_from_outside_the_table_are_asked_for(path):
    weights = np.arange(150) % 4
    result = minmodel.fit(IRISES, "species", sample_weight=weights, proof=path, **FOUR_LEAVES)
    assert minmodel.verify(path, IRISES, "species", sample_weight=weights).errors == result.errors
    with pytest.raises(InputError, match="give the same sample_weight"):
        minmodel.verify(path, IRISES, "species")


@pytest.mark.parametrize(
    "options",
    [
        {"family": "list"},
        {"ensemble": True},
        {"max_depth": 3},
        {"max_errors": 3},
        {"max_columns": 2},
        {"min_samples_leaf": 2},
        {"minimize": "brier", "max_size": 3},
        {"class_weight": {"setosa": 0.5}},
    ],
)
def test_other_questions_are_refused_before_the_search(options, path, monkeypatch):
    monkeypatch.setattr("minmodel.solving.attempts.drive", None)
    with pytest.raises(InputError, match=r"a certificate (covers the smallest|needs weights)"):
        minmodel.fit(IRISES, "species", proof=path, **options)
    assert not path.exists()


def test_so_is_a_place_that_cannot_be_written(path):
    with pytest.raises(InputError, match="cannot save the certificate"):
        minmodel.fit(IRISES, "species", proof=path / "below")


def test_a_disk_that_fails_later_does_not_take_the_model(path, monkeypatch, capsys):
    def full(*_):
        raise InputError("the disk is full")

    monkeypatch.setattr(certifying, "write_whole", full)
    assert main(["fit", "example:iris", "--proof", str(path)]) == 2
    said = capsys.readouterr()
    assert "proved: 8 leaves" in said.out and "certificate is lost: the disk is full" in said.err


def test_the_file_has_no_cells_but_the_models(path):
    table = {"name": ["Ada", "Bo", "Cy", "Di"], "pay": [1234, 2345, 7654, 8765], "y": [0, 0, 1, 1]}
    minmodel.fit(table, "y", proof=path)
    contents = gzip.decompress(path.read_bytes())
    assert b"pay" in contents
    assert not any(str(cell).encode() in contents for cell in table["name"] + table["pay"])


@pytest.mark.parametrize("options", [{}, {"minimize": "errors", "max_size": 12}])
def test_a_stopped_search_certifies_a_bound(options, path):
    X, y = noise(400, 6)
    result = minmodel.fit(X, y, time_limit=0.6, proof=path, **options)
    certificate = header_of(path)
    is_noted = any("certificate was cut short" in note for note in result.notes)
    assert result.status == "feasible" and certificate["bounds"]
    assert certificate["cut_short"] == is_noted
    if not options:
        checked = minmodel.verify(path, X, y)
        assert checked.status == "feasible" and 2 < checked.lower_bound <= result.lower_bound
        assert is_noted == (checked.lower_bound < result.lower_bound)


def header_of(path):
    return json.loads(gzip.decompress(path.read_bytes()).partition(b"\n")[0])


def assert_cut_short(result, path, why):
    checked = minmodel.verify(path, IRISES, "species")
    assert result.status == "optimal" and f"cut short {why}" in result.notes[-1]
    assert checked.status == "feasible" and 1 < checked.lower_bound < 8
    assert "cut short" in checked.message


def test_a_full_log_certifies_a_lower_bound(path, monkeypatch):
    monkeypatch.setattr(perfect_lemmas, "MOST_INTEGERS", 100)
    assert_cut_short(minmodel.fit(IRISES, "species", proof=path), path, "by its size")


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_ctrl_c_ends_the_writing(path, monkeypatch):
    prove = perfect_lemmas.PerfectLemmas.prove

    def interrupted(writer, need):
        prove(writer, 4)
        os.kill(os.getpid(), signal.SIGINT)
        while not writer.bounds.stop_flag[0]:
            threading.Event().wait(0.01)
        prove(writer, need)

    certifying.warm_up_writer()
    monkeypatch.setattr(perfect_lemmas.PerfectLemmas, "prove", interrupted)
    assert_cut_short(minmodel.fit(IRISES, "species", proof=path), path, "by Ctrl-C")


@pytest.mark.parametrize(("name", "size", "errors"), [("perfect", 8, 0), ("errors", 5, 2)])
def test_files_of_version_1_verify(name, size, errors):
    checked = minmodel.verify(SAVED / f"iris-{name}.proof", IRISES, "species")
    assert (checked.status, checked.size, checked.errors) == ("optimal", size, errors)


def test_damaged_and_oversized_files_are_refused(path):
    whole = (SAVED / "iris-perfect.proof").read_bytes()
    contents, header = gzip.decompress(whole), header_of(SAVED / "iris-perfect.proof")
    packed = {
        "longer than": b" " * (format.MOST_HEADER_BYTES + 1),
        "integers must be less": json.dumps(header | {"integers": 2**40}).encode(),
        "version 2": json.dumps(header | {"version": 2}).encode(),
        "past its end": contents + bytes(10**6),
        "is cut off$": contents[:-4],
    }
    files = {complaint: gzip.compress(data, 1) for complaint, data in packed.items()}
    files |= {"cut off": whole[:500], "damaged": whole[:-6] + b"\0" * 6, "not a file from": b"{}"}
    for complaint, file in files.items():
        path.write_bytes(file)
        with pytest.raises(InputError, match=complaint):
            minmodel.verify(path, IRISES, "species")


def test_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = "x,y,id\n1,a,p\n2,b,q\n-9,b,r\n3,a,s\n"
    Path("t.csv").write_text(table)
    Path("other.csv").write_text(table.replace("3,a", "3,b"))

    def run(line):
        return main(line.split()), "".join(capsys.readouterr())

    assert run("fit t.csv --target y --exclude id --missing -9 --proof p")[0] == 0
    status, said = run("verify p t.csv")
    assert status == 0 and "exclude=['id']" in said and "-9" in said and said.count("\n") == 1
    assert json.loads(run("verify p t.csv --json")[1])["status"] == "optimal"
    assert run("verify p other.csv") == (
        1,
        "The certificate does not hold: the tree makes 1 error.\n",
    )
    for line in (
        "verify t.csv t.csv",
        "verify q t.csv",
        "fit t.csv --proof t.csv",
        "fit t.csv --proof p -o p",
    ):
        assert run(line)[0] == 2
    assert Path("t.csv").read_text() == table


def loaded_after(code):
    code = f"import sys, minmodel; t = minmodel.datasets.load('iris'); {code}; print(*sys.modules)"
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout


def test_the_checker_is_short_and_stands_alone():
    assert len(Path(checker.__file__).read_text("utf-8").splitlines()) < 300
    modules = loaded_after(
        f"assert minmodel.verify({str(SAVED / 'iris-errors.proof')!r}, t, 'species')"
    )
    assert "certificates.checker" in modules
    assert "numba" not in modules.split() and "minmodel.engines" not in modules


def test_a_fit_without_a_proof_loads_no_writer():
    assert "minmodel.certificates" not in loaded_after("minmodel.fit(t, 'species')")
