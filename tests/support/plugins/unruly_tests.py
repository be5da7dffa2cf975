"""Tests that wait, hoard or crash, for trying the service. All give Pearson's counts."""

import os
import signal
import time
from typing import Literal

from corrpower_worker.association.correlation.pearson import Pearson


class Slow(Pearson):
    """Waits instead of computing."""

    name = "slow"
    wait: float = 0.001
    """Seconds a replicate."""

    def evidence(self, batch, known):
        time.sleep(self.wait * batch.size)
        return super().evidence(batch, known)

    def seconds(self, n, level):
        return self.wait


class Greedy(Pearson):
    """Takes far more time or memory than it declares."""

    name = "greedy"
    megabytes: int = 0

    def evidence(self, batch, known):
        held = b"x" * (self.megabytes * 10**6)
        warming_up = batch.source.scenario == "warm-up"
        until = time.monotonic() + (0 if warming_up else 120)
        while time.monotonic() < until:
            pass
        del held
        return super().evidence(batch, known)


class Crash(Pearson):
    """Fails at n = 13."""

    name = "crash"
    how: Literal["raise", "die"] = "raise"

    def evidence(self, batch, known):
        if batch.n == 13 and not os.environ.get("CRASH_IS_MENDED"):
            if self.how == "die":
                os.kill(os.getpid(), signal.SIGKILL)
            raise ZeroDivisionError("thirteen")
        return super().evidence(batch, known)
