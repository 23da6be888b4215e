"""`memfront guard`: render prompts, run a study, read its replies, and solve puzzles."""

import logging
import shlex
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memfront.cli import options
from memfront.core.errors import InputError, RunError, unknown

if TYPE_CHECKING:
    import pandas as pd

    from memfront.guard.problem import Problem

app = typer.Typer()


STRATEGIES = (
    "Give names or template files with commas between, or 'all' for the sixteen built-in ones. "
    "M0 is the question alone, and M1 asks the model to list its facts first. M2, M3 and M4 put "
    "the facts before the question as a list, as groups or as a graph. After those, W says that "
    "the question outranks the facts, G falls back to M0 when there are none, and Q does both. "
    "B0 gives the problem twice, and B1 the three facts that match best."
)
RULE = (
    "Mark by 'strict' (the final answer is the key), 'paper' (meme-core's looser rule), 'contains' "
    "(the key is somewhere in the reply), or your own FILE.py:FUNCTION of a reply and its problem."
)
SOURCE = "Name a file of problems, a benchmark, 'all' six benchmarks, or a generated task."
STORED = "Name runs' folders, files of replies, or a scores.csv."

Strategies = Annotated[str, typer.Option(metavar="LIST", help=STRATEGIES)]
Rule = Annotated[str | None, typer.Option("--rule", metavar="RULE", help=RULE)]
Verifier = Annotated[
    str | None,
    typer.Option(
        metavar="FILE.py:FUNCTION",
        help="Pick among samples with your function of a reply and its problem, without the key.",
    ),
]
Baseline = Annotated[
    str | None, typer.Option(metavar="NAME", help="Compare the other strategies with this one.")
]
Prompts = Annotated[
    str,
    typer.Option(
        metavar="WHOSE", help="Word the built-in strategies as 'memfront' or as the 'paper' does."
    ),
]
System = Annotated[
    str | None, typer.Option(metavar="TEXT", help="Use this system prompt, or '' for none.")
]
Examples = Annotated[bool, typer.Option(help="Put two worked examples before each prompt.")]
AllowCode = Annotated[
    bool,
    typer.Option("--allow-code", help="Run generated code, with limits on time and memory."),
]
Limit = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Take only the first N problems of a source.")
]


def _problems(
    source: str, chosen: tuple[Any, ...], keys: bool, limit: int | None, real: int, **where: Any
) -> tuple[str, "list[Problem]"]:
    """A source's name and problems. A file is read whole by default, and a task in part."""
    if Path(source).exists() and not Path(source).is_dir() or Path(source).suffix:
        from memfront.guard.tasks.reading import read_problems

        used = [name for strategy in chosen for name in getattr(strategy, "names", ())]
        name = Path(source.removesuffix(".gz")).stem
        return name, read_problems(source, keys, used)[:limit]
    from memfront.guard.studies.plans import load_task
    from memfront.guard.tasks.standins import STANDINS

    task = source.lower().replace("-", "_")
    return task, load_task(task, limit or (min(real, 20) if task in STANDINS else real), **where)


def _say(text: str) -> None:
    """Print users' and models' text without its control codes."""
    shown = "".join(c if c.isprintable() or c.isspace() else ascii(c)[1:-1] for c in text)
    print(shown, flush=True)


def _conclude(
    marked: "pd.DataFrame", baseline: str | None, out: Path | None, notes: list[str], as_json: bool
) -> None:
    from memfront.guard.analysis import summary

    tables = summary.summarise(marked, baseline)
    if out:
        summary.write(out, marked, tables, notes)
        print(f"The replies and their marks are in {out / 'report.html'}", file=sys.stderr)
    if as_json:
        options.print_json({name: table.to_dict("records") for name, table in tables.items()})
    else:
        _say(summary.as_text(tables))


def _command(context: typer.Context, **resolved: Any) -> str:
    """The command with every flag that has a value, so that no default can change it."""
    words, values = ["memfront", "guard", "run"], context.params | resolved
    for parameter in context.command.params:
        value, flag = values[str(parameter.name)], parameter.opts[0]
        if isinstance(value, bool):
            words += [flag] if value else parameter.secondary_opts
        elif value is not None:
            for each in value if isinstance(value, list | tuple) else [value]:
                words += [flag, str(each)] if flag.startswith("-") else [str(each)]
    return shlex.join(words)


