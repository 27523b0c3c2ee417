"""Hand the metadata of settings.ini to setuptools."""

from configparser import ConfigParser
from pathlib import Path

from setuptools import setup

parser = ConfigParser(interpolation=None)
parser.read(Path(__file__).with_name("settings.ini"), encoding="utf-8")
settings = parser["DEFAULT"]


def listed(*keys):
    return [word for key in keys for word in settings[key].split()]


setup(
    description=settings["description"],
    author=settings["author"],
    license_expression=settings["license"],
    install_requires=listed("requirements"),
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
