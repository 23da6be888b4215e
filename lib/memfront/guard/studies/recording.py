"""Record paper 4's experiment for one model, in a folder from which it resumes.

    python -m memfront.guard.studies.recording FOLDER [--data-dir DIR] [--second] [--mark-only]

The folder holds replies and marks by the ids of their problems, but no benchmark's question or key.
"""

import argparse
import json
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from memfront.core import cache, datasets, files, kept, models, paths, recordings
from memfront.core.errors import InputError
from memfront.core.files import PathLike
from memfront.core.profiles import Profile
from memfront.guard.backends.local import LocalModel
from memfront.guard.backends.sampling import Backend, Reply, Request, Sampling
from memfront.guard.logic.puzzles import parse
from memfront.guard.logic.solver import solve
from memfront.guard.problem import FIELDS, Problem, data_hash
from memfront.guard.studies import experiment, placebo, plans, scoring, store
from memfront.guard.studies.experiment import KNOWN, PLAN, SCREEN, Part
from memfront.guard.studies.store import Sample

COMMAND = "python -m memfront.guard.studies.recording FOLDER --data-dir DIR"
ONE_FILE = "replies.jsonl"  # in which an earlier release kept all of a recording's replies


class Recorded(NamedTuple):
    part: Part
    problems: list[Problem] | None  # unknown until the screen is complete
    samples: list[Sample]  # number 0 is greedy, and a pool's are 1 to N


@dataclass(frozen=True)
class Replay:
    """A model that is not asked: it gives what it once said, by prompt hash and sample number."""

    name: str
    facts: dict[str, Any]
    replies: Mapping[tuple[str, int], Reply] = field(default_factory=dict)

    def identity(self) -> dict[str, Any]:
        return self.facts

    def generate(
        self, requests: Sequence[Request], sampling: Sampling
    ) -> Iterator[tuple[Request, Reply]]:
        for request in requests:
            number = request.sample + (sampling.temperature > 0)
            if reply := self.replies.get((request.prompt_hash, number)):
                yield request, reply


def _file(folder: Path, part: Part, pool: int) -> Path:
    name = re.sub(r"\W+", "_", part.name)
    return folder / "replies" / f"{name}{'.pool' * pool}.jsonl"


def record(
    folder: Path, backend: Backend, data_dir: PathLike | None, plan: Sequence[Part] = PLAN
) -> list[Recorded]:
    """Add the replies that the folder lacks, and give all that the plan asks for."""
    done: list[Recorded] = []
    known: list[Problem] | None = None
    for part in plan:
        waits = part.task == KNOWN and known is None
        problems = None if waits else part.load(data_dir, known or ())
        samples = []
        for pool, study in enumerate(part.studies(problems) if problems else ()):
            found = study.run(backend, path := _file(folder, part, pool), keep_problems=False)
            if not path.stat().st_size:
                path.unlink()
            samples += [replace(sample, number=pool + sample.number) for sample in found]
        if problems and part.name == SCREEN and len(samples) == len(problems):
            right = {*scoring.score(samples).query("paper_correct").problem}
            known = [problem for problem in problems if problem.id in right]
        done.append(Recorded(part, problems, samples))
    return done


def texts(folder: Path, plan: Sequence[Part]) -> Iterator[tuple[str, str, str, str, int, str]]:
    """Each reply on file, after its place in the scores."""
    for line in _one_file(folder):
        task = experiment.name_of(line["task"], line["prompts"])
        yield line["model"], task, line["id"], line["strategy"], line["sample"], line["text"]
    for path, pool in ((_file(folder, part, pool), pool) for part in plan for pool in (0, 1)):
        for sample in store.read_samples(path) if path.exists() and path.stat().st_size else ():
            yield *sample.place[:-1], pool + sample.number, sample.reply.text


def _one_file(folder: Path) -> list[Mapping[str, Any]]:
    path = folder / ONE_FILE
    return [row.fields for row in store.read_lines(path, ())] if path.exists() else []


