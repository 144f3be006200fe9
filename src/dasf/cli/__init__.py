"""The `dasf` command. Commands import what they need as they run, so that --help is quick."""

import signal
import sys
from io import TextIOWrapper
from typing import Annotated

import typer

from dasf import __version__
from dasf.cli.audit import audit
from dasf.cli.command import Command, command
from dasf.cli.compare import compare
from dasf.cli.decide import decide
from dasf.cli.demo import demo
from dasf.cli.explain import explain
from dasf.cli.export import export
from dasf.cli.fit import fit
from dasf.cli.inspect import inspect
from dasf.cli.predict import predict
from dasf.cli.suggest import suggest

_PER_FILE = "Give each option from --header on once for all files, or once for each file in turn."
EPILOGS = {"fit": _PER_FILE, "compare": _PER_FILE}

# Plain help: drawing it with Rich would treble the time that --help takes.
app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for function in (demo, fit, audit, decide, predict, export, inspect, explain, compare, suggest):
    app.command(cls=Command, epilog=EPILOGS.get(function.__name__))(command(function))


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"dasf {__version__}")
        raise typer.Exit


@app.callback()
def _dasf(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Label a table from one place, given a labelled table from another."""


def main() -> None:
    """Run the command line."""
    # Unwind when told to stop, as on Ctrl-C, so that temporary files are removed.
    for name in ("SIGTERM", "SIGHUP"):
        if (stop := getattr(signal, name, None)) and signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, lambda number, frame: sys.exit(128 + number))
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="dasf", windows_expand_args=False)  # a column may be named [a] or *
