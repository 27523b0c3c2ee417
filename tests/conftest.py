import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

# Notebook kernels and test workers already fill the cores; thread pools only get in their way.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# Later engines borrow kernels from earlier ones.
ENGINES = [(family, False) for family in ("tree", "set", "list", "bdd")]
ENGINES += [(family, True) for family in ("tree", "set", "list", "bdd")]


def compile_engine(engine):
    code = f"from minmodel.engines.catalogue import ready_engine; ready_engine{engine}"
    subprocess.run([sys.executable, "-c", code], check=False)  # the tests will report a failure


def pytest_sessionstart(session):
    """Before parallel workers start, compile each engine once, or each worker would do it all."""
    if workers := getattr(session.config.option, "numprocesses", None):
        with ThreadPoolExecutor(workers) as pool:
            list(pool.map(compile_engine, ENGINES))
