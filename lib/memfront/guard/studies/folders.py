"""A run's folder: fill it from some models, and say in its manifest how it was made."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from memfront.core import files, folders, recordings
from memfront.guard.backends.sampling import Backend, UnansweredError
from memfront.guard.problem import data_hash
from memfront.guard.prompts.templates import Template
from memfront.guard.strategies import STRATEGIES
from memfront.guard.studies import judging, sheet, store
from memfront.guard.studies.study import Study

MANIFEST = "manifest.json"
TABLES = "scores accuracy comparisons factorial selectors between_models across_models rules"
RESULTS = [f"{name}.csv" for name in [*TABLES.split(), "best_models", "recommendations"]]
RESULTS += ["marked.jsonl", "report.html"]


def fill(
    folder: Path,
    studies: Sequence[Study],
    backends: Sequence[Backend],
    sheets: sheet.Sheets,
    tell: Callable[[str], object],
    **facts: Any,
) -> list[str]:
    """Run every study on every model, and give a message for each that has replies missing."""
    path, missing = folder / store.SAMPLES_FILE, []
    with store.opened(path) as stored:  # a run that is refused changes nothing
        for backend in backends:
            for study in studies:
                store.resume(stored, backend, study.task)
                store.check_settings(stored, backend.name, study.task, study.made_by(backend), path)
        before = manifest(folder)
        sheet.write(folder, sheets)
    try:
        for backend in backends:
            for study in studies:
                try:
                    study.run(backend, path, tell)
                except UnansweredError as error:
                    missing.append(f"{backend.name} on {study.task}: {error}")
    finally:  # what was adapted to so far shaped the replies that are kept
        if path.stat().st_size:
            _write_manifest(folder, before, studies, backends, **facts)
    return missing


def claim(folder: Path, inputs: Sequence[Any]) -> None:
    """Refuse a folder that holds other people's files, or where a result would replace an input."""
    written = [path for path in folder.glob("*") if path.name in RESULTS]
    folders.keep_inputs(written, inputs)
    made = recordings.read_manifest(folder / MANIFEST) if _is_a_run(folder) else {}
    folders.claim(folder, "guard", str(made.get("command")).startswith("memfront guard run"))


def _is_a_run(folder: Path) -> bool:
    return (folder / MANIFEST).is_file() and (folder / store.SAMPLES_FILE).is_file()


def holding(path: Path) -> Path | None:
    """`path` if it is a folder, or the folder whose samples or scores it is."""
    if path.name in (store.SAMPLES_FILE, "scores.csv"):
        return path.parent
    return path if path.is_dir() else None


def manifest(path: Path) -> dict[str, Any]:
    found = (holding(path) or path) / MANIFEST
    return recordings.read_manifest(found) if found.is_file() else {}


def baseline(made: dict[str, Any], more: Sequence[str] = ()) -> str | None:
    """The one that a run named or, among a user's own prompts, the first."""
    tried = [*made.get("strategies", []), *more]
    return made.get("baseline") or (None if set(STRATEGIES) & {*tried} else next(iter(tried), None))


def describe(rule: object) -> dict[str, Any] | None:
    """A judge as a manifest holds it, so that its judgements can be found again."""
    if not isinstance(rule, judging.ModelJudge):
        return None
    rubric = rule.rubric
    text = (
        {"rubric": rubric.path.name, "text": rubric.source} if isinstance(rubric, Template) else {}
    )
    return {"model": rule.model_name, **text}


def rubric(made: dict[str, Any]) -> Template | None:
    """The rubric of a manifest's judge."""
    judge = made.get("judge") or {}
    return Template(Path(judge["rubric"]), judge["text"]) if "rubric" in judge else None


def notes(made: dict[str, Any]) -> list[str]:
    """What had to be adapted to a manifest's models."""
    adapted = made.get("adaptations", {})
    return [f"{model}: {note}." for model, own in adapted.items() for note in own]


def _write_manifest(
    folder: Path,
    before: dict[str, Any],
    studies: Sequence[Study],
    backends: Sequence[Backend],
    command: str,
    **last: Any,
) -> None:
    """`command`, `samples`, `sampling` and `last` are the last run's. The rest covers every run."""

    def joined(earlier: Sequence[str], now: Sequence[str]) -> list[str]:
        return list(dict.fromkeys([*earlier, *now]))

    adapted, first = before.get("adaptations", {}), studies[0]
    for backend in backends:
        adapted[backend.name] = joined(adapted.get(backend.name, []), getattr(backend, "notes", []))
    templates = {n: m.source for n, m in first.memories.items() if isinstance(m, Template)}
    facts = {
        "commands": joined(
            before.get("commands", [before["command"]] if before else []), [command]
        ),
        "date": datetime.now(UTC).date().isoformat(),
        "models": before.get("models", {}) | {b.name: b.identity() for b in backends},
        "adaptations": adapted,
        "data_hashes": before.get("data_hashes", {})
        | {s.task: data_hash(s.problems) for s in studies},
        "strategies": joined(before.get("strategies", []), [*first.prompts]),
        "templates": before.get("templates", {}) | templates,
        "prompts": first.prompt_set,
        "system": first.system,
        "examples": first.examples,
        "samples": first.samples,
        "sampling": asdict(first.sampling),
    }
    files.write_json(folder / MANIFEST, recordings.manifest(command, **facts, **last))
