"""Record paper 4's experiment for one model, in a folder from which it resumes.

    python -m memfront.guard.studies.recording FOLDER [--data-dir DIR] [--second] [--mark-only]

The folder holds replies, and marks by the ids of their problems, but no benchmark's text.
"""

import argparse
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from memfront.core import datasets, files, kept, models, paths, recordings
from memfront.core.errors import InputError, RunError
from memfront.core.files import PathLike
from memfront.core.profiles import Profile
from memfront.core.readers import read_rows
from memfront.guard.analysis import marks
from memfront.guard.backends.local import LocalModel
from memfront.guard.backends.sampling import Backend, Reply, Sampling
from memfront.guard.logic.puzzles import parse
from memfront.guard.logic.solver import solve
from memfront.guard.problem import FIELDS, Problem, data_hash
from memfront.guard.studies import defaults, experiment, placebo, scoring, store
from memfront.guard.studies.experiment import KNOWN, PLAN, SCREEN, TEMPERATURE, Part
from memfront.guard.studies.store import Replay, StoredModel
from memfront.guard.studies.study import Sample
from memfront.guard.tasks import benchmarks

COMMAND = "python -m memfront.guard.studies.recording FOLDER --data-dir DIR"
ONE_FILE = "replies.jsonl"  # in which an earlier release kept all of a recording's replies


class Recorded(NamedTuple):
    part: Part
    problems: list[Problem] | None  # unknown until the screen is complete
    samples: list[Sample]  # number 0 is greedy, and a pool's are 1 to N
    notes: list[str]  # what had to be adapted to the model


def _file(folder: Path, part: Part, pool: int) -> Path:
    name = re.sub(r"\W+", "_", part.name)
    return folder / "replies" / f"{name}{'.pool' * pool}.jsonl"


def record(
    folder: Path,
    model: Backend,
    data_dir: PathLike | None,
    plan: Sequence[Part] = PLAN,
    fresh: bool = False,
) -> list[Recorded]:
    """Add the replies that the folder lacks, or with `fresh` all, and give those of the plan.

    A prompt that the model refuses gives a sample without a reply.
    """
    done: list[Recorded] = []
    known: list[Problem] | None = None
    for part in plan:
        waits = part.task == KNOWN and known is None
        problems = None if waits else part.load(data_dir, known or ())
        samples, notes = [], []
        for pool, study in enumerate(part.studies(problems) if problems else ()):
            stored = StoredModel(model, _file(folder, part, pool), fresh=fresh)
            asked = [sample for sample in study.run(stored) if sample.reply or sample.failure]
            samples += [replace(sample, number=pool + sample.number) for sample in asked]
            notes += stored.notes
        if samples and not done and not any(sample.reply for sample in samples):
            raise RunError(f"{model.name} gave no reply on {part.name}: {samples[0].failure}")
        if problems and part.name == SCREEN and len(samples) == len(problems):
            right = {*scoring.score(samples).query("paper_correct").problem}
            known = [problem for problem in problems if problem.id in right]
        done.append(Recorded(part, problems, samples, notes))
    return done


def replies(
    folder: Path, model: Backend, plan: Sequence[Part]
) -> dict[tuple[str, str, int], Reply]:
    """Each reply on file, by the `task`, `prompt` and `sample` that it has in the scores."""
    found = {}
    for line in _one_file(folder):
        task = experiment.name_of(line["task"], line["prompts"])
        found[task, line["prompt_hash"][:8], line["sample"]] = _reply(line)
    for part in plan:
        for pool, temperature in enumerate((0, TEMPERATURE)):
            stored = StoredModel(model, _file(folder, part, pool))
            for entry in stored.known(Sampling(temperature, part.max_tokens)).values():
                found[part.name, entry.prompt_hash[:8], pool + entry.sample] = entry.reply
    return found


def _one_file(folder: Path) -> list[Mapping[str, Any]]:
    path = folder / ONE_FILE
    return [row.fields for row in read_rows(path, ())] if path.exists() else []


def _reply(line: Mapping[str, Any]) -> Reply:
    return Reply(*(line[name] for name in Reply._fields))


def take_over(folder: Path, model: Backend, plan: Sequence[Part]) -> None:
    """Resume from a recording of this model that an earlier release left in the cache."""
    for path in paths.cache().glob(f"results/guard/*/{ONE_FILE}"):
        made = path.with_name(recordings.MANIFEST)
        then = recordings.read_manifest(made)["models"].get(model.name) if made.exists() else None
        if not (then and then.items() <= model.identity().items()):
            continue
        lines = [line for line in _one_file(path.parent) if line["model"] == model.name]
        for part in plan:
            for line in lines:
                if experiment.name_of(line["task"], line["prompts"]) == part.name:
                    pool = int(line["sample"] > 0)
                    sampling = Sampling(TEMPERATURE * pool, part.max_tokens)
                    rest = sampling, line["prompt_hash"], line["sample"] - pool, _reply(line)
                    entry = store.Entry(model.name, model.identity(), *rest)
                    store.append(_file(folder, part, pool), [entry])


