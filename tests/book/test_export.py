"""The package is exactly what the notebooks export."""

import shutil
import subprocess
import sysconfig
from pathlib import Path

ROOT = Path(__file__).parents[2]
HAND_WRITTEN = ["minmodel/__init__.py", "minmodel/widgets/__init__.py"]


def modules_of(root):
    paths = (root / "minmodel").rglob("*.py")
    return {path.relative_to(root).as_posix(): path.read_text("utf-8") for path in paths}


def test_the_package_matches_the_notebooks(tmp_path):
    shutil.copytree(ROOT / "nbs", tmp_path / "nbs")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    for name in HAND_WRITTEN:
        (tmp_path / name).parent.mkdir()
        shutil.copy(ROOT / name, tmp_path / name)
    export = shutil.which("nbdev-export", path=sysconfig.get_path("scripts"))
    subprocess.run([export], cwd=tmp_path, check=True)

    committed, fresh = modules_of(ROOT), modules_of(tmp_path)
    differing = [name for name in committed | fresh if committed.get(name) != fresh.get(name)]
    assert not differing, "run nbdev-export, and delete modules whose notebook is gone"
