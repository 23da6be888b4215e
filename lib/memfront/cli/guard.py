"""`memfront guard`: render prompts, run a study, solve puzzles, and score samples again."""

import shlex
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memfront.cli import options
from memfront.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from memfront.guard.problem import Problem

app = typer.Typer()

AllowCode = Annotated[
    bool,
    typer.Option("--allow-code", help="Run generated code, with limits on time and memory."),
]
Limit = Annotated[int | None, typer.Option(min=1, help="Only the first problems of each source.")]
Seed = Annotated[int, typer.Option(help="Of the samples and of generated tasks.")]
SOURCE = "A file of problems, a benchmark (or 'all' six), or a generated task."


def _problems(
    source: str, limit: int | None, real: int, data_dir: Path | None, seed: int, keys: bool
) -> tuple[str, "list[Problem]"]:
    """A source's name and problems. A file is read whole by default, and a task in part."""
    if Path(source).exists() and not Path(source).is_dir() or Path(source).suffix:
        from memfront.guard.tasks.reading import read_problems

        return Path(source).stem, read_problems(source, keys)[:limit]
    from memfront.guard.studies.plans import load_task
    from memfront.guard.tasks.standins import STANDINS

    task = source.lower().replace("-", "_")
    return task, load_task(
        task, limit or (min(real, 20) if task in STANDINS else real), data_dir, seed
    )


def _say(text: str) -> None:
    """Print users' and models' text without its control codes."""
    shown = "".join(c if c.isprintable() or c.isspace() else ascii(c)[1:-1] for c in text)
    print(shown, flush=True)


def _conclude(scores: "pd.DataFrame", out: Path | None, as_json: bool) -> None:
    from memfront.guard.analysis import summary

    tables = summary.summarise(scores)
    if out:
        summary.write(out, scores, tables)
    if as_json:
        options.print_json({name: table.to_dict("records") for name, table in tables.items()})
    else:
        _say(summary.as_text(tables))


@app.command()
def render(
    source: Annotated[str, typer.Argument(metavar="FILE", help="Problems, or a task's name.")],
    strategy: Annotated[str, typer.Option(help="One, several with commas, or 'all'.")] = "M3G",
    limit: Limit = None,
    data_dir: options.DataDir = None,
    as_json: options.Json = False,
) -> None:
    """Print the prompt of each problem under a strategy."""
    from memfront.guard.prompts.retrieval import bm25
    from memfront.guard.strategies import GuardedMemory, strategy_names

    memories = [GuardedMemory(name, bm25) for name in strategy_names(strategy)]
    prompts = [
        {"id": problem.id, "strategy": memory.strategy, "prompt": memory.render(problem)}
        for problem in _problems(source, limit, 1, data_dir, 0, keys=False)[1]
        for memory in memories
    ]
    if as_json:
        options.print_json(prompts)
    else:
        _say("\n\n".join("== {id}, {strategy} ==\n{prompt}".format(**each) for each in prompts))