@app.command()
def render(
    source: Annotated[str, typer.Argument(metavar="FILE_OR_TASK", help=SOURCE)],
    strategy: Annotated[
        str, typer.Option("--strategy", "--strategies", metavar="LIST", help=STRATEGIES)
    ] = "M3G",
    limit: Limit = None,
    chat: Annotated[
        bool, typer.Option("--chat", help="Show the whole chat as the model gets it.")
    ] = False,
    prompts: Prompts = "memfront",
    system: System = None,
    examples: Examples = True,
    data_dir: options.DataDir = None,
    as_json: options.Json = False,
) -> None:
    """Print the prompt of each problem under a strategy."""
    from dataclasses import replace

    from memfront.guard.backends.sampling import messages
    from memfront.guard.studies.study import Study, choose

    chosen = choose(strategy)
    problems = _problems(source, chosen, False, limit, 1, data_dir=data_dir)[1]
    keyed = [replace(problem, expected="unread") for problem in problems]
    study = Study(keyed, chosen, prompt_set=prompts, system=system, examples=examples)
    shown, texts = [], []
    for number, problem in enumerate(problems):
        for name, own in study.prompts.items():
            turns = study.chat(own[number], problem)
            shown.append({"id": problem.id, "strategy": name, "prompt": own[number]})
            shown[-1]["chat"] = messages(turns)  # type: ignore[assignment]
            whole = "\n\n".join(f"[{role}]\n{text}" for role, text in turns)
            texts.append(f"== {problem.id}, {name} ==\n{whole if chat else own[number]}")
    if as_json:
        options.print_json(shown)
    else:
        _say("\n\n".join(texts))


