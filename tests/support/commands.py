"""The command line in this process, which saves the second that a new one takes to start."""

from typer.testing import CliRunner

from corrpower.cli import app


def printed(*arguments):
    """What a command that must succeed writes to standard output."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout
