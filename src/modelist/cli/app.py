"""The list of commands."""

from typing import Annotated

import typer

from modelist import __version__
from modelist.cli import study
from modelist.cli.compare import compare
from modelist.cli.demo import demo
from modelist.cli.export import export
from modelist.cli.fit import fit
from modelist.cli.optimize import optimize, suggest
from modelist.cli.options import StrictCommand
from modelist.cli.output import say
from modelist.cli.predict import predict
from modelist.cli.summary import summary
from modelist.cli.update import update

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (demo, fit, predict, summary, update, compare, optimize, suggest, export):
    app.command(cls=StrictCommand)(command)
app.add_typer(study.app, name="study")


def _show_version(asked: bool) -> None:
    if asked:
        say(f"modelist {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Prediction from small tables when no model is known to be true.

    Start with `modelist demo`. Every command has a --help of its own.
    """