def take_over(
    old: Path, folder: Path, backend: Backend, data_dir: PathLike | None, plan: Sequence[Part]
) -> None:
    """Resume from a recording that has its replies in one file."""
    said = {
        (line["prompt_hash"], line["sample"]): Reply(*(line[name] for name in Reply._fields))
        for line in _one_file(old)
        if line["model"] == backend.name
    }
    if said:
        record(folder, Replay(backend.name, backend.identity(), said), data_dir, plan)


def mark(folder: Path, backend: Backend, done: Sequence[Recorded], command: str = COMMAND) -> None:
    """Write the scores, the guessers' outcomes, our own puzzles and the manifest."""
    guesses, puzzles, parts = list[Sample](), [], []
    for part, problems, samples in done:
        guesses += placebo.guessers(samples, problems) if problems else []
        puzzles += problems if problems and part.task in experiment.PUZZLES else []
        parts.append(asdict(part))
        if problems is not None:
            parts[-1] |= {"asked": len(problems), "data_hash": data_hash(problems)}
    scoring.write_scores(folder / "scores.csv", scoring.score(s for r in done for s in r.samples))
    guessed = placebo.outcomes(scoring.score(guesses))
    guessed["format_version"] = store.FORMAT_VERSION
    files.write_csv(folder / "placebo.csv", guessed, "%.6g")
    rows = [json.dumps({name: getattr(puzzle, name) for name in FIELDS}) for puzzle in puzzles]
    files.write_text(folder / "puzzles.jsonl", "".join(f"{row}\n" for row in rows))
    facts = {"models": {backend.name: backend.identity()}, "parts": parts}
    made = recordings.manifest(command, **facts, seed=0, thinking=False)
    files.write_json(folder / "manifest.json", made)


def shipped() -> list[Path]:
    """The first model's folder, which holds the second's."""
    return [path for path in map(paths.recorded, ("guard", "guard/second")) if path.exists()]


def models_for(profile: Profile) -> dict[str, Sequence[Part]]:
    """What `full` or `paper` records: by default, `full` repeats the shipped recordings."""
    chosen: dict[str, Sequence[Part]] = {models.SMOL_3B: PLAN, models.SMOL_1_7B: experiment.SECOND}
    if profile.models or profile.name == "paper":
        chosen = dict.fromkeys(profile.models or plans.PAPER_MODELS, PLAN)
    return {name: [part.at_most(profile.limit) for part in plan] for name, plan in chosen.items()}


def most_calls(plan: Sequence[Part]) -> int:
    """If the model knows every question of the screen."""
    return sum(part.problems * part.each for part in plan)


def folders_for(profile: Profile, fresh: bool = False) -> list[Path]:
    """Record each of a profile's own models, as far as that has not been done."""
    chosen, folders = models_for(profile), []
    usual = (profile.name, profile.models, profile.dtype) == ("full", (), "auto")
    dtype = "int8" if usual and profile.device in ("auto", "cpu") else profile.dtype
    used = plans.backends(replace(profile, models=tuple(chosen), dtype=dtype), stream=True)
    command = f"memfront reproduce --only guard --profile {profile.name}"
    for backend in used:
        folders.append(folder := kept.folder(profile, "guard", backend.name))
        work = (folder, backend, profile.data_dir, chosen[backend.name])
        with kept.recording(folder):
            if fresh:
                shutil.rmtree(folder / "replies", ignore_errors=True)
            elif not (folder / "replies").exists():
                together = used[:1] if usual else used
                key = cache.digest([profile.base_url, *((b.name, b.identity()) for b in together)])
                take_over(paths.cache() / "results/guard" / key, *work)
            mark(folder, backend, record(*work), command)
            solve_all(folder, profile.data_dir, profile.limit)
    return folders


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
        backend: Backend = LocalModel(name, dtype="int8", stream=True)
        backend = Replay(name, backend.identity()) if asked.mark_only else backend
        chosen = [part for part in plan if not asked.part or part.name in asked.part]
        done = record(asked.folder, backend, asked.data_dir, chosen)
        if not asked.part:
            mark(asked.folder, backend, done, COMMAND + " --second" * asked.second)
        if not (asked.part or asked.second):
            solve_all(asked.folder, asked.data_dir)
    except InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
