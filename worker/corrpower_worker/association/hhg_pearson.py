from corrpower_worker.association.base import AssociationTest
from corrpower_worker.association.combined import Combination
from corrpower_worker.association.hhg import Hhg
from corrpower_worker.association.pearson import Pearson


class HhgPearson(Combination):
    """HHG and Pearson's test, each at half of alpha."""

    name = "hhg_pearson"

    @property
    def written_parts(self) -> tuple[AssociationTest, ...]:
        return Hhg(), Pearson()
