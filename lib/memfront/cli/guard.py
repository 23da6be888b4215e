"""`memfront guard`: render prompts, run a study, read its replies, and solve puzzles."""

import sys
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memfront.cli import options
from memfront.core.errors import InputError, RunError, printable, unknown

if TYPE_CHECKING:
    from memfront.guard.studies.results import Results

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
    "(the key is somewhere in the reply), 'judge' (a model says if it gives the key's answer), "
    "'judge:FILE' (a model follows your rubric), or your own FILE.py:FUNCTION of a reply and its "
    "problem. The last two need no key."
)
SOURCE = "Name a file of problems, a benchmark, 'all' six benchmarks, or a generated task."
STORED = "Name runs' folders, recordings, files of replies, or a scores.csv."

Strategies = Annotated[str, typer.Option(metavar="LIST", help=STRATEGIES)]
Rule = Annotated[str | None, typer.Option("--rule", metavar="RULE", help=RULE)]
JudgeModel = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Let this model judge. It is local, unless it has a URL."),
]
JudgeUrl = Annotated[
    str | None, typer.Option(metavar="URL", help="Ask the judge at this chat server.")
]
JudgeTokens = Annotated[int, typer.Option(min=1, metavar="N", help="Cut a judgement off here.")]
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
    str | None,
    typer.Option(
        metavar="TEXT",
        help="Send this system prompt, or '' for none. Only built-in strategies have one unasked.",
    ),
]
Examples = Annotated[
    bool | None,
    typer.Option(
        "--examples/--no-examples",
        help="Send two worked examples first. Only built-in strategies have them unasked.",
    ),
]
AllowCode = Annotated[
    bool,
    typer.Option("--allow-code", help="Run generated code, with limits on time and memory."),
]
Limit = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Take only the first N problems of a source.")
]


def _given(context: typer.Context) -> dict[str, Any]:
    """The settings that the command names. The others come from a folder's last plan."""
    from memfront.guard.studies.plan import Settings

    named = {each.name for each in fields(Settings)} & set(context.params)
    return {
        name: context.params[name]
        for name in named
        if getattr(context.get_parameter_source(name), "name", "") != "DEFAULT"
    }


def _print(found: "Results", out: Path | None, as_json: bool) -> None:
    from memfront.guard.analysis import summary

    if out:
        print(
            printable(f"The replies and their marks are in {out / 'report.html'}"), file=sys.stderr
        )
    if as_json:
        options.print_json({name: table.to_dict("records") for name, table in found.tables.items()})
    else:
        print(summary.as_text(found.tables), flush=True)
    for note in found.notes:
        print(printable(note), file=sys.stderr)
    if found.failures:
        raise RunError("\n".join(found.failures))


