"""Running `seefew` in the test's own process."""

import sys

from typer.testing import CliRunner

from spacy_seefew.cli import app

SEEFEW = [sys.executable, "-m", "spacy_seefew"]


def run(*args, input=None):
    result = CliRunner().invoke(app, list(map(str, args)), input=input, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def set_options(settings, prefix=""):
    return [f"--set={prefix}{key}={value}" for key, value in settings.items()]
