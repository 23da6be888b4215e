"""`memfront support`: the authors' run and analysis, and a trace of your own program."""

import time
from pathlib import Path
from typing import Annotated, Any

import typer

from memfront.cli import options
from memfront.core.errors import InputError, unknown

app = typer.Typer()

QUERY_FAMILIES = ("all", "marginal", "relational")
DEFAULT_FOLDER = "experiments/sparse_support_memory_executor/runs/sparse_support"


def _flag(name: str, help: str) -> Any:
    """The authors spell their flags with underscores; dashes work too."""
    return typer.Option(*dict.fromkeys([f"--{name}", f"--{name.replace('_', '-')}"]), help=help)


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _numbers(text: str, flag: str) -> tuple[int, ...]:
    try:
        return tuple(map(int, _items(text)))
    except ValueError:
        raise InputError(f"{flag} takes whole numbers between commas, not {text!r}") from None


def _queries(text: str) -> tuple[str, ...]:
    from memfront.support.settings import QUERIES

    names = {"sum": QUERIES[2], "diff": QUERIES[3]} | {str(i): q for i, q in enumerate(QUERIES)}
    if text.strip() == "all":
        return QUERIES
    return tuple(names.get(item.lower(), item.upper()) for item in _items(text))


@app.command()
def run(
    context: typer.Context,
    variant_name: Annotated[str, _flag("variant_name", "A label for the rows.")] = "sparse_support",
    seed: Annotated[int, _flag("seed", "Chooses the programs.")] = 71,
    device: Annotated[str, _flag("device", "Only recorded: this runs on the CPU.")] = "auto",
    modulus: Annotated[int, _flag("modulus", "p, which need not be prime.")] = 11,
    observe_mod: Annotated[int, _flag("observe_mod", "m, in A % m = r.")] = 4,
    observe_prob: Annotated[float, _flag("observe_prob", "The share of observations.")] = 0.3,
    op_family: Annotated[str, _flag("op_family", "full, const or cross.")] = "full",
    query_family: Annotated[
        str, _flag("query_family", "Only recorded: all, marginal or relational.")
    ] = "all",
    slot_capacity: Annotated[int, _flag("slot_capacity", "S.")] = 11,
    init_strategy: Annotated[str, _flag("init_strategy", "stride, random or lazy.")] = "stride",
    eval_lengths: Annotated[str, _flag("eval_lengths", "Program lengths L.")] = "3,6,9,12",
    eval_k: Annotated[str, _flag("eval_k", "Budgets K.")] = "0,1,2,3,6,9,12",
    eval_query_types: Annotated[str, _flag("eval_query_types", "all, or a,b,sum,diff.")] = "all",
    eval_batch_size: Annotated[int, _flag("eval_batch_size", "Changes the programs drawn.")] = 512,
    eval_examples: Annotated[int, _flag("eval_examples", "For each length and query type.")] = 512,
    output_dir: Annotated[str, _flag("output_dir", "Where the files go.")] = DEFAULT_FOLDER,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Evaluate one slot capacity, with the authors' flags, and write their files."""
    from memfront.support.settings import Settings

    if query_family not in QUERY_FAMILIES:
        raise unknown("query family", query_family, QUERY_FAMILIES)
    settings = Settings(
        modulus=modulus,
        observe_mod=observe_mod,
        observe_prob=observe_prob,
        capacities=(slot_capacity,),
        lengths=_numbers(eval_lengths, "--eval_lengths"),
        budgets=_numbers(eval_k, "--eval_k"),
        examples=eval_examples,
        batch_size=eval_batch_size,
        seed=seed,
        op_family=op_family,
        queries=_queries(eval_query_types),
        init_strategy=init_strategy,
    )
    from memfront.core import parallel
    from memfront.support import run_files, runs, tables

    started = time.monotonic()
    with parallel.cluster(scheduler):
        results = runs.sweep(settings)
    theirs = [p.name for p in context.command.params if p.name not in ("scheduler", "as_json")]
    flags = {name: context.params[name] for name in theirs if name}
    run_files.write_run(Path(output_dir), results, flags, time.monotonic() - started)

    rows = tables.over_queries(results)
    rows = tables.first_finished(rows, []) if (rows.k >= rows.length).any() else rows
    shares = ["query_mass", "belief_mass", "empty_rate", "recall", "total_variation", "exact_rate"]
    if as_json:
        options.print_json(tables.with_intervals(rows, ["length", "k"], shares).to_dict("records"))
    else:
        print(rows[["length", "k", *shares]].to_string(index=False, float_format="{:.1%}".format))
        print(f"Wrote {output_dir}")


@app.command()
def analyze(
    runs_dir: Annotated[Path, typer.Argument(help="A folder with one folder for each run.")],
    out: Annotated[Path, typer.Option(metavar="DIR")] = Path("analysis"),
    as_json: options.Json = False,
) -> None:
    """Gather runs into the authors' analysis tables, summary and figures."""
    from memfront.support import analysis

    rows = analysis.analyze(runs_dir, out)
    if as_json:
        options.print_json(rows.to_dict("records"))
    else:
        print(f"Wrote {out / 'summary.md'}, three tables and the figures")


@app.command()
def trace(
    program: Annotated[str, typer.Argument(help="'A=A+3; B%5=2; B=B-A', or a file of steps.")],
    modulus: Annotated[int, typer.Option(help="p.")] = 11,
    offset: Annotated[int, typer.Option(help="d, in the starting line B = A + d.")] = 0,
    slots: Annotated[int, typer.Option(help="S.")] = 4,
    start: Annotated[str, typer.Option(help="stride, random or lazy.")] = "stride",
    evict: Annotated[str, typer.Option(help="heaviest, resample or grow.")] = "heaviest",
    seed: Annotated[int, typer.Option(help="For a random start, and for resampling.")] = 0,
    as_json: options.Json = False,
) -> None:
    """Follow a program of your own through the slots, step by step."""
    from memfront import support
    from memfront.core.readers import read_text

    path = None if "=" in program else program
    parsed = support.parse(read_text(path, 2**20) if path else program, modulus, offset, path)
    if not parsed.steps:
        raise InputError("the program has no steps", path)
    followed = support.trace(parsed, support.Memory(slots, start, evict, seed=seed))
    if as_json:
        options.print_json(followed.table().to_dict("records"))
    else:
        print(followed)
