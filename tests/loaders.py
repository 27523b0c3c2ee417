"""The ways from a file to predictions: frames, the command line, databases and exports."""

import csv
import io
import sqlite3
from contextlib import closing, redirect_stdout

import duckdb
import pandas as pd
import polars as pl

import minmodel
from minmodel.cli.program import main


def command(*words):
    with redirect_stdout(io.StringIO()) as output:
        status = main(list(map(str, words)))
    assert status == 0, words
    return output.getvalue()


def predicted(model_path, path, *flags):
    lines = list(csv.reader(io.StringIO(command("predict", model_path, path, *flags))))
    return [line[-1] for line in lines[1:]]


def answer(database, query):
    with closing(database):
        return [row[-1] for row in database.execute(query).fetchall()]


def duck():
    return duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})


def by_duckdb(query, path, separator=","):
    database = duck()
    create = "CREATE TABLE data AS SELECT * FROM read_csv(?, sep = ?, header = true)"
    database.execute(create, [str(path), separator])
    return answer(database, query)


def by_import(query, path, separator=","):
    """As the `.import` of SQLite's shell, which makes every column TEXT and changes no cell."""
    with open(path, newline="", encoding="utf-8") as file:
        names, *rows = csv.reader(file, delimiter=separator)
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE data ({', '.join(f'[{name}] TEXT' for name in names)})")
    database.executemany(f"INSERT INTO data VALUES ({', '.join('?' * len(names))})", rows)
    return answer(database, query)


def by_to_sql(query, path, separator=","):
    database = sqlite3.connect(":memory:")
    pd.read_csv(path, sep=separator).to_sql("data", database, index=False)
    return answer(database, query)


def every_way(model_path, path, separator=",", **options):
    """The predictions of a saved model on a file, as text, for each way to load the file."""
    model = minmodel.load(model_path)
    query = model.export("sql")
    frames = {
        "read_table": minmodel.read_table(path, **options),
        "pandas": pd.read_csv(path, sep=separator),
        "pandas, as text": pd.read_csv(path, sep=separator, dtype=str, keep_default_na=False),
        "polars": pl.read_csv(path, separator=separator, infer_schema_length=None),
        "DuckDB": duck().read_csv(str(path), sep=separator, header=True).df(),
    }
    found = {way: model.predict(frame).tolist() for way, frame in frames.items()}
    found["command line"] = predicted(model_path, path)
    found |= {
        load.__name__: load(query, path, separator) for load in (by_duckdb, by_import, by_to_sql)
    }
    return {way: list(map(str, labels)) for way, labels in found.items()}
