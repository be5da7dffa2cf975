"""A study as one self-contained HTML page."""

import base64
import gc
import re
from collections.abc import Sequence
from dataclasses import replace
from operator import itemgetter

from matplotlib.figure import Figure

from corrpower.aggregator.snapshot import Snapshot
from corrpower.analysis.naming import ranking
from corrpower.analysis.verdicts import Verdicts
from corrpower.presentation import findings
from corrpower.presentation.canvas import PHONE, styled, to_bytes
from corrpower.presentation.figures import FIGURES
from corrpower.presentation.figures.scene import SAMPLE_SIZE, Sampler, Scene
from corrpower.presentation.footnotes import WRONG_SIGNS, notes
from corrpower.presentation.methods import methods_section
from corrpower.presentation.pages import render
from corrpower.presentation.pivot import pivot, rate_tables
from corrpower_schema.spec.document import write_document
from corrpower_schema.spec.lookup import AnyCatalog

_MAX_SCENARIOS = 96
_MAX_DISTRIBUTION_PANELS = 42


def build_report(
    data: Snapshot, comparisons: Sequence[Verdicts], catalog: AnyCatalog, sampler: Sampler
) -> str:
    """There is a comparison for each alpha, and the figures are of the first."""
    comparison, rows = comparisons[0], data.rows()
    whole = Scene.of(data, comparison, sampler)
    ranks = ranking(cell.number for cell in whole.grid.cells_as_read)
    best = sorted(comparison.best, key=lambda found: ranks[found.cell])
    comparison = comparison.model_copy(update={"best": best})
    curves = whole.along()
    dependent, covered = curves.with_power(), curves.varied(_MAX_SCENARIOS)
    sampled, powered = whole.varied(_MAX_SCENARIOS), dependent.varied(_MAX_SCENARIOS)
    coefficients = max(1, sum(test.range is not None for test in data.tests))
    distributed = whole.varied(max(1, _MAX_DISTRIBUTION_PANELS // coefficients))
    scenes = {
        "scenarios": sampled.families(16),
        "power": powered.families(12),
        "coverage": covered.families(12),
        "width": covered.families(12),
        "distributions": distributed.families(max(1, 24 // max(coefficients, 5))),
    }
    with styled():
        images = {
            name: [image for scene in scenes.get(name, [whole]) if (image := _image(name, scene))]
            for name in FIGURES
        }
    gc.collect()  # the figures are cycles, and may hold more memory than the page will take
    undefined_cells = {row["cell"] for row in rows if row["undefined"]}
    undefined = [r for r in rows if r["cell"] in undefined_cells and r["alpha"] == comparison.alpha]
    return render(
        "report.html",
        data=data,
        comparison=comparison,
        findings=findings,
        others=comparisons[1:],
        images=images,
        sample_size=SAMPLE_SIZE,
        across="sample size, on a logarithmic axis" if curves.x == "n" else curves.x,
        shown={
            **dict.fromkeys(("coverage", "width"), (len(covered.series), len(curves.series))),
            "scenarios": (len(sampled.series), len(whole.series)),
            "power": (len(powered.series), len(dependent.series)),
            "distributions": (len(distributed.series), len(whole.series)),
        },
        rates=rate_tables(rows, data.dimensions),
        marked=WRONG_SIGNS if whole.marked.any() else "",
        notes=list(notes(rows)),
        undefined=pivot(undefined, data.dimensions, itemgetter("undefined")),
        methods=methods_section(data, catalog),
        spec=write_document(data.spec),
    )


def _image(name: str, scene: Scene) -> dict[str, object] | None:
    """Drawn again for a phone, where a shrunken page's text could not be read."""
    wide, narrow = FIGURES[name](scene), FIGURES[name](replace(scene, width=PHONE))
    if not (wide and narrow):
        return None
    width = round(128 * wide.get_figwidth())
    return {"wide": image_source(wide), "narrow": image_source(narrow), "width": width}


def image_source(figure: Figure) -> str:
    """As an image, in which no script could run."""
    svg = re.sub(rb"\n +", b"\n", to_bytes(figure, "svg"))
    # Coordinates to a hundredth of a point. Text between the tags is left alone.
    svg = re.sub(
        rb' [dxy]="[^"<>]*"(?=[^<>]*>)', lambda m: re.sub(rb"(\.\d\d)\d+", rb"\1", m[0]), svg
    )
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
