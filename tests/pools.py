"""Worker pools with work items so tiny that small instances are divided all the way.

Set one as `run.pool`. A simulated worker pool counts its `divisions` and `subproblems_refuted`.
"""

from benchmarks.simulation import Simulation
from minmodel.engines.parallel.threads import Threads


def eager_simulation(size=3, pace=1):
    return Simulation(size, pace, is_timed=False)


def eager_threads(size=2, pace=1000):
    return Threads(size, pace, head_start=0)