@app.command()
def render(
    source: Annotated[str, typer.Argument(metavar="FILE_OR_TASK", help=SOURCE)],
    strategy: Annotated[
        str, typer.Option("--strategy", "--strategies", metavar="LIST", help=STRATEGIES)
    ] = "M3G",
    limit: Limit = None,
    columns: options.Columns = None,
    chat: Annotated[
        bool, typer.Option("--chat", help="Show the whole chat as the model gets it.")
    ] = False,
    prompts: Prompts = "memfront",
    system: System = None,
    examples: Examples = None,
    data_dir: options.DataDir = None,
    as_json: options.Json = False,
) -> None:
    """Print the prompt of each problem under a strategy."""
    from memfront.core.readers import renames
    from memfront.guard.backends.sampling import messages
    from memfront.guard.studies.running import Selection
    from memfront.guard.studies.study import Study, choose

    chosen = choose(strategy)
    _, problems = Selection(limit, renames(columns), data_dir).load(source, chosen, False)
    wording: Any = {"prompt_set": prompts, "system": system, "examples": examples}
    shown, texts = [], []
    for place in Study(problems, chosen, need_keys=False, **wording).places:
        name, prompt = place.problem.id, place.chat[-1][1]
        turns = messages(place.chat)
        shown.append({"id": name, "strategy": place.strategy, "prompt": prompt, "chat": turns})
        whole = "\n\n".join(f"[{role}]\n{text}" for role, text in place.chat)
        texts.append(f"== {name}, {place.strategy} ==\n{whole if chat else prompt}")
    if as_json:
        options.print_json(shown)
    else:
        print("\n\n".join(texts))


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
    examples: Examples = None,
    rule: Rule = "strict",
    judge_model: JudgeModel = None,
    judge_url: JudgeUrl = None,
    judge_max_tokens: JudgeTokens = 4096,
    samples: Annotated[
        int, typer.Option(min=1, help="Draw this many replies to a prompt. The paper draws 4.")
    ] = 1,
    verifier: Verifier = None,
    limit: Limit = None,
    columns: options.Columns = None,
    temperature: Annotated[
        float, typer.Option(help="Sample this freely. At 0 the likeliest token always wins.")
    ] = 0.6,
    max_tokens: Annotated[
        int | None, typer.Option(min=1, help="Cut a reply off here. A server has 4096 by default.")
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
    """Try strategies on problems, and recommend one.

    Run it again to resume or to change the plan. What you leave out stays as it was in that folder.
    """
    from memfront.core import parallel, profiles
    from memfront.core.readers import renames
    from memfront.guard.studies.running import Run, Selection

    given = _given(context)
    if not models and (usual := profiles.Profile.from_environment(profile).models):
        given["models"] = usual
    planned = Run(sources, given, out, Selection(limit, renames(columns), data_dir), allow_code)
    if planned.settings.base_url and scheduler:
        raise InputError("--scheduler spreads a local model's work; a server takes --concurrency")
    if dry_run and as_json:
        coinciding = {study.task: study.coinciding for study in planned.studies}
        options.print_json(
            {"calls": planned.calls, "models": planned.models, "coinciding": coinciding}
        )
        return
    print(printable(f"{planned}\n"), file=sys.stderr if as_json else sys.stdout, flush=True)
    if not dry_run:
        with parallel.cluster(scheduler):
            found = planned.carry_out(timeout=timeout, retries=retries, concurrency=concurrency)
        _print(found, out, as_json)


@app.command()
def rescore(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help=STORED)],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the tables and report.html here.")
    ] = None,
    rule: Rule = None,
    judge_model: JudgeModel = None,
    judge_url: JudgeUrl = None,
    judge_max_tokens: JudgeTokens = 4096,
    verifier: Verifier = None,
    baseline: Baseline = None,
    columns: options.Columns = None,
    allow_code: AllowCode = False,
    device: options.Device = "auto",
    dtype: options.Dtype = "auto",
    as_json: options.Json = False,
) -> None:
    """Mark stored replies again and repeat all statistics. Several runs merge."""
    from memfront.core.readers import renames
    from memfront.guard.studies import results

    _print(results.report(files, _given(context), out, allow_code, renames(columns)), out, as_json)


@app.command()
def show(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="Name a folder or a file of replies.")],
    status: Annotated[
        str | None,
        typer.Option(
            metavar="LIST",
            help="Keep only correct, wrong, no_answer, cut_off, unjudged or missing ones.",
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
    from memfront.guard.analysis import marks, replies
    from memfront.guard.strategies import canonical
    from memfront.guard.studies import results

    rows = results.shown(run, rule, allow_code)
    total, strategies = len(rows), list(rows.strategy.unique())
    for column, asked, valid, spelt in (
        ("status", status, marks.STATUSES, lambda name: name.strip().lower().replace("-", "_")),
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
    return print("\n\n".join([*shown, f"{len(kept)} of {total} replies match."]))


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
        print("\n".join(lines + ([f"  Answer: {found.answer}"] if found.answer else [])))
    return None
