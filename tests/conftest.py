import os
import signal
import subprocess
import sys

# Notebook kernels and test workers already fill the cores; thread pools only get in their way.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# A job in the background starts with Ctrl-C ignored, and the tests that press it would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_sessionstart(session):
    """Parallel workers would mostly wait for each other's kernels, so we compile all first."""
    if getattr(session.config.option, "numprocesses", None):
        subprocess.run(
            [sys.executable, "-m", "minmodel", "compile"], capture_output=True, check=True
        )
