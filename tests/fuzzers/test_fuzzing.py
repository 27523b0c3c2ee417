"""The fuzzing targets work, and each fault that a hostile file has shown stays mended."""

import io
import json
import os
import random
from pathlib import Path

import pandas as pd
import pytest

from minmodel import InputError, load, read_table
from minmodel.output import saving
from minmodel.output.model import model_from
from minmodel.output.saving import model_bytes
from minmodel.tables.encoding import encode
from tests.fuzzers import fuzz, fuzz_model, fuzz_pla, fuzz_proof, fuzz_table

TARGETS = pytest.mark.parametrize("target", [fuzz_table, fuzz_pla, fuzz_model, fuzz_proof])


@TARGETS
def test_a_target_reads_its_seeds(target):
    verdicts = [target.check(seed) for seed in target.seeds()]
    assert sum(verdicts) >= 0.9 * len(verdicts) and not target.check(b"")


@TARGETS
def test_mutants_are_both_read_and_refused(target):
    rng, seeds = random.Random(0), target.seeds()
    mutants = (target.mutate(rng.choice(seeds), seed, lambda data: data[:5]) for seed in range(25))
    assert set(map(target.check, mutants)) == {True, False}


def test_a_kept_input_can_be_replayed(tmp_path, monkeypatch, capsys):
    (tmp_path / "kept").write_bytes(fuzz_pla.seeds()[0])
    monkeypatch.setattr("sys.argv", ["fuzz", "pla", "--replay", str(tmp_path / "kept")])
    assert (fuzz.main(), capsys.readouterr().out) == (0, "read\n")


@pytest.mark.parametrize(
    ("file", "options"),
    [
        (io.StringIO("a,b\n1,\ud800\n"), {}),
        (io.BytesIO(b"a,b\n1,+2AA-\n"), {"encoding": "utf-7"}),
        (io.BytesIO(b"a,b\r1,\x81\r"), {}),
    ],
)
def test_what_is_no_text_is_refused_with_its_line(file, options):
    with pytest.raises(InputError, match="line 2 is not valid"):
        read_table(file, **options)


def test_a_quote_within_a_cell_does_not_disturb_later_ones():
    frame = read_table(io.StringIO('a,b\n5" pipe,"x" \n"y"" ,z",w\n'))
    assert frame.to_numpy().tolist() == [['5" pipe', "x"], ['y" ,z', "w"]]


def test_junk_among_the_marks_of_a_parquet_file_is_dropped():
    frame = pd.DataFrame({"x": [0, 1], "y": [0, 1]})
    frame.attrs = {"permissive": True, "state_width": "wide"}
    assert encode(read_table(io.BytesIO(frame.to_parquet())), "y").permissive


def stump(**changes):
    document = fuzz_model._stump({"kind": "number"}, "1.5")
    return json.dumps(document | changes).encode()


def nested(levels):
    return stump()[:-1] + b', "later": ' + b"[" * (levels - 1) + b"]" * (levels - 1) + b"}"


REFUSED = {
    "from 1 to 16,384 members": stump(ensemble=True, members=[], size=0),
    "members must hold from 1": stump(ensemble=True, members=[{}] * (2**14 + 1)),
    "more than 16,384 labels": stump(classes=list(range(2**14 + 1))),
    "exponent": stump(tests=[{"column": 0, "operator": "<=", "value": "10e999999999"}]),
    "more than 100 levels": nested(101),
    "nested too deeply": ('{"a":' * 10_000).encode("utf-16"),
    "not valid JSON": b'"\\' * 50_000,
}


@pytest.mark.parametrize("complaint", REFUSED)
def test_a_model_past_a_limit_is_refused(complaint):
    with pytest.raises(InputError, match=complaint):
        model_from(REFUSED[complaint])


def test_a_model_within_the_limits_opens():
    assert model_from(nested(100)) == model_from(stump(note='"' + "[" * 200)) == model_from(stump())


def test_a_file_past_the_limit_is_neither_read_nor_written(tmp_path, monkeypatch):
    model, path = model_from(stump()), tmp_path / "model.json"
    model.save(path)
    before = path.read_bytes()
    monkeypatch.setattr(saving, "MAX_BYTES", len(before) - 1)
    endless = [Path("/dev/zero")] * (os.name == "posix")
    for source in (path, *endless):
        with pytest.raises(InputError, match="larger than"):
            load(source)
    with pytest.raises(InputError, match="larger than"):
        model.save(path)
    assert path.read_bytes() == before


def test_a_tree_may_be_deeper_than_the_stack():
    depth = 1100
    nodes = [
        node
        for level in range(depth)
        for node in ({"test": 0, "yes": 2 * level + 1, "no": 2 * level + 2}, {"class": 0})
    ]
    model = model_from(stump(members=[{"nodes": [*nodes, {"class": 1}]}], size=depth + 1))
    assert model.explain({"x": [0, 9]})["prediction"].tolist() == [0, 1.5]
    assert str(model).count("x <= 1.5") == depth and model_from(model_bytes(model)) == model
    assert all(len(model.export(form)) > depth for form in ("python", "c", "sql", "markdown"))


@pytest.mark.parametrize("moment", ["0001-01-01T00:00+05:30", "9999-12-31T23:59-05:30"])
def test_a_moment_that_pandas_cannot_print_is_a_label_and_no_weight(moment):
    frame = read_table(io.StringIO(f"x,when,y\n1,{moment},a\n"))
    assert encode(frame, "when").classes[0].endswith(":00+00:00")
    with pytest.raises(InputError, match="a sample weight must be"):
        encode(frame, "y", sample_weight="when")
