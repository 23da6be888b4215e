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
HELP = {
    "variant_name": "Label the rows of the results with this name.",
    "seed": "Draw the random programs from this seed.",
    "device": "This is only recorded, since the work is done on the CPU.",
    "modulus": "The two registers hold numbers modulo this p, which need not be prime.",
    "observe_mod": "An observation reveals a register's remainder when divided by this m.",
    "observe_prob": "Each step is an observation with this probability, and otherwise arithmetic.",
    "op_family": "Arithmetic adds constants (const), the other register (cross), or both (full).",
    "query_family": "This is only recorded. It may be all, marginal or relational.",
    "slot_capacity": "The memory has this many slots, each holding one pair of values.",
    "init_strategy": "Fill the first slots evenly (stride), by chance (random), or only once an "
    "observation has ruled pairs out (lazy).",
    "eval_lengths": "Test programs with these numbers of steps, given between commas.",
    "eval_k": "Score the memory after each of these numbers of steps, given between commas.",
    "eval_query_types": "Ask all four final questions, or any of a, b, sum and diff.",
    "eval_batch_size": "Draw programs in batches of this size, which changes the ones drawn.",
    "eval_examples": "Draw this many programs for each length and question.",
    "output_dir": "Write the result files to this folder.",
    "evict": "A full memory keeps the likeliest pairs (heaviest), samples them (resample), or "
    "takes more slots (grow).",
}


def _flag(name: str) -> Any:
    """The authors spell their flags with underscores; dashes work too."""
    spellings = dict.fromkeys([f"--{name}", f"--{name.replace('_', '-')}"])
    return typer.Option(*spellings, help=HELP[name])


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
    variant_name: Annotated[str, _flag("variant_name")] = "sparse_support",
    seed: Annotated[int, _flag("seed")] = 71,
    device: Annotated[str, _flag("device")] = "auto",
    modulus: Annotated[int, _flag("modulus")] = 11,
    observe_mod: Annotated[int, _flag("observe_mod")] = 4,
    observe_prob: Annotated[float, _flag("observe_prob")] = 0.3,
    op_family: Annotated[str, _flag("op_family")] = "full",
    query_family: Annotated[str, _flag("query_family")] = "all",
    slot_capacity: Annotated[int, _flag("slot_capacity")] = 11,
    init_strategy: Annotated[str, _flag("init_strategy")] = "stride",
    eval_lengths: Annotated[str, _flag("eval_lengths")] = "3,6,9,12",
    eval_k: Annotated[str, _flag("eval_k")] = "0,1,2,3,6,9,12",
    eval_query_types: Annotated[str, _flag("eval_query_types")] = "all",
    eval_batch_size: Annotated[int, _flag("eval_batch_size")] = 512,
    eval_examples: Annotated[int, _flag("eval_examples")] = 512,
    output_dir: Annotated[str, _flag("output_dir")] = DEFAULT_FOLDER,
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

    theirs = [p.name for p in context.command.params if p.name not in ("scheduler", "as_json")]
    flags = {name: context.params[name] for name in theirs if name}
    run_files.reserve(Path(output_dir), flags, named=output_dir != DEFAULT_FOLDER)
    started = time.monotonic()
    with parallel.cluster(scheduler):
        results = runs.sweep(settings)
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
    runs_dir: Annotated[Path, typer.Argument(help="Read the runs from the folders in this one.")],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Write the analysis to this folder.")
    ] = Path("analysis"),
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
    program: Annotated[
        str, typer.Argument(help="Give steps such as 'A=A+3; B%5=2; B=B-A', or a file of them.")
    ],
    modulus: Annotated[int, typer.Option(help=HELP["modulus"])] = 11,
    offset: Annotated[
        int, typer.Option(help="At the start, B is known to be A plus this number.")
    ] = 0,
    slots: Annotated[int, typer.Option(help=HELP["slot_capacity"])] = 4,
    start: Annotated[str, typer.Option(help=HELP["init_strategy"])] = "stride",
    evict: Annotated[str, typer.Option(help=HELP["evict"])] = "heaviest",
    seed: Annotated[int, typer.Option(help="Seed the random start and the resampling.")] = 0,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the steps to this PNG, SVG or PDF file.")
    ] = None,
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
    if plot:
        from memfront.core import folders, style
        from memfront.support.plots.slots import overview

        folders.keep_inputs([plot], [path] if path else [])
        style.save(overview(followed), plot)
    if as_json:
        options.print_json(followed.table().to_dict("records"))
    else:
        print(followed)
