"""A crew of any size, played by one thread on a virtual clock.

Every worker has its own search and caches, and hears of the others' lessons only when their
errands would have ended. So the clock shows repeated work and idle seats, as a real crew has them.
It leaves out contention for memory, and all costs of the network but a fixed delay per errand.
"""

import heapq
import time
from dataclasses import dataclass, field

from minmodel.engines.parallel.sharing import Shift
from minmodel.engines.search.pieces import Desk
from minmodel.engines.search.run import Stoppable


@dataclass
class Simulation:
    size: int
    pace: int = 10_000_000
    head_start: int = 0
    delay: float = 0.0  # seconds per errand
    is_timed: bool = True  # otherwise the clock counts effort, and a run is repeatable
    elapsed: float = 0.0  # on the virtual clock, while the crew worked
    errand_seconds: list[float] = field(default_factory=list)
    pieces_refuted: int = 0
    divisions: int = 0

    def shift(self, record, recipe, board):
        return SimulatedShift(self, record, recipe, board)

    @property
    def busy(self):
        """The seconds of all workers together."""
        return sum(self.errand_seconds)


class SimulatedShift(Shift):
    def start(self):
        record = Stoppable(self.memory_each)
        record.stop_flag = self.record.stop_flag
        self.idle = [self.board.add_seat() for _ in range(self.crew.size)]
        self.desks = [Desk(self.recipe, record) for _ in self.idle]
        self.under_way = []

    def _set_off(self, seat):
        if (errand := self.board.deal(seat)) is None:
            return False
        crew, started = self.crew, time.thread_time()
        report = self.desks[seat].perform(errand)
        seconds = time.thread_time() - started if crew.is_timed else report.effort / 1e9
        crew.errand_seconds.append(seconds)
        crew.pieces_refuted += report.refuted
        crew.divisions += len(report.parts) > 0
        heapq.heappush(self.under_way, (crew.elapsed + crew.delay + seconds, seat, errand, report))
        return True

    def ask_crew(self, search, question, allowance):
        self.pose(search, question)
        while not self.may_return(question, allowance):
            self.idle = [seat for seat in self.idle if not self._set_off(seat)]
            self.crew.elapsed, seat, errand, report = heapq.heappop(self.under_way)
            self.board.collect(seat, errand, report)
            self.look_ahead()
            self.idle.insert(0, seat)
        return self.take_answer(search, question)

    def close(self):
        self.desks = self.under_way = None
