"""The tests and scenario models that a study may name."""

import inspect
import sys
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import TypeVar, cast

from corrpower_schema.errors import CorrpowerError
from corrpower_schema.spec.fields import canonical, digest
from corrpower_schema.spec.lookup import Catalog
from corrpower_worker.association.combinations.combined import Combined
from corrpower_worker.association.combinations.hhg_pearson import HhgPearson
from corrpower_worker.association.correlation.kendall import Kendall
from corrpower_worker.association.correlation.pearson import Pearson
from corrpower_worker.association.correlation.pearson_permutation import PearsonPermutation
from corrpower_worker.association.correlation.pearson_studentized import PearsonStudentized
from corrpower_worker.association.correlation.percentage_bend import PercentageBend
from corrpower_worker.association.correlation.rankit import Rankit
from corrpower_worker.association.correlation.spearman import Spearman
from corrpower_worker.association.correlation.winsorized import Winsorized
from corrpower_worker.association.independence.dcor import DistanceCorrelation
from corrpower_worker.association.independence.hhg import Hhg
from corrpower_worker.association.independence.hoeffding import Hoeffding
from corrpower_worker.association.independence.hsic import Hsic
from corrpower_worker.association.independence.mi_kde import KernelMutualInformation
from corrpower_worker.association.independence.taustar import TauStar
from corrpower_worker.association.independence.xi import Xi
from corrpower_worker.association.kinds import AssociationTest
from corrpower_worker.scenarios.bivariate import Bivariate
from corrpower_worker.scenarios.free_form import Formulas
from corrpower_worker.scenarios.scenario import Scenario
from corrpower_worker.scenarios.signal_noise import SignalNoise

T = TypeVar("T")
FullCatalog = Catalog[AssociationTest, Scenario]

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
    Xi,
    PercentageBend,
    Rankit,
    PearsonStudentized,
    Combined,
]
_MODELS: list[type[Scenario]] = [SignalNoise, Bivariate, Formulas]


@cache
def catalog() -> FullCatalog:
    """The built-in ones and the installed plug-ins. Entry points ask for it, and pass it on."""
    tests, test_code = _with_plugins(_TESTS, "corrpower.tests", AssociationTest, "name")
    models, model_code = _with_plugins(_MODELS, "corrpower.models", Scenario, "model")
    return Catalog(tests, models, test_code | model_code)


def _with_plugins(
    built_in: list[T], group: str, base: type, key: str
) -> tuple[dict[str, T], dict[type, str]]:
    """Installed packages add theirs through entry points. A spec never carries code."""
    found = {getattr(kind, key): kind for kind in built_in}
    code: dict[type, str] = {}
    for point in sorted(entry_points(group=group), key=lambda point: point.name):
        problem = f"the plug-in {point.value} in {group}"
        try:
            kind = point.load()
        except Exception as error:
            raise CorrpowerError(f"{problem} does not load: {error!r}") from error
        if not (isinstance(kind, type) and issubclass(kind, base)) or inspect.isabstract(kind):
            raise CorrpowerError(f"{problem} must be a complete subclass of {base.__name__}")
        name = getattr(kind, key, None)
        if name in found or name != canonical(name):
            raise CorrpowerError(f"{problem} needs a `{key}` of its own, in lower case")
        found[name], code[kind] = cast(T, kind), _source_digest(point)
    return found, code


def _source_digest(point: EntryPoint) -> str:
    """Of the plug-in's whole package. Its version stands for any compiled part."""
    package = sys.modules[point.module.partition(".")[0]]
    folders = getattr(package, "__path__", ())
    files = [file for folder in folders for file in sorted(Path(folder).rglob("*.py"))]
    sources = [f.read_bytes() for f in files or [Path(package.__file__ or "")] if f.is_file()]
    return digest([point.dist and point.dist.version, *map(bytes.hex, sources)])
