"""The `seefew` command. Commands import spaCy when they run, so that --help is quick."""

import signal
import sys

import typer

from ..errors import SeeFewError
from .augment import augment
from .check import check
from .convert import convert
from .distill import distill
from .evaluate import evaluate
from .export import export
from .predict import predict
from .sample import sample
from .suggest import suggest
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
app.command()(predict)
app.command()(suggest)
app.command()(distill)
app.command()(export)
app.command()(augment)
app.command()(check)
app.command()(convert)
app.command()(sample)


def main() -> None:
    # Leaving by an exception lets half-written files be removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="seefew")
    except (SeeFewError, OSError) as error:
        sys.exit(f"Error: {error}")
