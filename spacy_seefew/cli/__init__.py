"""The `seefew` command. Commands import spaCy when they run, so that --help is quick."""

import signal
import sys

import typer

from ..errors import SeeFewError
from .check import check
from .evaluate import evaluate
from .train import train

app = typer.Typer(
    help="Few-shot named entity recognition for spaCy.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(train)
app.command()(evaluate)
app.command()(check)


@app.callback()
def _before_command() -> None:
    # Leaving by an exception lets half-written files be removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))


def main() -> None:
    try:
        app(prog_name="seefew")
    except (SeeFewError, OSError) as error:
        sys.exit(f"Error: {error}")
