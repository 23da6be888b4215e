"""Time paper 3's benchmark beside the plain loop of memory_plain.py, and compare their losses.

    python benchmarks/memory_speed.py [--tasks A,B --data-dir DIR] [--rows N] [--steps N]

Both sides follow the authors' recipe, shortened, on one thread. Times are CPU seconds, without
loading the model. Retrieval is lexical, and only our side pays for it and for the cache.
"""

import argparse
import os
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from calibration import cpu_seconds
from memory_plain import Plain, pairs_of

from memfront import memory
from memfront.core import models
from memfront.memory.model import fitting, gated
from memfront.memory.protocol import results
from memfront.memory.tasks import benchmarks

PHASES = ("fit", "training NLL", "evaluation")
seconds: Counter[tuple[str, str]] = Counter()


@contextmanager
def timed(side: str, phase: str) -> Iterator[None]:
    start = time.process_time()
    yield
    seconds[side, phase] += time.process_time() - start


@contextmanager
def counted(model: torch.nn.Module) -> Iterator[Counter[str]]:
    """The tokens fed to the model, and the operations of its weight matrices' products."""
    count: Counter[str] = Counter()

    def add(layer: torch.nn.Module, inputs: tuple[torch.Tensor], output: torch.Tensor) -> None:
        count["operations"] += 2 * inputs[0].numel() * output.shape[-1]

    linear = [layer for layer in model.modules() if isinstance(layer, torch.nn.Linear)]
    hooks = [layer.register_forward_hook(add) for layer in linear]
    hooks += [model.register_forward_pre_hook(lambda _, ids: count.update(tokens=ids[0].numel()))]
    yield count
    for hook in hooks:
        hook.remove()


def matmul_limit() -> float:
    """Operations a second in a large square product."""
    a = torch.randn(2048, 2048)
    return 2 * 2048**3 / cpu_seconds(lambda: a @ a, repeats=5)


def plain_run(plain: Plain, tasks: list[memory.Task], ours: memory.Results) -> dict[tuple, float]:
    """The NLL of every condition on every task. The retrieved memories are taken from our run."""
    recipe, nll = ours.settings.recipe, {}
    with timed("plain", "fit"):
        fitted = {task.name: plain.fit(task.train, recipe) for task in tasks}
    everything = sum(fitted.values()).clamp(-recipe.max_log_gate, recipe.max_log_gate)

    def note(condition: str, task: str, losses: torch.Tensor) -> None:
        tokens = ours.rows.loc[condition, task]["tokens"]
        nll[condition, task] = losses[: len(tokens)].sum().item() / tokens.sum()

    def retrieved(kind: str, task: str) -> list[str]:
        found = results.search(ours.scores, ours.settings.retrieval, kind)
        return [hits[0].id if hits else "" for hits in found["hits"][found["task"] == task]]

    for task in tasks:
        name, rows = task.name, task.evaluation
        by_descriptor, by_query = retrieved("descriptor", name)[0], retrieved("authors", name)
        with timed("plain", "training NLL"):
            for condition, s in (("train_before", None), ("train_after", fitted[name])):
                note(condition, name, plain.evaluate(pairs_of(task.train), s)[0])
        with timed("plain", "evaluation"):
            note("base", name, plain.condition(rows, None))
            note("gold_memory", name, plain.condition(rows, fitted[name]))
            note("composed_all_memories", name, plain.condition(rows, everything))
            losses = plain.condition(rows, fitted.get(by_descriptor))
            note("retrieved_descriptor_memory", name, losses)
            parts = []
            for id in set(by_query):  # rows that retrieve the same memory share batches
                alike = [row for row, found in zip(rows, by_query, strict=True) if found == id]
                parts.append(plain.condition(alike, fitted.get(id))[: len(alike)])
            note("retrieved_query_memory", name, torch.cat(parts))
            for id, s in fitted.items():
                note(f"memory:{id}", name, plain.evaluate(pairs_of(rows), s)[0])
    return nll


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", default="arithmetic,words,code,yesno,mc")
    parser.add_argument("--data-dir")
    parser.add_argument("--rows", type=int, default=8, help="training rows, and evaluation rows")
    parser.add_argument("--steps", type=int, default=4)
    given = parser.parse_args()
    torch.set_num_threads(1)
    settings = memory.Settings().change(
        model=models.SMOL_135M,
        device="cpu",
        dtype="fp32",
        tasks=given.tasks.split(","),
        data_dir=given.data_dir,
        train_per_task=given.rows,
        eval_per_task=given.rows,
        steps=given.steps,
        retrieval_method="lexical",
        retrieval_compare_methods=(),
    )
    tasks, spec = benchmarks.load(settings), models.resolve(settings.model)
    model = gated.load(spec)

    # Each call finds the work of those before it in the cache, so its time is one phase's.
    with timed("ours", "fit"):
        fitting.fit_all(
            [fitting.Job(task.name, spec, settings.recipe, task.train) for task in tasks]
        )
    with timed("ours", "evaluation"), counted(model.model) as count:
        memory.run(settings.change(train_nll=False))
    limit = matmul_limit()
    with timed("ours", "training NLL"):
        ours = memory.run(settings)
    nll = plain_run(Plain(model.model, model.tokenizer), tasks, ours)

    for side in ("plain", "ours"):
        seconds[side, "whole run"] = sum(seconds[side, phase] for phase in PHASES)
    print(f"{'':14}{'plain s':>9}{'ours s':>9}{'ratio':>7}")
    for phase in (*PHASES, "whole run"):
        slow, fast = seconds["plain", phase], seconds["ours", phase]
        print(f"{phase:14}{slow:9.1f}{fast:9.1f}{slow / fast:7.2f}")
    totals = ours.rows.groupby(["condition", "task"])[["loss", "tokens"]].sum()
    gap = max(abs((totals["loss"] / totals["tokens"])[key] - value) for key, value in nll.items())
    print(f"largest difference among {len(nll)} NLL values: {gap:.1e}")
    speed = count["tokens"] / seconds["ours", "evaluation"]
    ceiling = limit * count["tokens"] / count["operations"]
    print(
        f"evaluation computes {speed:.0f} tokens a second; matrix products at "
        f"{limit / 1e9:.0f} GFLOP/s would allow {ceiling:.0f} ({speed / ceiling:.0%})"
    )
    if not gap <= 1e-4:
        sys.exit("the losses differ by more than 1e-4")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as empty:
        os.environ["MEMFRONT_CACHE"] = empty
        main()