@app.command()
def run(
    sources: Annotated[list[str], typer.Argument(metavar="FILE_OR_TASK...", help=SOURCE)],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="For samples, tables and figures.")
    ] = Path("runs/guard"),
    models: options.Models = None,
    base_url: options.BaseUrl = None,
    strategies: Annotated[str, typer.Option(help="Names with commas between, or 'all'.")] = "all",
    samples: Annotated[int, typer.Option(min=1, help="Of each prompt; 4 is the paper's N.")] = 1,
    limit: Limit = None,
    temperature: Annotated[float, typer.Option(help="0 is greedy.")] = 0.6,
    max_tokens: Annotated[
        int | None, typer.Option(min=1, help="Of a reply. The profile sets the default.")
    ] = None,
    thinking: Annotated[bool, typer.Option(help="Let a reasoning model think first.")] = False,
    seed: Seed = 0,
    allow_code: AllowCode = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the plan and stop.")] = False,
    concurrency: Annotated[
        int, typer.Option(min=1, max=256, help="Requests to a server at once.")
    ] = 4,
    timeout: Annotated[float, typer.Option(help="Seconds to wait for a server.")] = 300,
    retries: Annotated[int, typer.Option(min=0, help="Of a request that failed.")] = 3,
    profile: options.Profile = "quick",
    data_dir: options.DataDir = None,
    device: options.Device = "auto",
    dtype: options.Dtype = "auto",
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Try strategies on problems, and recommend one. Run it again to resume or to extend."""
    from memfront.core import files, parallel, recordings
    from memfront.core.profiles import Profile
    from memfront.guard.backends.sampling import Sampling
    from memfront.guard.marking import sandbox
    from memfront.guard.problem import data_hash
    from memfront.guard.studies import plans, scoring
    from memfront.guard.studies.study import Study

    chosen = Profile(profile, tuple(models or ()), base_url, device, dtype)
    plan = plans.PLANS[profile]
    reply_tokens = max_tokens or plan.max_tokens + plans.THINKING_TOKENS * thinking
    sampling = Sampling(temperature, reply_tokens, thinking, seed)
    studies = []
    for source in plans.TASKS if sources == ["all"] else sources:
        task, problems = _problems(source, limit, plan.real, data_dir, seed, keys=True)
        studies.append(Study(problems, strategies, samples, sampling, task))
    if len({study.task for study in studies}) < len(studies):
        raise InputError("two sources have the same name; rename one")
    if base_url and scheduler:
        raise InputError("--scheduler spreads a local model's work; a server takes --concurrency")

    names = list(dict.fromkeys(models or plan.models))
    calls = len(names) * sum(len(study.requests) for study in studies)
    announced = [*map(repr, studies), f"{calls} calls in all, to {', '.join(names)}"]
    if dry_run and as_json:
        coinciding = {study.task: study.coinciding for study in studies}
        return options.print_json({"calls": calls, "models": names, "coinciding": coinciding})
    tell: Any = (lambda text: print(text, file=sys.stderr)) if as_json else _say
    tell("\n".join(announced))
    if dry_run:
        return None
    if any(problem.tests for study in studies for problem in study.problems):
        sandbox.require(allow_code)

    limits = {"timeout": timeout, "retries": retries, "concurrency": concurrency}
    backends = plans.backends(chosen, stream=True, **limits)
    path, drawn = out / scoring.SAMPLES_FILE, []
    with parallel.cluster(scheduler):
        for backend in backends:
            for study in studies:
                drawn += study.run(backend, path, tell)
    manifest = recordings.manifest(
        shlex.join(["memfront", "guard", "run", *sources]),
        models={backend.name: backend.identity() for backend in backends},
        data_hashes={study.task: data_hash(study.problems) for study in studies},
        strategies=studies[0].strategies,
        samples=samples,
        sampling=asdict(sampling),
    )
    files.write_json(out / "manifest.json", manifest)
    tell("")
    return _conclude(scoring.score(drawn, allow_code), out, as_json)


@app.command()
def solve(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="Rows with id and puzzle, or one puzzle as text.")
    ],
    as_json: options.Json = False,
) -> None:
    """Solve logic-grid puzzles from their text, and prove each solution unique."""
    from memfront.guard.logic import solver
    from memfront.guard.tasks.reading import read_puzzles

    solved = [(name, solver.solve(text)) for name, text in read_puzzles(file)]
    if as_json:
        return options.print_json([{"id": name, **asdict(found)} for name, found in solved])
    for name, found in solved:
        widths = [max(map(len, column)) for column in zip(*found.rows, strict=True)]
        lines = [f"{name}: {found.status}" + (f" ({found.reason})" if found.reason else "")]
        lines += ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in found.rows]
        _say("\n".join(lines + ([f"  Answer: {found.answer}"] if found.answer else [])))
    return None


@app.command()
def rescore(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="Runs' folders, files of samples, or scores.csv."),
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write tables and figures.")
    ] = None,
    allow_code: AllowCode = False,
    as_json: options.Json = False,
) -> None:
    """Repeat all statistics from stored samples, with no model, and merge several runs."""
    from memfront.guard.studies import scoring

    _conclude(scoring.rescore(*files, allow_code=allow_code), out, as_json)
