"""Record paper 4 on the real benchmarks: under an hour on one core, and resumable.

    python benchmarks/guard_record.py DATA_DIR SAMPLES_FILE --allow-code

The replies stay in SAMPLES_FILE. Only ids and numbers go to data/recorded/guard.
"""

import argparse

from memfront import guard
from memfront.core import files, paths, recordings
from memfront.core.models import SMOL_1_7B, SMOL_360M
from memfront.core.profiles import Profile
from memfront.guard.marking import sandbox
from memfront.guard.studies import plans, scoring
from memfront.guard.studies.study import FACTORIAL

# model, task, problems, the longest reply in tokens
CELLS = [
    (SMOL_360M, "trivia_qa", 50, 96),
    (SMOL_360M, plans.PUZZLES, 50, 96),
    (SMOL_360M, "arc", 50, 96),
    (SMOL_360M, "gsm_hard", 50, 160),
    (SMOL_360M, "hotpot_qa", 30, 96),
    (SMOL_360M, "humaneval", 12, 192),
    (SMOL_1_7B, "trivia_qa", 50, 96),
    (SMOL_1_7B, plans.PUZZLES, 10, 96),
]


def record(data_dir: str, samples_file: str, allow_code: bool) -> None:
    sandbox.require(allow_code)
    samples, cells = {}, []
    for name, task, count, max_tokens in CELLS:
        model = guard.LocalModel(name, "cpu", stream=True)
        sampling = guard.Sampling(0.6, max_tokens)
        problems = guard.load_task(task, count, data_dir)
        studies = [guard.Study(problems, FACTORIAL, 1, sampling, task)]
        if task == plans.PUZZLES:
            studies.append(guard.Study(problems, "M0", plans.N + 1, sampling, task))
        for study in studies:
            samples |= {sample.place: sample for sample in study.run(model, samples_file, print)}
        facts = {"problems": count, "data_hash": guard.data_hash(problems)}
        cells.append({"model": name, "task": task} | model.identity() | facts | vars(sampling))
    folder = paths.recorded("guard")
    scoring.write_scores(folder / "scores.csv", guard.score(samples.values(), allow_code))
    files.write_csv(folder / "solver.csv", plans.solver_results(Profile("full", data_dir=data_dir)))
    command = "python benchmarks/guard_record.py DATA_DIR SAMPLES_FILE --allow-code"
    files.write_json(folder / "manifest.json", recordings.manifest(command, cells=cells))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir")
    parser.add_argument("samples_file")
    parser.add_argument("--allow-code", action="store_true")
    record(**vars(parser.parse_args()))
