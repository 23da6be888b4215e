"""The flags that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from memfront.core.files import plain

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Profile = Annotated[
    str,
    typer.Option(
        "--profile",
        envvar="MEMFRONT_PROFILE",
        help="Choose the size of the run: smoke, quick, full or paper.",
    ),
]
Scheduler = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Send the work to this Dask scheduler."),
]
DataDir = Annotated[
    Path | None,
    typer.Option(
        "--data-dir",
        metavar="DIR",
        help="Read benchmarks from DIR/<name>/<split>.jsonl instead of the hub.",
    ),
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="NAME=HEADER",
        help="Say which of a file's columns is which, as in question=input. Repeat it for several.",
    ),
]
Models = Annotated[
    list[str] | None,
    typer.Option(
        "--model",
        metavar="NAME",
        help="Use this model from the hub, a folder or a server. Repeat it for several.",
    ),
]
BaseUrl = Annotated[
    str | None,
    typer.Option(
        "--base-url",
        metavar="URL",
        help="Ask a chat server with OpenAI's interface at this address.",
    ),
]
Device = Annotated[
    str, typer.Option("--device", help="Run a local model on auto, cpu, cuda, cuda:N or mps.")
]
Dtype = Annotated[
    str,
    typer.Option(
        "--dtype",
        help="Hold a local model in auto, fp32, bf16, fp16 or, for paper 4 on a CPU, int8.",
    ),
]


def print_json(value: Any) -> None:
    print(json.dumps(plain(value), indent=2))
