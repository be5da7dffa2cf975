"""Writes docs/reproduction.md from the counts in docs/data. With `--run`, renews those first.

With `--precision`, only runs the Karch study at that precision, and judges it.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

import corrpower
from benchmarks.timing import markdown, scratch_database, show

ROOT = Path(__file__).parents[1]
DATA, REFERENCE, PAGE = ROOT / "docs/data", ROOT / "tests/reference", ROOT / "docs/reproduction.md"
REPLICATES = {"karch": 10_000, "tugran": 50_000}
FACTORS = {
    "karch": ["relationship", "strength", "error", "n"],
    "tugran": ["distribution", "rho", "n"],
}

TABLE_2 = {
    "dcor": 0.07,
    "hhg_pearson": 0.11,
    "taustar": 0.21,
    "hhg": 0.34,
    "mi_kde": 0.35,
    "hsic": 0.42,
}
TABLE_3 = {
    ("dcor", "pearson"): (0.93, 0.24, -0.07),
    ("hhg_pearson", "pearson"): (0.93, 0.30, -0.11),
    ("hhg_pearson", "dcor"): (0.53, 0.06, -0.07),
    ("dcor", "kendall"): (0.90, 0.27, -0.04),
    ("dcor", "spearman"): (0.91, 0.30, -0.03),
    ("hhg_pearson", "kendall"): (0.90, 0.33, -0.09),
    ("hhg_pearson", "spearman"): (0.91, 0.35, -0.09),
}


def renew():
    def save(frame, index, values, name):
        wide = frame.pivot_table(values, index, "test", sort=False)
        wide.round().astype(int).to_csv(DATA / f"{name}.csv")

    for name, factors in FACTORS.items():
        results = corrpower.run(name)
        save(results.to_pandas(), [*factors, "kind"], "rejections", f"{name}-rejections")
    positive = results.distributions().eval("positives = positive * count")
    save(positive, factors, "positives", "tugran-positive-coefficients")


def counts(name, what="rejections"):
    table = pd.read_csv(DATA / f"{name}-{what}.csv")
    return table.set_index([column for column in [*FACTORS[name], "kind"] if column in table])


def rates(name, what="rejections"):
    return counts(name, what) / REPLICATES[name]


def karch_comparison():
    """Without the decisions of each replicate, so with unpaired standard errors."""
    with scratch_database(), corrpower.connect() as lab:
        empty = lab.snapshot(lab.submit("karch").id)
    cells = [tuple(empty.level(cell, f) for f in FACTORS["karch"]) for cell in empty.cells]
    rejections = counts("karch").droplevel("kind").loc[cells].to_numpy(float)[:, :, None]
    replicates = np.full_like(rejections, REPLICATES["karch"])
    variances = rejections * (replicates - rejections) / replicates**3
    counted = {
        "totals": empty.totals | {"rejections": rejections, "replicates": replicates},
        "covariance": (variances * np.eye(len(empty.tests)))[:, None],
    }
    return corrpower.Results(empty.model_copy(update=counted)).compare()


def karch_gaps(ours=None):
    """Our rate less the published one, for each of the 3,630."""
    null = pd.read_csv(REFERENCE / "karch-type1.csv").assign(
        relationship="mean_independence", strength="low"
    )
    published = pd.concat([pd.read_csv(REFERENCE / "karch-power.csv"), null]).set_index(
        FACTORS["karch"]
    )
    ours = rates("karch").droplevel("kind") if ours is None else ours
    return ours.loc[published.index] - published


def judge_karch(precision, replicates):
    with scratch_database():
        started = time.process_time()
        table = corrpower.run("karch", precision=precision, replicates=replicates).to_pandas()
        seconds = time.process_time() - started
    gaps = karch_gaps(table.pivot_table("rate", FACTORS["karch"], "test")).abs()
    found = {
        "CPU-seconds": seconds,
        "largest standard error": table.mcse.max(),
        "rates at the ceiling before the precision": int((~table.precise).sum()),
        "mean replicates": table.replicates.mean(),
        "published rates": int(gaps.count().sum()),
        "share of them within 0.03": (gaps <= 0.03).to_numpy().mean(),
        "largest difference": gaps.max().max(),
    }
    rows = [[name, f"{value:,.6g}"] for name, value in found.items()]
    show(f"The Karch study at a precision of {precision:g}", ["", "found"], rows)


def pearson_gaps():
    """Each gap from the exact power, over 4 standard errors + 0.0001."""
    exact = pd.read_csv(REFERENCE / "pearson-exact-power.csv").set_index(["rho", "n"]).power
    ours = rates("tugran").droplevel("kind").loc["normal"].pearson
    return (ours - exact).abs() / (4 * np.sqrt(exact * (1 - exact) / REPLICATES["tugran"]) + 1e-4)


def frame(table, digits=3):
    table = table.reset_index()
    return markdown(list(map(str, table.columns)), table.astype(object).to_numpy().tolist(), digits)


def page():
    gaps, karch = karch_gaps(), rates("karch").xs("power", level="kind")
    agreement = pd.DataFrame(
        {
            "mean difference": gaps.mean(),
            "largest": gaps.abs().max(),
            "share within 0.03": (gaps.abs() <= 0.03).mean(),
        }
    )
    table_2 = [
        [test, f"{loss:.2f}", (karch.pearson - karch[test]).max()] for test, loss in TABLE_2.items()
    ]
    table_3 = [
        [
            f"{a} - {b}",
            *(
                f"{p:.2f} / {o:.3f}"
                for p, o in zip(
                    published, (karch[a] - karch[b]).agg(["max", "mean", "min"]), strict=True
                )
            ),
        ]
        for (a, b), published in TABLE_3.items()
    ]
    size, power = (rates("tugran").xs(kind, level="kind") for kind in ("type_i_error", "power"))
    size, positive = (
        size.droplevel("rho"),
        rates("tugran", "positive-coefficients").query("rho > 0"),
    )
    return TEMPLATE.format(
        count=gaps.size,
        within=(gaps.abs() <= 0.03).to_numpy().mean(),
        largest=gaps.abs().to_numpy().max(),
        agreement=frame(agreement.rename_axis("test")),
        table_2=markdown(["test", "paper", "ours"], table_2),
        table_3=markdown(["difference", "maximum", "mean", "minimum"], table_3),
        advice="\n".join(
            f"> - {line}"
            for line in karch_comparison().advice
            if line.startswith(("For", "Do not"))
        ),
        exact=pearson_gaps().max(),
        normal_size=frame(size.loc["normal"]),
        mean_power=frame(power.groupby("distribution", sort=False).mean()),
        small_t=frame(power.loc["t"].query("n <= 10").groupby("n").mean()),
        lognormal_size=frame(size.loc["lognormal"]),
        positive=frame(positive.groupby("n").mean()),
        lognormal=size.pearson["lognormal", 100],
    )


TEMPLATE = (Path(__file__).parent / "reproduction.md").read_text()

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", action="store_true")
    parser.add_argument("--precision", type=float)
    parser.add_argument("--replicates", type=int, help="a lower ceiling, for a trial")
    asked = parser.parse_args()
    if asked.precision:
        judge_karch(asked.precision, asked.replicates)
    else:
        if asked.run:
            renew()
        PAGE.write_text(page())
