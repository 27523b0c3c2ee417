import os

# Notebook kernels and worker processes share two or so cores; thread pools only get in their way.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
