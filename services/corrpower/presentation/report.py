"""A study as one self-contained HTML page."""

import base64
import io
import re
from collections.abc import Sequence
from typing import TypeVar

from matplotlib.figure import Figure
from ruamel.yaml import YAML

from corrpower.aggregator.snapshot import Snapshot
from corrpower.analysis.verdicts import Verdicts
from corrpower.presentation import findings
from corrpower.presentation.canvas import styled, to_bytes
from corrpower.presentation.figures import SAMPLE_SIZE, Figures, Sampler
from corrpower.presentation.methods import methods_section
from corrpower.presentation.pages import render
from corrpower.presentation.pivot import notes, pivot
from corrpower_schema.errors import InputError
from corrpower_schema.spec.declarations import AnyCatalog

T = TypeVar("T")

MAX_ROWS = 50_000
_MAX_SCENARIOS = 96
_MAX_DISTRIBUTION_PANELS = 42


def build_report(
    data: Snapshot, comparison: Verdicts, catalog: AnyCatalog, sampler: Sampler
) -> str:
    if data.totals["replicates"].size > MAX_ROWS:
        raise InputError(
            f"a report holds up to {MAX_ROWS:,} rates; use `table` and `plot` with a filter"
        )
    rows, figures = data.rows(), Figures(data, comparison, sampler)
    sampled, powered = (_spread(s, _MAX_SCENARIOS) for s in (figures.scenarios, figures.dependent))
    coefficients = max(1, sum(test.range is not None for test in data.tests))
    distributed = _spread(figures.scenarios, max(1, _MAX_DISTRIBUTION_PANELS // coefficients))
    with styled():
        images = {
            "trade_off": [figures.trade_off()],
            "samples": [figures.samples(part) for part in figures.families(sampled, 16)],
            "power": [figures.power(part) for part in figures.families(powered, 12)],
            "type_i_error": [figures.type_i_error()],
            "pairwise": [figures.pairwise()],
            "distributions": [figures.distributions(distributed)],
        }
        sources = {name: [_source(f) for f in own if f] for name, own in images.items()}
    undefined_cells = {row["cell"] for row in rows if row["undefined"]}
    undefined = [r for r in rows if r["cell"] in undefined_cells and r["alpha"] == comparison.alpha]
    return render(
        "report.html",
        data=data,
        comparison=comparison,
        findings=findings,
        images=sources,
        sample_size=SAMPLE_SIZE,
        shown={
            "samples": (len(sampled), len(figures.scenarios)),
            "power": (len(powered), len(figures.dependent)),
            "distributions": (len(distributed), len(figures.scenarios)),
        },
        rates=pivot(rows, data.dimensions),
        notes=list(notes(rows)),
        undefined=pivot(undefined, data.dimensions, value=lambda row: row["undefined"])
        if undefined
        else [],
        methods=methods_section(data, catalog),
        spec=_yaml(data.spec),
    )


def _spread(items: Sequence[T], most: int) -> Sequence[T]:
    return (
        items
        if len(items) <= most
        else [items[(2 * i + 1) * len(items) // (2 * most)] for i in range(most)]
    )


def _source(figure: Figure) -> dict[str, object]:
    """As an image, in which no script could run."""
    svg = re.sub(rb"\n +", b"\n", to_bytes(figure, "svg"))
    # Coordinates to a hundredth of a point. Text between the tags is left alone.
    svg = re.sub(
        rb' [dxy]="[^"<>]*"(?=[^<>]*>)', lambda m: re.sub(rb"(\.\d\d)\d+", rb"\1", m[0]), svg
    )
    encoded = base64.b64encode(svg).decode()
    return {
        "src": f"data:image/svg+xml;base64,{encoded}",
        "width": round(110 * figure.get_figwidth()),
    }


def _yaml(spec: object) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.width = 96
    yaml.dump(spec, text := io.StringIO())
    return text.getvalue()
