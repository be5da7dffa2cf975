"""What a package needs in order to add a test or a scenario model. See docs/plugins.md."""

from corrpower_worker.association.plain import PlainPermutationTest, PlainTest
from corrpower_worker.data.randomness import Randomness
from corrpower_worker.scenarios.scenario import Scenario

__all__ = ["PlainPermutationTest", "PlainTest", "Randomness", "Scenario"]
