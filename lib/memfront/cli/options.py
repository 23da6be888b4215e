"""The flags that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from memfront.core.files import plain

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Profile = Annotated[
    str,
    typer.Option("--profile", envvar="MEMFRONT_PROFILE", help="smoke, quick, full or paper."),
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
Models = Annotated[
    list[str] | None,
    typer.Option("--model", help="A hub name, a folder or a server's model. Repeatable."),
]
BaseUrl = Annotated[
    str | None, typer.Option("--base-url", metavar="URL", help="An OpenAI-compatible server.")
]
Device = Annotated[str, typer.Option("--device", help="auto, cpu, cuda, cuda:N or mps.")]
Dtype = Annotated[str, typer.Option("--dtype", help="auto, fp32, bf16 or fp16.")]


def print_json(value: Any) -> None:
    print(json.dumps(plain(value), indent=2))
