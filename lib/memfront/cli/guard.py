"""`memfront guard`: render prompts, run a study, read its replies, and solve puzzles."""

import logging
import os
import shlex
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memfront.cli import options
from memfront.core.errors import InputError, RunError, printable, unknown

if TYPE_CHECKING:
    import pandas as pd

    from memfront.guard.problem import Problem
    from memfront.guard.studies.judging import ModelJudge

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
STORED = "Name runs' folders, files of replies, or a scores.csv."

Strategies = Annotated[str, typer.Option(metavar="LIST", help=STRATEGIES)]
Rule = Annotated[str | None, typer.Option("--rule", metavar="RULE", help=RULE)]
JudgeModel = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Let this model judge. It is local, unless it has a URL."),
]
JudgeUrl = Annotated[
    str | None, typer.Option(metavar="URL", help="Ask the judge at this chat server.")
]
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


def _is_file(source: str) -> bool:
    return bool(Path(source).exists() and not Path(source).is_dir() or Path(source).suffix)


def _problems(
    source: str, readers: Any, keys: bool, columns: list[str] | None, count: int, **where: Any
) -> tuple[str, "list[Problem]"]:
    """A source's name and problems: all of a file, or `count` of a task."""
    if _is_file(source):
        from memfront.core.readers import renames
        from memfront.guard.tasks.reading import read_problems

        used = [name for template in readers for name in getattr(template, "names", ())]
        name = Path(source.removesuffix(".gz")).stem
        return name, read_problems(source, keys, used, renames(columns))
    from memfront.guard.studies.plans import load_task

    task = source.lower().replace("-", "_")
    return task, load_task(task, count, **where)


def _tell(text: str) -> None:
    print(printable(text), file=sys.stderr)


def _judge(rule: str | None, name: str | None, places: list[Path]) -> "ModelJudge | None":
    """The judge that `rule` asks for, by name alone. Without one, the last that `places` hold."""
    from memfront.core import paths
    from memfront.guard.studies import judging, store

    kind, _, rubric = (rule or "").partition(":")
    if kind != "judge":
        if name:
            raise InputError("--judge-model needs --rule judge, or --rule judge:FILE")
        return None
    files = [place / judging.FILE for place in places or [paths.cache() / "results" / "guard"]]
    earlier = [] if name else [s.model for file in files for s in store.every_sample(file)[-1:]]
    return judging.ModelJudge(name or next(iter(earlier), ""), rubric or None, files)


def _connected(
    judge: "ModelJudge", url: str | None, device: str, dtype: str, **server: Any
) -> "ModelJudge":
    from memfront.core.profiles import Profile
    from memfront.guard.studies import plans

    if not judge.model:
        raise InputError("name the judge with --judge-model")
    profile = Profile("quick", (judge.model_name,), url, device, dtype)
    return replace(judge, model=plans.backends(profile, stream=True, **server)[0])


def _stored_rule(sources: list[Path], out: Path | None, rule: str | None, name: str | None) -> Any:
    """A judged run keeps its judge, unless `rule` says otherwise."""
    from memfront.guard.studies import folders

    made = folders.manifest(sources[0])
    places = [folder for source in sources if (folder := folders.holding(source))]
    places += [out] if out else []
    if rule or not made.get("judge") or sources[0].suffix == ".csv":
        return _judge(rule, name, places) or rule
    judge = _judge("judge", name or made["judge"]["model"], places)
    return judge and replace(judge, rubric=folders.rubric(made))


