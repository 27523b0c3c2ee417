"""Hand the metadata of settings.ini to setuptools, and for a release the machine code."""

import os
import shutil
from configparser import ConfigParser
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.build_py import build_py

MACHINE_CODE = os.environ.get("MINMODEL_MACHINE_CODE")  # a folder, from release_wheel.py

parser = ConfigParser(interpolation=None)
parser.read(Path(__file__).with_name("settings.ini"), encoding="utf-8")
settings = parser["DEFAULT"]


def listed(*keys):
    return [word for key in keys for word in settings[key].split()]


class BuildWithMachineCode(build_py):
    def run(self):
        super().run()
        if MACHINE_CODE:
            shipped = Path(self.build_lib, "minmodel", "machine_code")
            shutil.copytree(MACHINE_CODE, shipped, ignore=shutil.ignore_patterns("*.lock"))


class TaggedIfCompiled(Distribution):
    def has_ext_modules(self):
        return bool(MACHINE_CODE)


setup(
    cmdclass={"build_py": BuildWithMachineCode},
    distclass=TaggedIfCompiled,
    description=settings["description"],
    author=settings["author"],
    license_expression=settings["license"],
    install_requires=listed("requirements") + os.environ.get("MINMODEL_PINS", "").split(),
    extras_require={
        "draw": listed("draw_requirements"),
        "plot": listed("plot_requirements"),
        "widgets": listed("widgets_requirements", "draw_requirements"),
        "excel": listed("excel_requirements"),
        "parquet": listed("parquet_requirements"),
        "cluster": listed("cluster_requirements"),
        "fuzz": listed("fuzz_requirements"),
        "dev": listed(
            "dev_requirements",
            "cluster_requirements",
            "excel_requirements",
            "parquet_requirements",
            "plot_requirements",
            "widgets_requirements",
            "draw_requirements",
        ),
        "bench": listed("bench_requirements", "cluster_requirements"),
    },
    entry_points={"console_scripts": listed("console_scripts")},
)
