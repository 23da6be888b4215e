"""From stored replies to the tables and the page. Only a judge may be asked anything."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from memfront.core import folders, paths
from memfront.core.errors import InputError
from memfront.core.files import PathLike
from memfront.core.profiles import Profile
from memfront.core.readers import Renames
from memfront.guard.analysis import marks, replies, summary
from memfront.guard.backends.sampling import Backend
from memfront.guard.prompts.templates import Template
from memfront.guard.strategies import STRATEGIES
from memfront.guard.studies import defaults, scoring, sources, store, upgrades
from memfront.guard.studies.judging import ModelJudge
from memfront.guard.studies.own_code import Function
from memfront.guard.studies.plan import Plan, Settings
from memfront.guard.studies.sources import Source

JUDGE_KEY = "MEMFRONT_JUDGE_API_KEY"


@dataclass(frozen=True)
class Results:
    """`notes` are for the reader, and `failures` say why replies or judgements are lacking."""

    tables: dict[str, pd.DataFrame]
    notes: list[str]
    failures: list[str]


def check_folder(out: Path, inputs: Iterable[PathLike]) -> None:
    """Refuse a folder that holds other people's files, or where a result would replace an input."""
    folders.keep_inputs([out / name for name in summary.FILES], inputs)
    # An earlier release left no mark, and wrote its manifest before its results, unless killed.
    unfinished = not any((out / name).exists() for name in summary.FILES)
    earlier = (unfinished or (out / "manifest.json").exists()) and store.read(out / store.SAMPLES)
    rescored = all((out / name).exists() for name in (replies.FILE, "scores.csv", "report.html"))
    folders.check(out, "guard", bool(earlier or rescored))


def connect_judge(
    settings: Settings, given: Mapping[str, Any], revision: str | None = None, **limits: Any
) -> Backend:
    """A key goes only to an address that the command itself names, and never to one from a file."""
    if not settings.judge_model:
        raise InputError("name the judge with --judge-model")
    url = settings.judge_url
    options = dict(limits)
    if url != given.get("base_url") or JUDGE_KEY in os.environ:  # or the run's own key serves
        options["key_variable"] = JUDGE_KEY
        options["api_key"] = None if "judge_url" in given else ""
    profile = Profile("quick", (), url, settings.device, settings.dtype)
    return defaults.model(settings.judge_model, profile, revision, **options)


def _rule(found: Sequence[Source], given: Mapping[str, Any], out: Path | None) -> Any:
    """The rule that is given, or else the first run's. A table of scores keeps its own marks."""
    plan = found[0].plan
    settings = plan.settings.updated(given)
    if "rule" not in given and found[0].scores is not None:
        return None
    if not settings.judged:
        return settings.rule if "rule" in given or plan.models else None
    homes = [home for home in (*(source.folder for source in found), out) if home]
    kept = [home / store.JUDGEMENTS for home in homes or [paths.cache() / "results" / "guard"]]
    name, judge = settings.judge_model, plan.judge
    model: Backend
    if given.keys() & {"judge_model", "judge_url"}:
        revision = judge.get("revision") if judge and name == plan.settings.judge_model else None
        model = connect_judge(settings, given, revision)
    elif name and judge:
        model = store.Replay(name, judge)
    else:
        said = [entry for file in kept for entry in store.read(file) if name in (None, entry.model)]
        if not said:
            raise InputError("name the judge with --judge-model")
        model = store.Replay(said[-1].model, said[-1].identity)
    rubric: Any = settings.rule.partition(":")[2] or None
    if rubric and "rule" not in given and plan.rubric:
        rubric = Template(Path(rubric), plan.rubric)
    return ModelJudge(model, rubric, kept, settings.judge_max_tokens)


def _marked(found: Sequence[Source], allow_code: bool, rule: Any, verifier: Any) -> pd.DataFrame:
    if isinstance(rule, ModelJudge):
        upgrades.refile_judgements(rule, [sample for each in found for sample in each.samples])
    return sources.merged(found, allow_code, rule, verifier)


