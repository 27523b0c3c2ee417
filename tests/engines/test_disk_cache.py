"""The disk cache, tried on tiny kernels in a package of their own."""

import ast
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module, invalidate_caches
from importlib.util import resolve_name
from pathlib import Path

import numba
import pytest

import minmodel
from minmodel.engines.kernels import disk_cache

SOURCES = {
    "__init__.py": "",
    "far.py": "FAR = 1",
    "near.py": "from .far import FAR\nNEAR = FAR",
    "attribute.py": "VALUE = 1",
    "absolute.py": "VALUE = 1",
    "listed.py": "FIRST = 0\nSECOND = 1",
    "unused.py": "VALUE = 1",
    "helping.py": "from minmodel.engines.kernels.compiling import helper\n"
    "@helper\ndef one(): return 1",
    "inner/__init__.py": "OWN = 1",
    "inner/kernels.py": """
import tiny.absolute as absolute
from minmodel.engines.kernels.compiling import kernel
from . import OWN
from .. import attribute
from ..helping import one
from ..listed import (
    FIRST,  # (a comment)
    SECOND,
)
from ..near import NEAR

@kernel
def total(start):
    return start + NEAR + attribute.VALUE + absolute.VALUE + SECOND + OWN + one()

@kernel
def marked(start):
    return start ^ 0x1122334455667788
""",
}
MARK = 0x1122334455667788
COMPILED, LOADED = 0, 1


class Tiny:
    def __init__(self, root):
        self.folder, self.cache = root / "tiny", root / "cache"
        for name, source in SOURCES.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_text(source)

    def forget(self):
        for name in [name for name in sys.modules if name.split(".")[0] == "tiny"]:
            del sys.modules[name]
        for remembering in (
            "_modules_of",
            "_read_module",
            "sources_checksum",
            "_say_not_kept",
            "_prune",
        ):
            getattr(disk_cache, remembering).cache_clear()
        invalidate_caches()

    def kernel(self, name="total"):
        """The kernel as a new process would find it."""
        self.forget()
        return getattr(import_module("tiny.inner.kernels"), name)

    def run(self, name="total", start=0):
        kernel = self.kernel(name)
        return kernel(start), LOADED if kernel.stats.cache_misses.total() == 0 else COMPILED

    def in_a_process(self, code, **settings):
        paths = os.pathsep.join([str(self.folder.parent), str(Path(minmodel.__file__).parents[1])])
        environment = os.environ | {"NUMBA_CACHE_DIR": str(self.cache), "PYTHONPATH": paths}
        return subprocess.run(
            [sys.executable, "-Bc", code], env=environment | settings, capture_output=True
        )

    def files(self):
        return sorted(
            path for path in self.cache.rglob("*") if path.is_file() and path.suffix != ".lock"
        )


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    package = Tiny(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(package.cache))
    yield package
    package.forget()


@pytest.mark.parametrize(
    "name", ["far", "attribute", "absolute", "listed", "helping", "inner/__init__"]
)
def test_a_change_to_what_a_kernel_uses_compiles_it_again(tiny, name):
    assert tiny.run() == (6, COMPILED)
    (tiny.folder / f"{name}.py").write_text(SOURCES[f"{name}.py"].replace("1", "2"))
    assert [tiny.run(), tiny.run()] == [(7, COMPILED), (7, LOADED)]


def test_a_change_elsewhere_does_not(tiny):
    tiny.run()
    (tiny.folder / "unused.py").write_text("VALUE = 2")
    assert tiny.run() == (6, LOADED)


def test_code_without_index_checks_is_not_loaded_when_they_are_wanted(tiny, monkeypatch):
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", None)
    tiny.run()
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", 1)
    assert tiny.run() == (6, COMPILED)


def test_the_pattern_finds_every_import_that_the_parser_does():
    root = Path(minmodel.__file__).parent
    for path in [*root.glob("core/*.py"), *root.glob("engines/**/*.py")]:
        source, package = (
            path.read_text("utf-8"),
            ".".join(path.relative_to(root.parent).parts[:-1]),
        )
        found = disk_cache.imported_names(source, package)
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.ImportFrom):
                origin = resolve_name("." * node.level + (node.module or ""), package)
                assert {origin, *(f"{origin}.{each.name}" for each in node.names)} <= found, path
            elif isinstance(node, ast.Import):
                assert {each.name for each in node.names} <= found, path


