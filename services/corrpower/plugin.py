"""What a package needs in order to add a test or a scenario model. See docs/plugins.md."""

from corrpower_worker.association.plain import PlainPermutationTest
from corrpower_worker.scenarios.base import Scenario
from corrpower_worker.scenarios.randomness import Randomness

__all__ = ["PlainPermutationTest", "Randomness", "Scenario"]