def rescore(
    *paths: PathLike,
    allow_code: bool = False,
    rule: scoring.Rule | None = None,
    verifier: str | Function | None = None,
) -> pd.DataFrame:
    """The scores of replies that already exist. The arguments after `paths` are those of `score`.

    `paths` are runs' folders, recordings, files of replies or tables of scores, which are merged.
    Without a `rule` or a `verifier`, the first run's own apply.
    """
    found = [sources.read(Path(path)) for path in paths]
    verifier = verifier or found[0].plan.settings.verifier
    marked = _marked(found, allow_code, rule or _rule(found, {}, None), verifier)
    return marked[[*marks.COLUMNS, "correct"]]


def report(
    paths: Sequence[Path],
    given: Mapping[str, Any],
    out: Path | None = None,
    allow_code: bool = False,
    renamed: Renames | None = None,
) -> Results:
    """What `guard rescore` does. `given` are the Settings that the command names."""
    found = [sources.read(path, renamed) for path in paths]
    settings = found[0].plan.settings.updated(given)
    own = out and [each.folder and each.folder.resolve() for each in found] == [out.resolve()]
    if out:
        check_folder(out, paths)
        if (out / store.SAMPLES).exists() and not own:
            raise InputError("it holds another run; choose a new or empty folder", out)
    rule = _rule(found, given, out)
    if out:
        folders.claim(out, "guard", recognised=True)
    results = conclude(found, settings, rule, out, allow_code)
    if out and own and found[0].plan.places:
        revised(found[0].plan, settings, rule).write(out)
    return results


def revised(plan: Plan, settings: Settings, rule: object) -> Plan:
    """The plan with these settings, and with all that is needed to find its judgements again."""
    if not isinstance(rule, ModelJudge):
        return replace(plan, settings=settings, judge=None, rubric=None)
    named = replace(settings, judge_model=rule.model.name)
    rubric = getattr(rule.rubric, "source", None)
    return replace(plan, settings=named, judge=rule.model.identity(), rubric=rubric)


def conclude(
    found: Sequence[Source], settings: Settings, rule: Any, out: Path | None, allow_code: bool
) -> Results:
    """Mark the replies and compute the tables. With `out`, write them and the page there."""
    plan = found[0].plan
    marked = _marked(found, allow_code, rule, settings.verifier)
    first = Path(settings.strategies.split(",")[0].strip()).stem
    if first not in set(marked.strategy) or marked.strategy.isin(STRATEGIES).any():
        first = ""  # only among a user's own prompts is the first that was named the baseline
    tables = summary.summarise(marked, settings.baseline or first or None)
    notes = [note for source in found for note in source.plan.notes]
    for source in found:
        notes += [f"{model}: {note}." for model, own in source.adapted.items() for note in own]
    judge = rule if isinstance(rule, ModelJudge) else None
    notes = list(dict.fromkeys(notes + judge.notes if judge else notes))
    if out:
        made: dict[str, Any] = {"rubric": getattr(judge and judge.rubric, "source", None)}
        made["templates"] = {n: text for s in found for n, text in s.plan.templates.items()}
        if len(found) == 1 and plan.models:  # the settings of one run do not describe the rest
            made |= {"command": plan.command, "sampling": asdict(plan.sampling)}
        summary.write(out, marked, tables, notes, made)
    return Results(tables, notes, judge.failures if judge else [])


def shown(path: Path, rule: str | None, allow_code: bool) -> pd.DataFrame:
    """The rows of `guard show`: as the folder's last results marked them, or under `rule`."""
    if not rule and (path / replies.FILE).exists():
        return replies.read(path)
    found = [sources.read(path)]
    chosen = _rule(found, {"rule": rule} if rule else {}, None)
    return replies.table(_marked(found, allow_code, chosen, None))
