"""A worker pool of any size, played by one thread on a virtual clock.

Every worker has its own search and caches, and hears of the others' nogoods only when their
work items would have ended. So the clock shows repeated work and idle slots, as in a real pool.
It leaves out contention for memory, and all costs of the network but a fixed delay per work item.
"""

import heapq
import time
from dataclasses import dataclass, field

from minmodel.engines.parallel.sharing import Dispatcher
from minmodel.engines.search.size_bounds import Stoppable
from minmodel.engines.search.subproblems import Executor


@dataclass
class Simulation:
    size: int
    pace: int = 10_000_000
    head_start: int = 0
    delay: float = 0.0  # seconds per work item
    is_timed: bool = True  # otherwise the clock counts effort, and a run is repeatable
    elapsed: float = 0.0  # on the virtual clock, while the pool worked
    item_seconds: list[float] = field(default_factory=list)
    subproblems_refuted: int = 0
    divisions: int = 0

    def dispatcher(self, record, recipe, queue):
        return SimulatedDispatcher(self, record, recipe, queue)

    @property
    def busy(self):
        """The seconds of all workers together."""
        return sum(self.item_seconds)


class SimulatedDispatcher(Dispatcher):
    def start(self):
        record = Stoppable(self.memory_each)
        record.stop_flag = self.record.stop_flag
        self.idle = [self.queue.add_slot() for _ in range(self.pool.size)]
        self.executors = [Executor(self.recipe, record) for _ in self.idle]
        self.under_way = []

    def _set_off(self, slot):
        if (item := self.queue.deal(slot)) is None:
            return False
        pool, started = self.pool, time.thread_time()
        report = self.executors[slot].perform(item)
        seconds = time.thread_time() - started if pool.is_timed else report.effort / 1e9
        pool.item_seconds.append(seconds)
        pool.subproblems_refuted += report.refuted
        pool.divisions += len(report.parts) > 0
        heapq.heappush(self.under_way, (pool.elapsed + pool.delay + seconds, slot, item, report))
        return True

    def ask_pool(self, search, question, allowance):
        self.pose(search, question)
        while not self.may_return(question, allowance):
            self.idle = [slot for slot in self.idle if not self._set_off(slot)]
            self.pool.elapsed, slot, item, report = heapq.heappop(self.under_way)
            self.queue.collect(slot, item, report)
            self.look_ahead()
            self.idle.insert(0, slot)
        return self.take_answer(search, question)

    def close(self):
        self.executors = self.under_way = None