def mark(folder: Path, model: Backend, done: Sequence[Recorded], command: str = COMMAND) -> None:
    """Write the scores, the guessers' outcomes, our own puzzles and the manifest."""
    guesses, puzzles, parts = list[Sample](), [], []
    for part, problems, samples, _ in done:
        guesses += placebo.guessers(samples, problems) if problems else []
        puzzles += problems if problems and part.task in experiment.PUZZLES else []
        parts.append(asdict(part))
        if problems is not None:
            parts[-1] |= {"asked": len(problems), "data_hash": data_hash(problems)}
    marks.write(folder / "scores.csv", scoring.score(s for each in done for s in each.samples))
    guessed = placebo.outcomes(scoring.score(guesses))
    guessed["format_version"] = marks.FORMAT_VERSION
    files.write_csv(folder / "placebo.csv", guessed, "%.6g")
    rows = [json.dumps({name: getattr(puzzle, name) for name in FIELDS}) for puzzle in puzzles]
    files.write_text(folder / "puzzles.jsonl", "".join(f"{row}\n" for row in rows))
    adapted = list(dict.fromkeys(note for each in done for note in each.notes))
    facts = {"models": {model.name: model.identity()}, "adaptations": {model.name: adapted}}
    made = recordings.manifest(command, **facts, parts=parts, seed=0, thinking=False)
    files.write_json(folder / recordings.MANIFEST, made)


def shipped() -> list[Path]:
    """The first model's folder, which holds the second's."""
    return [path for path in map(paths.recorded, ("guard", "guard/second")) if path.exists()]


def models_for(profile: Profile) -> dict[str, Sequence[Part]]:
    """What `full` or `paper` records: by default, `full` repeats the shipped recordings."""
    chosen: dict[str, Sequence[Part]] = {models.SMOL_3B: PLAN, models.SMOL_1_7B: experiment.SECOND}
    if profile.models or profile.name == "paper":
        chosen = dict.fromkeys(profile.models or defaults.PAPER_MODELS, PLAN)

    def sized(part: Part) -> Part:
        room = max(part.max_tokens, profile.max_tokens or 0)
        return replace(part.at_most(profile.limit), max_tokens=room)

    return {name: [*map(sized, plan)] for name, plan in chosen.items()}


def most_calls(plan: Sequence[Part]) -> int:
    """If the model knows every question of the screen."""
    return sum(part.problems * part.each for part in plan)


def download_bytes(profile: Profile) -> int:
    """How much of the benchmarks a profile's recordings fetch from the hub."""
    if profile.data_dir:
        return 0
    tasks = {part.task for plan in models_for(profile).values() for part in plan} | {"zebralogic"}
    splits = {benchmarks.source(task) for task in tasks if task in benchmarks.BENCHMARKS}
    return sum(datasets.download_bytes(*split) for split in splits)


def folders_for(profile: Profile, fresh: bool = False) -> list[Path]:
    """Record each of a profile's own models, as far as that has not been done."""
    if (profile.name, profile.models, profile.dtype, profile.base_url) == (
        "full",
        (),
        "auto",
        None,
    ):
        from memfront.guard.backends import int8

        on_cpu = LocalModel(models.SMOL_3B, profile.device).spec.device == "cpu"
        if on_cpu and int8.is_supported():
            profile = replace(profile, dtype="int8")
    folders, command = [], f"memfront reproduce --only guard --profile {profile.name}"
    for name, plan in models_for(profile).items():
        folder = kept.folder(profile, "guard", name)
        model = defaults.model(name, profile, None if fresh else _revision(folder))
        with kept.recording(folder):
            if not (fresh or (folder / "replies").exists()):
                take_over(folder, model, plan)
            mark(folder, model, record(folder, model, profile.data_dir, plan, fresh), command)
            solve_all(folder, profile.data_dir, profile.limit)
        folders.append(folder)
    return folders


def _revision(folder: Path) -> str | None:
    """The commit of the model that last wrote here. The hub may have a newer one by now."""
    written = sorted(folder.glob("replies/*.jsonl"), key=lambda path: path.stat().st_mtime)
    entries = store.read(written[-1]) if written else []
    return entries[-1].identity.get("revision") if entries else None


def solve_all(folder: Path, data_dir: PathLike | None, limit: int | None = None) -> None:
    """For every ZebraLogic puzzle, whether the solver alone finds one solution. No grid is kept."""
    rows = []
    for row in datasets.load("zebralogic", "test", data_dir)[:limit]:
        status = solve(text := row.text("puzzle")).status
        clues = 0 if status == "unparsed" else len(parse(text).clues)
        rows.append((row.text("id"), row.text("size"), clues, int(status == "unique")))
    files.write_csv(
        folder / "solver.csv", pd.DataFrame(rows, columns=["id", "size", "clues", "unique"])
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--data-dir", help="Read the benchmarks from here, not from the hub.")
    parser.add_argument("--second", action="store_true", help="Record the plan's second model.")
    parser.add_argument("--part", action="append", help="Record only this part, and mark nothing.")
    parser.add_argument("--mark-only", action="store_true", help="Mark what is on file, and stop.")
    asked = parser.parse_args()
    name, plan = [*models_for(Profile("full")).items()][asked.second]
    try:
        backend: Backend = LocalModel(name, "cpu", "int8", True, _revision(asked.folder))
        backend = Replay(name, backend.identity()) if asked.mark_only else backend
        chosen = [part for part in plan if not asked.part or part.name in asked.part]
        done = record(asked.folder, backend, asked.data_dir, chosen)
        if not asked.part:
            mark(asked.folder, backend, done, COMMAND + " --second" * asked.second)
        if not (asked.part or asked.second):
            solve_all(asked.folder, asked.data_dir)
    except InputError as error:
        parser.error(str(error))
    except RunError as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
