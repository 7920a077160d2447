"""Finds out by trial whether sharing small jobs among threads pays just now. Results are the same either way.

It does not pay while other programs keep the cores busy, or while the cores are so far apart that passing the weights
between their caches costs more than the arithmetic. Both can change from one second to the next.
"""

import time
from collections.abc import Callable

# Work is counted in multiplications. A trial is about five milliseconds of it.
TRIAL_WORK, SETTLED_WORK = 5e8, 3e10
_WARMING, _BEFORE, _ALONE, _AFTER, _SETTLED = range(5)
_MARGIN = 1.05


class Governor:
    """Times a stretch of work alone between two shared ones, and keeps to one thread for a while if that beat both.

    It must do so twice in a row, since the clock also sees whatever else the program does between the jobs.
    Threads may race through it: the worst that can happen is a poor choice.
    """

    def __init__(self, clock: Callable[[], float] = time.perf_counter) -> None:
        self.clock, self.phase, self.sharing, self.left = clock, _WARMING, True, TRIAL_WORK
        self.began, self.pace, self.wins = clock(), [0.0] * 5, 0

    def shares(self, work: float) -> bool:
        """Whether a job of this size should use the threads."""
        if work > TRIAL_WORK:
            return True
        if self.left < 0:
            self._next_phase()
        self.left -= work
        return self.sharing

    def _next_phase(self) -> None:
        now, pace, ended = self.clock(), self.pace, self.phase
        pace[ended] = (now - self.began) / (TRIAL_WORK - min(self.left, 0))
        phase = (ended + 1) % len(pace)
        if phase == _SETTLED:
            self.wins = self.wins + 1 if pace[_ALONE] * _MARGIN < min(pace[_BEFORE], pace[_AFTER]) else 0
            phase = _BEFORE if self.wins == 1 else _SETTLED
        self.phase, self.sharing = phase, not self.wins if phase == _SETTLED else phase != _ALONE
        self.began, self.left = now, SETTLED_WORK if phase == _SETTLED else TRIAL_WORK
