"""Which counts a seed gives. Work from two engine versions is never summed."""

from functools import cache

from corrpower_schema.errors import CorrpowerError
from corrpower_schema.spec.fields import digest
from corrpower_worker.catalog import catalog

ENGINE_VERSION = 2
"""Rises whenever a spec would give other counts or truths; the golden test watches the counts."""

_FINGERPRINT = "b50294a732e79e43"
_PROBES = [
    {"model": "signal_noise", "relationship": "missed_moderator", "noise_sd": 1, "error": "skewed"},
    {"model": "signal_noise", "relationship": "cyclic", "noise_sd": 1, "error": "heavy_tailed"},
    {"model": "bivariate", "distribution": "t", "rho": 0.5},
]


def stream_fingerprint() -> str:
    data = [catalog().scenario(probe).replicates(1, 2048, 0, 1) for probe in _PROBES]
    return digest([f"{x.sum():.6f} {y.sum():.6f}" for x, y in data])


@cache
def check_streams() -> None:
    """numpy does not promise that its generators give the same numbers in every release."""
    if stream_fingerprint() != _FINGERPRINT:
        raise CorrpowerError(
            f"this numpy draws other random numbers than engine version {ENGINE_VERSION} was made "
            "with, so its counts could not be reproduced; install the version in uv.lock"
        )
