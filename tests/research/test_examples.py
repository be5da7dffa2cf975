"""Every example, by the command in its own header."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.service import cli

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def with_plugin(tmp_path_factory):
    target = tmp_path_factory.mktemp("plugin")
    install = ["pip", "install", "--python", sys.executable, "--target", target]
    subprocess.run([os.environ.get("UV", "uv"), *install, ROOT / "examples/plugin"], check=True)
    return {"PYTHONPATH": str(target)}


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("examples/**/*.yaml")), ids=lambda path: path.stem
)
def test_the_example_runs(path, with_plugin, monkeypatch):
    monkeypatch.chdir(ROOT)
    arguments = shlex.split(re.search(r"^# +corrpower (.*)", path.read_text(), re.MULTILINE)[1])
    assert ROOT / arguments[1] == path
    result = cli(
        *arguments, *(["--replicates", 2] if path.stem == "better-test" else []), **with_plugin
    )
    assert result.returncode == 0, result.stderr
    assert re.search("Power at alpha|Sample size for", result.stdout)


def test_the_plugin_passes_the_conformance_suite(with_plugin, tmp_path):
    command = [sys.executable, "-m", "pytest", "--pyargs", "corrpower.conformance", "-q"]
    result = subprocess.run(
        [*command, "-k", "quadrant or spread or ring"],
        cwd=tmp_path,
        env=os.environ | with_plugin,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout
    assert int(re.search(r"(\d+) passed", result.stdout)[1]) > 100
