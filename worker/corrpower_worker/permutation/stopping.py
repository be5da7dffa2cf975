"""When a permutation test can stop, and with which decision.

A test rejects if at most `allowed` of its `total` permutations reach the observed value. Given
that K of them do, and a random order, the count among the first m is hypergeometric. A wrong stop
is likeliest at K = allowed and at K = allowed + 1, so bounds that keep the risk there keep it for
every data set.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import gammaln

from corrpower_worker.arrays import Floats, Ints

_STEP = 16
_NEGLIGIBLE = 1e-60


@lru_cache(maxsize=256)
def looks(total: int) -> tuple[int, ...]:
    """The numbers of permutations after which stopping is checked."""
    counts = [0]
    while counts[-1] < total:
        counts.append(min(total, counts[-1] + _STEP * (1 + counts[-1] // (10 * _STEP))))
    return tuple(counts[1:])


@dataclass(frozen=True)
class Bounds:
    """At each look: reject with a count up to `reject`, retain with one from `retain`."""

    reject: Ints
    retain: Ints


@lru_cache(maxsize=256)
def bounds(total: int, allowed: int, risk: float) -> Bounds:
    done = np.array(looks(total))
    # Curtailing: the permutations that remain cannot change the decision.
    reject, retain = allowed - (total - done), np.full(len(done), allowed + 1)
    if risk > 0 and 0 <= allowed < total:
        retain = np.minimum(retain, _upper_bounds(total, allowed, risk))
        # Few permutations that reach the observed value are many that miss it.
        reject = np.maximum(reject, done - _upper_bounds(total, total - allowed - 1, risk))
    return Bounds(reject, retain)


def _upper_bounds(total: int, marked: int, risk: float) -> Ints:
    """The lowest bounds that the running count of `marked` items among `total` meets with
    a chance of at most `risk`, spent evenly over the looks.

    The count is followed as a binomial walk, where a step is a convolution, and is conditioned on
    ending at `marked`, which makes it hypergeometric.
    """
    schedule = looks(total)
    upper = np.full(len(schedule), marked + 1)
    if marked == 0:
        return upper
    rate = marked / total
    ending = _binomial(np.array([marked]), total, rate)
    alive, lowest, done, spent = np.ones(1), 0, 0, 0.0
    for look, count in enumerate(schedule[:-1]):
        step, skipped = _trim(_binomial(np.arange(count - done + 1), count - done, rate))
        alive, dropped = _trim(np.convolve(alive, step))
        lowest, done = lowest + skipped + dropped, count
        needed = marked - lowest - np.arange(len(alive))
        chance = alive * _binomial(needed, total - done, rate) / ending
        tails = np.append(np.cumsum(chance[::-1])[::-1], 0.0)
        kept = int(np.argmax(spent + tails <= risk * (look + 1) / len(schedule)))
        upper[look] = lowest + kept
        alive, spent = alive[:kept], spent + tails[kept]
    return upper


def _binomial(successes: Ints, trials: int, rate: float) -> Floats:
    k = np.clip(successes, 0, trials)
    ways = gammaln(trials + 1) - gammaln(k + 1) - gammaln(trials - k + 1)
    mass = np.exp(ways + k * math.log(rate) + (trials - k) * math.log1p(-rate))
    return np.where(k == successes, mass, 0.0)


def _trim(mass: Floats) -> tuple[Floats, int]:
    kept = np.flatnonzero(mass > _NEGLIGIBLE)
    return mass[kept[0] : kept[-1] + 1], int(kept[0])


def typical_permutations(total: int, alpha: float, risk: float) -> float:
    """Roughly how many permutations a replicate uses, for estimates of cost."""
    if risk == 0:
        return 0.7 * total
    to_reject = -math.log(risk) / alpha
    return min(0.5 * total, 0.65 * to_reject * math.pow(max(1, total / (5 * to_reject)), 0.45))
