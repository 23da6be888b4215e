"""A run's folder: fill it from some models, and say in its manifest how it was made."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from memfront.core import files, recordings
from memfront.guard.backends.sampling import Backend, UnansweredError
from memfront.guard.problem import data_hash
from memfront.guard.studies.scoring import SAMPLES_FILE
from memfront.guard.studies.study import Study

MANIFEST = "manifest.json"


def fill(
    folder: Path,
    studies: Sequence[Study],
    backends: Sequence[Backend],
    command: str,
    tell: Callable[[str], object],
) -> list[str]:
    """Run every study on every model, and give a message for each that has replies missing."""
    before, missing = manifest(folder), []
    try:
        for backend in backends:
            for study in studies:
                try:
                    study.run(backend, folder / SAMPLES_FILE, tell)
                except UnansweredError as error:
                    missing.append(f"{backend.name} on {study.task}: {error}")
    except KeyboardInterrupt:  # what was adapted to so far shaped the replies that are kept
        _write_manifest(folder, before, studies, backends, command)
        raise
    _write_manifest(folder, before, studies, backends, command)
    return missing


def manifest(folder: Path) -> dict[str, Any]:
    return recordings.read_manifest(folder / MANIFEST) if (folder / MANIFEST).is_file() else {}


def notes(folder: Path) -> list[str]:
    """What had to be adapted to the folder's models."""
    adapted = manifest(folder).get("adaptations", {})
    return [f"{model}: {note}." for model, own in adapted.items() for note in own]


def _write_manifest(
    folder: Path,
    before: dict[str, Any],
    studies: Sequence[Study],
    backends: Sequence[Backend],
    command: str,
) -> None:
    """`command`, `samples` and `sampling` are the last run's. The rest covers every run."""

    def joined(earlier: Sequence[str], now: Sequence[str]) -> list[str]:
        return list(dict.fromkeys([*earlier, *now]))

    adapted = before.get("adaptations", {})
    for backend in backends:
        adapted[backend.name] = joined(adapted.get(backend.name, []), getattr(backend, "notes", []))
    facts = {
        "commands": joined(
            before.get("commands", [before["command"]] if before else []), [command]
        ),
        "models": before.get("models", {}) | {b.name: b.identity() for b in backends},
        "adaptations": adapted,
        "data_hashes": before.get("data_hashes", {})
        | {s.task: data_hash(s.problems) for s in studies},
        "strategies": joined(before.get("strategies", []), [*studies[0].prompts]),
        "prompts": studies[0].prompt_set,
        "samples": studies[0].samples,
        "sampling": asdict(studies[0].sampling),
    }
    files.write_json(folder / MANIFEST, recordings.manifest(command, **facts))
