import numpy as np
import pytest

from corrpower_worker.catalog import catalog
from corrpower_worker.scenarios.scenario import Scenario

pytestmark = pytest.mark.parametrize("model", catalog().models)


def _example(model: str, **options: object) -> Scenario:
    return catalog().scenario({"model": model, **catalog().models[model].example, **options})


def test_a_replicate_depends_on_its_seed_and_number_alone(model: str) -> None:
    scenario = _example(model)
    whole = np.array(scenario.replicates(1, 100, 0, 1000))
    assert np.isfinite(whole).all()
    assert np.array_equal(whole[:, 300:700], scenario.replicates(1, 100, 300, 700))
    assert not np.array_equal(whole, scenario.replicates(2, 100, 0, 1000))


def test_it_is_stored_and_read_back_unchanged(model: str) -> None:
    assert catalog().scenario(_example(model).entry()) == _example(model)


@pytest.mark.parametrize("options", [{}, {"likert": 4}, {"dependence": "removed"}])
def test_the_data_are_what_it_says_of_them(model: str, options: dict[str, object]) -> None:
    scenario = _example(model, **options)
    x, y = (values.ravel() for values in scenario.replicates(1, 500, 0, 1000))
    population = scenario.population()
    if population.r is not None:
        assert np.corrcoef(x, y)[0, 1] == pytest.approx(population.r, abs=0.01)
    if population.independent:
        marks = [[v > cut for cut in np.quantile(v, [0.2, 0.5, 0.8])] for v in (x, y)]
        assert np.abs(np.cov(np.vstack(marks))[:3, 3:]).max() < 0.002
