"""Paper 4's speed, in CPU seconds: generation against a plain loop, and the solver.

OMP_NUM_THREADS=1 python benchmarks/guard_speed.py [--data-dir DIR] [--problems N]
"""

import argparse

from calibration import cpu_seconds, loop_seconds

from memfront import guard
from memfront.core import datasets, models
from memfront.guard.backends import decoding

CORNERS = "M3,M3W,M3G,M3Q"


def generation(name: str, count: int, max_tokens: int) -> None:
    """The 2x2 with four samples, on problems with and without material to structure."""
    model, tokenizer = models.load(models.ModelSpec(name, device="cpu"))
    problems = [p for task in ("recall", "two_hops") for p in guard.load_task(task, count)]
    sampling = guard.Sampling(max_tokens=max_tokens)
    requests = guard.Study(problems, CORNERS, 4, sampling).requests
    jobs = [(request, sampling) for request in sorted(requests)]
    every = [(r._replace(stop=False), sampling) for r, places in requests.items() for _ in places]
    list(decoding.generate(model, tokenizer, [(jobs[0][0], guard.Sampling(0, 2))]))  # warm up

    fast, plain = [], []
    ours = cpu_seconds(lambda: fast.extend(decoding.generate(model, tokenizer, jobs)))
    theirs = cpu_seconds(lambda: plain.extend(decoding.generate_plainly(model, tokenizer, every)))
    for label, replies, seconds in (("generate() each", plain, theirs), ("memfront", fast, ours)):
        written = sum(reply.tokens for _, reply in replies)
        print(f"{label}: {len(replies)} replies, {written} tokens written, {seconds:.1f} s")
    print(f"{theirs / ours:.1f} times faster")

    greedy = guard.Study(problems, CORNERS, 1, guard.Sampling(0, max_tokens))
    arguments = (model, tokenizer, [(request, greedy.sampling) for request in greedy.requests])
    equal = set(decoding.generate(*arguments)) & set(decoding.generate_plainly(*arguments))
    print(f"greedy replies equal: {len(equal)} of {len(greedy.requests)}")


def solver(data_dir: str) -> None:
    puzzles = [row.text("puzzle") for row in datasets.load("zebralogic", "test", data_dir)]
    seconds = cpu_seconds(lambda: [guard.solve(text) for text in puzzles], repeats=3)
    print(f"{len(puzzles)} puzzles: {seconds:.2f} s, or {seconds / loop_seconds():.1f} loops")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=models.SMOL_135M)
    parser.add_argument("--problems", type=int, default=2, help="of each of two tasks")
    parser.add_argument("--max-tokens", type=int, default=48)
    parser.add_argument("--data-dir", help="with zebralogic/test.jsonl, to time the solver")
    chosen = parser.parse_args()
    if chosen.data_dir:
        solver(chosen.data_dir)
    generation(chosen.model, chosen.problems, chosen.max_tokens)