@app.command()
def run(
    context: typer.Context,
    sources: Annotated[list[str], typer.Argument(metavar="FILE_OR_TASK...", help=SOURCE)],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Keep the replies, tables and report.html here.")
    ] = Path("runs/guard"),
    models: options.Models = None,
    base_url: options.BaseUrl = None,
    strategies: Strategies = "all",
    baseline: Baseline = None,
    prompts: Prompts = "memfront",
    system: System = None,
    examples: Examples = True,
    rule: Rule = "strict",
    samples: Annotated[
        int, typer.Option(min=1, help="Draw this many replies to a prompt. The paper draws 4.")
    ] = 1,
    verifier: Verifier = None,
    limit: Limit = None,
    temperature: Annotated[
        float, typer.Option(help="Sample this freely. At 0 the likeliest token always wins.")
    ] = 0.6,
    max_tokens: Annotated[
        int | None, typer.Option(min=1, help="Cut a reply off here. The profile sets the default.")
    ] = None,
    thinking: Annotated[bool, typer.Option(help="Let a reasoning model think first.")] = False,
    seed: Annotated[int, typer.Option(help="Seed the sampling and the generated tasks.")] = 0,
    allow_code: AllowCode = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the plan and stop.")] = False,
    concurrency: Annotated[
        int, typer.Option(min=1, max=256, help="Send a server this many requests at once.")
    ] = 4,
    timeout: Annotated[float, typer.Option(help="Give a request this many seconds in all.")] = 300,
    retries: Annotated[int, typer.Option(min=0, help="Repeat a failed request this often.")] = 3,
    profile: options.Profile = "quick",
    data_dir: options.DataDir = None,
    device: options.Device = "auto",
    dtype: options.Dtype = "auto",
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Try strategies on problems, and recommend one. Run it again to resume or to extend."""
    from memfront.core import parallel
    from memfront.core.profiles import Profile
    from memfront.guard.backends.sampling import Sampling
    from memfront.guard.marking import sandbox
    from memfront.guard.strategies import STRATEGIES, canonical
    from memfront.guard.studies import folders, functions, plans, scoring
    from memfront.guard.studies.study import Study, choose

    named = tuple(models or Profile.from_environment(profile).models)
    chosen, plan = Profile(profile, named, base_url, device, dtype), plans.PLANS[profile]
    reply_tokens = max_tokens or plan.max_tokens + plans.THINKING_TOKENS * thinking
    sampling, tried = Sampling(temperature, reply_tokens, thinking, seed), choose(strategies)
    marker, judge = scoring.choose_rule(rule or "strict"), verifier and functions.load(verifier)
    if sources == ["all"]:
        sources = list(plans.TASKS)
        if allow_code and not sandbox.limits_work():
            logging.warning("this system cannot limit generated code, so humaneval is left out")
            sources.remove("humaneval")
    wording = {"prompt_set": prompts, "system": system, "examples": examples}
    wording["stop"] = not judge and marker in ("strict", "paper")  # others read the whole reply
    studies = []
    for source in sources:
        task, problems = _problems(
            source, tried, True, limit, plan.real, data_dir=data_dir, seed=seed
        )
        studies.append(Study(problems, tried, samples, sampling, task, **wording))  # type: ignore[arg-type]
    if len({study.task for study in studies}) < len(studies):
        raise InputError("two sources have the same name; rename one")
    if base_url and scheduler:
        raise InputError("--scheduler spreads a local model's work; a server takes --concurrency")
    if judge and samples < 2:
        raise InputError("a verifier picks among samples, so give --samples 2 or more")
    own, earlier = [*studies[0].prompts], folders.manifest(out).get("strategies", [])
    baseline = {str(s.path): s.strategy for s in tried if hasattr(s, "path")}.get(
        baseline or "", baseline
    )
    if baseline and canonical(baseline) not in [*own, *earlier]:
        raise unknown("baseline", baseline, dict.fromkeys([*own, *earlier]))
    baseline = baseline or (None if set(STRATEGIES) & {*own, *earlier} else [*earlier, *own][0])

    names = list(dict.fromkeys(named or plan.models))
    calls = len(names) * sum(len(study.requests) for study in studies)
    announced = [*map(repr, studies), f"{calls} calls in all, to {', '.join(names)}"]
    if dry_run and as_json:
        coinciding = {study.task: study.coinciding for study in studies}
        return options.print_json({"calls": calls, "models": names, "coinciding": coinciding})
    tell: Any = (lambda text: print(text, file=sys.stderr)) if as_json else _say
    tell("\n".join(announced))
    if dry_run:
        return None
    for problem in (problem for study in studies for problem in study.problems if problem.tests):
        sandbox.require(allow_code)
        sandbox.check_tests(problem)

    limits = {"timeout": timeout, "retries": retries, "concurrency": concurrency}
    backends = plans.backends(chosen, stream=True, **limits)
    command = _command(context, models=names, max_tokens=reply_tokens)
    with parallel.cluster(scheduler):
        missing = folders.fill(out, studies, backends, command, tell)
    tell("")
    try:
        marked = scoring.remark([out], allow_code, marker, judge or None)
        _conclude(marked, baseline, out, [*folders.notes(out), *missing], as_json)
    except InputError:
        if not missing:  # otherwise there may be nothing to compare yet
            raise
    if missing:
        raise RunError("\n".join(missing))
    return None


@app.command()
def rescore(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help=STORED)],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the tables and report.html here.")
    ] = None,
    rule: Rule = None,
    verifier: Verifier = None,
    baseline: Baseline = None,
    allow_code: AllowCode = False,
    as_json: options.Json = False,
) -> None:
    """Mark stored replies again and repeat all statistics, with no model. Several runs merge."""
    from memfront.guard.studies import folders, scoring

    notes = [note for file in files for note in folders.notes(file)]
    _conclude(scoring.remark(files, allow_code, rule, verifier), baseline, out, notes, as_json)


@app.command()
def show(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="Name a folder or a file of replies.")],
    status: Annotated[
        str | None,
        typer.Option(
            metavar="LIST", help="Keep only correct, wrong, no_answer or cut_off replies."
        ),
    ] = None,
    strategy: Annotated[
        str | None, typer.Option(metavar="LIST", help="Keep only the replies to these strategies.")
    ] = None,
    disputed: Annotated[
        bool, typer.Option("--disputed", help="Keep only the replies that the rules disagree on.")
    ] = False,
    chat: Annotated[
        bool, typer.Option("--chat", help="Show the whole chat in place of the question.")
    ] = False,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Show N at most.")] = None,
    rule: Rule = None,
    allow_code: AllowCode = False,
    as_json: options.Json = False,
) -> None:
    """Print a run's replies with their questions, keys and marks."""
    from memfront.guard.analysis import replies
    from memfront.guard.strategies import canonical
    from memfront.guard.studies import scoring

    rows = None if rule else replies.stored(run)
    rows = replies.table(scoring.remark([run], allow_code, rule)) if rows is None else rows
    total, strategies = len(rows), list(rows.strategy.unique())
    for column, asked, valid, spelt in (
        ("status", status, scoring.STATUSES, lambda name: name.strip().lower().replace("-", "_")),
        ("strategy", strategy, strategies, canonical),
    ):
        wanted = [spelt(name) for name in asked.split(",")] if asked else valid
        if strange := [name for name in wanted if name not in valid]:
            raise unknown(column, strange[0], valid)
        rows = rows[rows[column].isin(wanted)]
    kept = [row for row in rows.to_dict("records") if row["disputed"] or not disputed]
    if as_json:
        return options.print_json(kept[:limit])
    shown = [replies.as_text(row, chat) for row in kept[:limit]]
    return _say("\n\n".join([*shown, f"{len(kept)} of {total} replies match."]))


@app.command()
def solve(
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="Name one puzzle as text, or rows with id and puzzle."),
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