def _conclude(
    marked: "pd.DataFrame",
    baseline: str | None,
    out: Path | None,
    notes: list[str],
    made: dict[str, Any],
    as_json: bool,
) -> None:
    from memfront.guard.analysis import summary
    from memfront.guard.studies import folders

    usual = folders.baseline(made)
    tables = summary.summarise(marked, baseline or (usual if usual in {*marked.strategy} else None))
    if out:
        summary.write(out, marked, tables, [*folders.notes(made), *notes], made)
        _tell(f"The replies and their marks are in {out / 'report.html'}")
    if as_json:
        options.print_json({name: table.to_dict("records") for name, table in tables.items()})
    else:
        print(summary.as_text(tables), flush=True)
    for note in notes:
        _tell(note)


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
    columns: options.Columns = None,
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
    from memfront.guard.backends.sampling import messages
    from memfront.guard.studies.study import Study, choose

    chosen = choose(strategy)
    problems = _problems(source, chosen, False, columns, limit or 1, data_dir=data_dir)[1][:limit]
    wording: Any = {"prompt_set": prompts, "system": system, "examples": examples}
    study = Study(problems, chosen, need_keys=False, **wording)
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
    examples: Examples = True,
    rule: Rule = "strict",
    judge_model: JudgeModel = None,
    judge_url: JudgeUrl = None,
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
    from memfront.guard.problem import Problem
    from memfront.guard.strategies import canonical
    from memfront.guard.studies import folders, functions, plans, scoring
    from memfront.guard.studies.study import Study, choose
    from memfront.guard.tasks.standins import STANDINS

    named = tuple(models or Profile.from_environment(profile).models)
    chosen, plan = Profile(profile, named, base_url, device, dtype), plans.PLANS[profile]
    reply_tokens = max_tokens or plan.max_tokens + plans.THINKING_TOKENS * thinking
    sampling, tried = Sampling(temperature, reply_tokens, thinking, seed), choose(strategies)
    names = list(dict.fromkeys(named or plan.models))
    judged = (rule or "").partition(":")[0] == "judge"
    judge = _judge(rule, judge_model or (names[0] if judged or judge_url else None), [out])
    marker = judge or scoring.choose_rule(rule or "strict")
    verify, rubric = verifier and functions.load(verifier), judge and judge.rubric
    if sources == ["all"]:
        sources = list(plans.TASKS)
        if allow_code and not sandbox.limits_work():
            logging.warning("this system cannot limit generated code, so humaneval is left out")
            sources.remove("humaneval")
    keys = isinstance(marker, str) or bool(judge and not rubric)
    wording: Any = {"prompt_set": prompts, "system": system, "examples": examples}
    wording["stop"] = not verify and marker in ("strict", "paper")  # others read the whole reply
    studies, sheets = [], dict[str, list[Problem]]()
    for source in sources:
        count = limit or (
            min(plan.real, 20) if source.lower().replace("-", "_") in STANDINS else plan.real
        )
        task, problems = _problems(
            source, [*tried, rubric], keys, columns, count, data_dir=data_dir, seed=seed
        )
        sheets |= {task: problems} if _is_file(source) else {}
        studies.append(
            Study(problems[:limit], tried, samples, sampling, task, need_keys=keys, **wording)
        )
    if len({study.task for study in studies}) < len(studies):
        raise InputError("two sources have the same name; rename one")
    if base_url and scheduler:
        raise InputError("--scheduler spreads a local model's work; a server takes --concurrency")
    if verify and samples < 2:
        raise InputError("a verifier picks among samples, so give --samples 2 or more")
    for problem in (problem for study in studies for problem in study.problems):
        if judge:
            judge.request("", problem)  # a rubric's mistakes show before any call
    own, before = [*studies[0].prompts], folders.manifest(out)
    earlier = before.get("strategies", [])
    baseline = {str(s.path): s.strategy for s in tried if hasattr(s, "path")}.get(
        baseline or "", baseline
    )
    if baseline and canonical(baseline) not in [*own, *earlier]:
        raise unknown("baseline", baseline, dict.fromkeys([*own, *earlier]))
    baseline = canonical(baseline) if baseline else folders.baseline(before, own)

    calls = len(names) * sum(len(study.requests) for study in studies)
    announced = [*map(repr, studies), f"{calls} calls in all, to {', '.join(names)}"]
    if judge:
        announced += [f"Then {judge.model_name} judges each reply that it has not yet seen"]
    if dry_run and as_json:
        coinciding = {study.task: study.coinciding for study in studies}
        return options.print_json({"calls": calls, "models": names, "coinciding": coinciding})
    tell: Any = _tell if as_json else lambda text: print(text, flush=True)
    tell("\n".join(announced))
    if dry_run:
        return None
    for problem in (problem for study in studies for problem in study.problems if problem.tests):
        sandbox.require(allow_code)
        sandbox.check_tests(problem)

    folders.claim(out, sources)
    limits = {"timeout": timeout, "retries": retries, "concurrency": concurrency}
    backends = plans.backends(chosen, stream=True, **limits)
    if judge:
        url = judge_url or (None if judge_model else base_url)
        shared = url == base_url and "MEMFRONT_JUDGE_API_KEY" not in os.environ
        variable = "MEMFRONT_API_KEY" if shared else "MEMFRONT_JUDGE_API_KEY"
        marker = _connected(judge, url, device, dtype, key_variable=variable, **limits)
    command = _command(context, models=names, max_tokens=reply_tokens)
    facts = {"command": command, "baseline": baseline, "judge": folders.describe(judge)}
    with parallel.cluster(scheduler):
        missing = folders.fill(out, studies, backends, sheets, tell, **facts)
    tell("")
    notes = [
        f"{name} judged its own replies, and may favour them."
        for name in names
        if judge and name == judge.model
    ]
    try:
        marked = scoring.remark([out], allow_code, marker, verify or None, tell=notes.append)
        _conclude(marked, None, out, [*notes, *missing], folders.manifest(out), as_json)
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
    judge_model: JudgeModel = None,
    judge_url: JudgeUrl = None,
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
    from memfront.guard.studies import folders, scoring
    from memfront.guard.studies.judging import ModelJudge

    if out:
        folders.claim(out, files)
    marker, made = _stored_rule(files, out, rule, judge_model), folders.manifest(files[0])
    if isinstance(marker, ModelJudge) and (judge_model or judge_url):
        marker = _connected(marker, judge_url, device, dtype, key_variable="MEMFRONT_JUDGE_API_KEY")
    notes = [note for file in files[1:] for note in folders.notes(folders.manifest(file))]
    marked = scoring.remark(files, allow_code, marker, verifier, renames(columns), notes.append)
    if len(files) > 1:  # the settings of one run do not describe the rest
        made = {
            name: made[name] for name in ("baseline", "strategies", "adaptations") if name in made
        }
    _conclude(marked, baseline, out, notes, made | {"judge": folders.describe(marker)}, as_json)


@app.command()
def show(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="Name a folder or a file of replies.")],
    status: Annotated[
        str | None,
        typer.Option(
            metavar="LIST", help="Keep only correct, wrong, no_answer, cut_off or unjudged replies."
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
    if rows is None:
        rows = replies.table(
            scoring.remark([run], allow_code, _stored_rule([run], None, rule, None))
        )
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
