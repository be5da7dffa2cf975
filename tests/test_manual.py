"""The manual's commands, Python and specs, run page by page in a scratch folder."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from ruamel.yaml import YAML

import corrpower
from tests.support.commands import printed
from tests.support.service import Service

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"(?ms)^ *```(sh|python|yaml)\n(.*?)^ *```")
PAGES = {
    page.relative_to(ROOT).as_posix(): blocks
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    if (blocks := BLOCK.findall(page.read_text()))
}

# Any other command that this file cannot run fails.
NEEDS_ANOTHER_MACHINE = re.compile(r"(?m)^ *ssh ")  # the whole block is left out
LEFT_OUT = re.compile(r"docker |git |uv run (pytest$|corrpower serve$|python -m benchmarks\.)")

FEW = 4
"""Replicates for `run`, which would otherwise take up to ten minutes."""
REST_OF_A_SPEC = {"n": 20, "tests": "pearson", "scenarios": {"model": "bivariate", "rho": 0.3}}


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    """The environment that `uv run --with ./examples/plugin` would give."""
    target = tmp_path_factory.mktemp("plugin")
    install = ["pip", "install", "--python", sys.executable, "--target", target]
    subprocess.run([os.environ.get("UV", "uv"), *install, ROOT / "examples/plugin"], check=True)
    return {"PYTHONPATH": str(target)}


@pytest.fixture
def service(tmp_path):
    with Service(tmp_path) as service:
        service.start("scheduler")
        service.start_worker()
        service.await_api()
        yield service


class Reader:
    """Does what a page says, block by block."""

    def __init__(self, fixture):
        self.fixture, self.names = fixture, {}

    def python(self, block):
        exec(block, self.names)

    def yaml(self, block):
        """A part of a spec gets the keys that it lacks. A whole one is the page's study.yaml."""
        if block.startswith("- "):
            block = "scenarios:\n" + block
        keys = YAML(typ="safe").load(block).keys()
        if "services" in keys:  # for Docker Compose
            return
        missing = [f"{k}: {json.dumps(v)}\n" for k, v in REST_OF_A_SPEC.items() if k not in keys]
        path = Path("examples/part.yaml" if missing else "study.yaml")
        path.write_text(block + "".join(missing))
        assert "at alpha" in printed("run", path, "--replicates", FEW)

    def sh(self, block):
        if NEEDS_ANOTHER_MACHINE.search(block):
            return
        for line in block.replace("\\\n", " ").splitlines():
            line = re.sub(r"(corrpower run \S+)", rf"\1 --replicates {FEW}", line)
            words = shlex.split(line, comments=True)
            if words and not LEFT_OUT.match(" ".join(words)):
                self.command([self.stand_in(word, words) for word in words])

    def stand_in(self, word, words):
        if word == "ID":
            return corrpower.run("quickstart", replicates=50, progress=False).id
        return "quickstart" if word == "karch" and "submit" in words else word

    def command(self, words):
        match words:
            case ["uv", "run", "--with", "./examples/plugin", *rest]:
                environment = os.environ | self.fixture("plugin")
                done = subprocess.run(
                    [sys.executable, "-m", *rest], env=environment, capture_output=True, text=True
                )
                assert done.returncode == 0, done.stdout + done.stderr
                assert re.search(r"Power at alpha|\b\d{3,} passed", done.stdout)
            case ["uv", "run", *rest]:
                self.command(rest)
            case ["export", *settings]:
                for name in (setting.partition("=")[0] for setting in settings):
                    value = self.fixture("service").environment[name]
                    self.fixture("monkeypatch").setenv(name, value)
            case ["corrpower", *arguments, ">", file]:
                assert Path(file).write_text(printed(*arguments))
            case ["corrpower", *arguments]:
                before = set(Path().iterdir())
                assert printed(*arguments) or set(Path().iterdir()) - before
            case _:
                pytest.fail(f"no rule for running or leaving out: {shlex.join(words)}")


@pytest.mark.parametrize("page", PAGES)
def test_the_page_works(page, request, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "reader/examples")
    monkeypatch.chdir(tmp_path / "reader")
    reader = Reader(request.getfixturevalue)
    for language, block in PAGES[page]:
        getattr(reader, language)(textwrap.dedent(block))


def test_every_example_is_run_by_the_command_in_its_header():
    commands = "".join(text for blocks in PAGES.values() for kind, text in blocks if kind == "sh")
    for path in ROOT.glob("examples/**/*.yaml"):
        command = re.search(r"(?m)^# +(corrpower .*)", path.read_text())[1]
        assert path.relative_to(ROOT).as_posix() in command
        assert command in commands
