"""Wrote the files beside it. It runs only in a checkout of release 0.1.0, from its root:

uv run python -c "import runpy; runpy.run_path('THIS_FILE')"
"""

import json
import re
import subprocess
import tempfile
from pathlib import Path

from corrpower.local import _next_ticket, compute
from corrpower.studies import Studies
from corrpower_worker.runner import Runner
from typer.testing import CliRunner

from corrpower.cli import app
from corrpower_schema.settings import Settings
from tests.support.programs import programs
from tests.support.servers import Postgres

HERE = Path(__file__).parent
NORMAL = {"model": "bivariate", "rho": [0, 0.5]}
CURVE = {"model": "signal_noise", "relationship": "inverted_u", "strength": "medium"}
PILOT = {
    "x": {"file": "examples/pilot.csv", "column": "stress"},
    "y": {"file": "examples/pilot.csv", "column": "reaction_ms"},
}
SPECS = {
    "finished": {
        "alpha": [0.05, 0.01],
        "n": [15, 30],
        "tests": ["pearson", {"name": "spearman", "alternative": "greater"}, "dcor"],
        "scenarios": [NORMAL, CURVE],
    },
    "extended": {"replicates": 200, "scenarios": [NORMAL]},
    "cancelled": {"n": [15, 30], "scenarios": [NORMAL]},
    "pilot": {"scenarios": [NORMAL | {"distribution": PILOT}]},
    "mislabelled": {
        "scenarios": [
            {"model": "signal_noise", "relationship": "0.5*x + 3*e", "noise_sd": 1},
            NORMAL | {"outliers": ["none", {"count": 1, "place": "both"}]},
        ]
    },
}


def write(url):
    common = {"seed": 1, "replicates": 400, "permutations": 199, "n": 20}
    common["tests"] = ["pearson", "kendall"]
    with Studies(Settings(database_url=url)) as studies:
        for name, spec in SPECS.items():
            study = studies.submit(common | spec | {"name": name}).id
            if name == "cancelled":  # which leaves whole, partial and empty cells
                runner = Runner(studies.database, 30)
                for _ in range(3):
                    runner.run(_next_ticket(studies, study))
                studies.extend(study, {"replicates": 600})
                for _ in range(3):
                    runner.run(_next_ticket(studies, study))
                runner.stop()
                studies.extend(study, {"n": 40})
                studies.cancel(study)
                continue
            compute(studies, study, 1, lambda _: None)
            if name == "extended":
                studies.extend(study, {"n": 40, "tests": ["hsic"], "replicates": 300})
                compute(studies, study, 1, lambda _: None)


def printed(url):
    def command(*arguments):
        environment = {"CORRPOWER_DATABASE_URL": url}
        return CliRunner().invoke(app, arguments, env=environment, catch_exceptions=False).stdout

    return {
        study["name"]: {
            "status": {key: study[key] for key in ("name", "state", "progress", "chunks")},
            "table": command("table", study["id"]).splitlines(),
            **{
                view: json.loads(command(name, study["id"], "--format", "json", *options))
                for view, name, *options in [
                    ("rows", "table"),
                    ("comparison", "compare"),
                    ("comparison with kendall", "compare", "--baseline", "kendall"),
                    ("comparison at 0.01", "compare", "--alpha", "0.01"),
                    ("distributions", "distributions"),
                ]
                if view != "comparison at 0.01" or study["name"] == "finished"
                if view != "comparison with kendall" or study["name"] == "extended"
            },
        }
        for study in json.loads(command("list", "--json"))["studies"]
    }


with tempfile.TemporaryDirectory() as folder:
    write(url := f"sqlite:///{folder}/studies.sqlite3")
    views = printed(url)
    (HERE / "studies.sqlite3").write_bytes(Path(folder, "studies.sqlite3").read_bytes())

server = Postgres()
try:
    write(url := server.new_database())
    assert printed(url) == views
    options = ["--inserts", "--no-owner", "--no-privileges"]
    dump = subprocess.check_output([programs("servers") / "pg_dump", *options, url], text=True)
finally:
    server.close()
# Without comments and psql's own commands, any driver can load it.
(HERE / "postgresql.sql").write_text(re.sub(r"(?m)^(--.*|\\.*|)\n", "", dump))
for name, view in views.items():
    text = json.dumps(view, indent=1)
    innermost = r"\{[^{}]*\}|\[[^\[\]{}\"]*\]"
    (HERE / f"{name}.json").write_text(
        re.sub(innermost, lambda m: re.sub(r"\n *", " ", m[0]), text) + "\n"
    )
