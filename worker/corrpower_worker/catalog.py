"""The tests and scenario models that a study may name."""

from functools import cache

from corrpower_schema.declarations import Catalog
from corrpower_worker.association.base import AssociationTest
from corrpower_worker.association.dcor import DistanceCorrelation
from corrpower_worker.association.hhg import Hhg
from corrpower_worker.association.hhg_pearson import HhgPearson
from corrpower_worker.association.hoeffding import Hoeffding
from corrpower_worker.association.hsic import Hsic
from corrpower_worker.association.kendall import Kendall
from corrpower_worker.association.mi_kde import KernelMutualInformation
from corrpower_worker.association.pearson import Pearson
from corrpower_worker.association.pearson_permutation import PearsonPermutation
from corrpower_worker.association.spearman import Spearman
from corrpower_worker.association.taustar import TauStar
from corrpower_worker.association.winsorized import Winsorized
from corrpower_worker.scenarios.base import Scenario
from corrpower_worker.scenarios.bivariate import Bivariate
from corrpower_worker.scenarios.signal_noise import SignalNoise

_TESTS: list[type[AssociationTest]] = [
    Pearson,
    PearsonPermutation,
    Spearman,
    Kendall,
    Winsorized,
    Hoeffding,
    DistanceCorrelation,
    Hsic,
    Hhg,
    TauStar,
    KernelMutualInformation,
    HhgPearson,
]
_MODELS: list[type[Scenario]] = [SignalNoise, Bivariate]


@cache
def catalog() -> Catalog[AssociationTest, Scenario]:
    return Catalog({t.name: t for t in _TESTS}, {m.model: m for m in _MODELS})
