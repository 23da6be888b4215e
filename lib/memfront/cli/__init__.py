"""The command line. Each command imports its library only when it runs."""

import importlib
import io
import logging
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Annotated, Any, TextIO

import typer

from memfront import __version__
from memfront.core.errors import InputError, RunError, printable

__all__ = ["main"]

COMMANDS = ("reproduce", "lab", "cache")
PAPERS = {
    "support": "Paper 1: the sparse support executor.",
    "parity": "Paper 2: the sparse-parity energy benchmark.",
    "memory": "Paper 3: persistent controller memories.",
    "guard": "Paper 4: prompt memories, the guard and Best-of-N.",
}


def _show_version(asked: bool) -> None:
    if asked:
        print(f"memfront {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """A reproducible companion to four papers on what memory buys and what it costs."""


def _application() -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in COMMANDS:
        app.add_typer(importlib.import_module(f"memfront.cli.{name}").app)
    for name, summary in PAPERS.items():
        paper = importlib.import_module(f"memfront.cli.{name}").app
        app.add_typer(paper, name=name, help=summary, no_args_is_help=True)
    return app


class _Screen:
    """A stream through which no text can steer the terminal."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        return self._stream.write(printable(text))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return 0, 2 for bad input, 130 for Ctrl-C, or 1 for another failure."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # not every terminal can show every character
        sys.stdout.reconfigure(errors="backslashreplace")
    usual, logging.lastResort = logging.lastResort, logging.StreamHandler(_Screen(sys.stderr))
    logging.lastResort.setLevel(logging.WARNING)
    try:
        with redirect_stdout(_Screen(sys.stdout)):
            _application()(arguments, prog_name="memfront")
    except SystemExit as stop:
        if stop.code == 130:
            return _fail("interrupted; finished work is kept, so run it again to resume", 130)
        return int(stop.code or 0)
    except InputError as error:
        return _fail(str(error), 2)
    except RunError as error:
        return _fail(str(error), 1)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except MemoryError:
        return _fail("out of memory", 1)
    finally:
        logging.lastResort = usual
    return 0


def _fail(message: str, status: int) -> int:
    print(f"memfront: {printable(message)}", file=sys.stderr)
    return status