DAMAGES = {
    "cut in half": lambda data: data[: len(data) // 2],
    "empty": lambda data: b"",
    "zeros": lambda data: bytes(len(data)),
    "first byte": lambda data: bytes([data[0] ^ 1]) + data[1:],
    "machine code": lambda data: data.replace(MARK.to_bytes(8, sys.byteorder), bytes(8)),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_file_is_replaced(tiny, damage):
    tiny.run("marked")
    (path,) = tiny.files()
    damaged = DAMAGES[damage](path.read_bytes())
    if damaged == path.read_bytes():
        pytest.skip("this processor builds the constant from pieces")
    path.write_bytes(damaged)
    assert [tiny.run("marked"), tiny.run("marked")] == [(MARK, COMPILED), (MARK, LOADED)]


def test_the_code_for_other_arguments_is_not_taken(tiny):
    tiny.run(start=0), tiny.run(start=0.5)
    assert [tiny.run(start=0), tiny.run(start=0.5)] == [(6, LOADED), (6.5, LOADED)]
    first, second = tiny.files()
    one, other = first.read_bytes(), second.read_bytes()
    first.write_bytes(other), second.write_bytes(one)
    assert [tiny.run(start=0), tiny.run(start=0.5)] == [(6, COMPILED), (6.5, COMPILED)]


def test_a_file_that_can_be_neither_read_nor_replaced(tiny, capsys):
    tiny.run()
    (path,) = tiny.files()
    path.unlink(), path.mkdir()
    assert tiny.run() == (6, COMPILED)
    assert "cannot be kept" in capsys.readouterr().err
    assert tiny.files() == []


def test_a_folder_that_vanishes_is_made_again(tiny):
    tiny.run("marked")
    kernel = tiny.kernel()
    shutil.rmtree(tiny.cache)
    assert (kernel(0), tiny.run()) == (6, (6, LOADED))


def test_a_file_in_the_place_of_the_folder(tiny, capsys):
    kernel = tiny.kernel()
    tiny.cache.touch()
    assert (kernel(0), kernel(0.5)) == (6, 6.5)
    assert capsys.readouterr().err.count("cannot be kept") == 1


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_a_full_disk(tiny):
    code = """import resource
from tiny.inner.kernels import total
resource.setrlimit(resource.RLIMIT_FSIZE, (2048, 2048))
print(total(0))"""
    done = tiny.in_a_process(code)
    assert (done.returncode, done.stdout, tiny.files()) == (0, b"6\n", [])
    assert b"cannot be kept" in done.stderr


TOTAL = "from tiny.inner.kernels import total; print(total(0), total.stats.cache_misses.total())"


def test_another_installation_uses_the_same_files(tiny, tmp_path, monkeypatch):
    tiny.run()
    shutil.copytree(tiny.folder, tmp_path / "elsewhere" / "tiny", copy_function=shutil.copy)
    monkeypatch.syspath_prepend(tmp_path / "elsewhere")
    assert tiny.run() == (6, LOADED) and "elsewhere" in sys.modules["tiny"].__file__
    assert not any(str(tmp_path).encode() in path.read_bytes() for path in tiny.files())


@pytest.mark.skipif(sys.platform != "linux", reason="sets Linux's folder for caches")
def test_the_users_folder_is_the_default(tiny):
    tiny.in_a_process(TOTAL, NUMBA_CACHE_DIR="", XDG_CACHE_HOME=str(tiny.cache))
    assert [path.parent for path in tiny.files()] == [tiny.cache / "minmodel"]


def test_of_several_processes_one_compiles(tiny):
    with ThreadPoolExecutor(3) as pool:
        said = sorted(done.stdout for done in pool.map(tiny.in_a_process, [TOTAL] * 3))
    assert [line.split() for line in said] == [[b"6", b"0"], [b"6", b"0"], [b"6", b"1"]]


def test_what_has_long_been_unused_is_deleted(tiny):
    tiny.run(), tiny.run("marked")
    (notes := tiny.cache / "minmodel" / "notes.txt").touch()
    for path in tiny.files():
        os.utime(path, (time.time() - 40 * 86400,) * 2)
    tiny.run(), tiny.run(start=0.5)
    assert [tiny.run()[1], tiny.run("marked")[1]] == [LOADED, COMPILED] and notes.exists()


@pytest.fixture
def shipped(tiny, monkeypatch):
    if not (targets := disk_cache.portable_targets(disk_cache.this_target())):
        pytest.skip("this processor is too old for a release wheel")
    _, name, features = targets[-1]
    tiny.in_a_process(TOTAL, NUMBA_CPU_NAME=name, NUMBA_CPU_FEATURES=features)
    monkeypatch.setattr(
        disk_cache, "SHIPPED", (tiny.cache / "minmodel").rename(tiny.cache.with_name("shipped"))
    )
    assert tiny.run() == (6, LOADED) and tiny.files() == []
    return tiny


def test_shipped_code_is_not_run_after_a_change(shipped):
    (shipped.folder / "far.py").write_text("FAR = 2")
    assert shipped.run() == (7, COMPILED)


def test_nor_with_another_numba(shipped, monkeypatch):
    monkeypatch.setattr(numba, "__version__", "99")
    assert shipped.run() == (6, COMPILED)


def test_nor_on_a_processor_that_lacks_a_feature(shipped, monkeypatch):
    system, name, features = disk_cache.this_target()
    if "+avx2" not in features:
        pytest.skip("the portable target has no features here")
    monkeypatch.setattr(
        disk_cache, "this_target", lambda: (system, name, features.replace("+bmi2", "-bmi2"))
    )
    assert shipped.run() == (6, COMPILED)
