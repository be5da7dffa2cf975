from corrpower_worker.association.combinations.combined import Combination
from corrpower_worker.association.correlation.pearson import Pearson
from corrpower_worker.association.independence.hhg import Hhg
from corrpower_worker.association.kinds import AssociationTest


class HhgPearson(Combination):
    """HHG and Pearson's test, each at half of alpha."""

    name = "hhg_pearson"

    @property
    def written_parts(self) -> tuple[AssociationTest, ...]:
        return Hhg(), Pearson()
