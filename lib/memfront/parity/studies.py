"""Measurements behind the paper's remarks and pitfalls. Each is pure, so that it can be cached."""

import time
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from memfront.parity.benchmark.scoring import marks, score, score_on
from memfront.parity.benchmark.suites import Suite, suite
from memfront.parity.benchmark.tasks import TIER1, TIER2, TIER3, Task
from memfront.parity.circuits import pitfalls
from memfront.parity.families import build
from memfront.parity.machine.circuit import Circuit
from memfront.parity.machine.parser import parse
from memfront.parity.survey import row


def unseen_keys(count: int) -> list[str]:
    """Fixed keys that nothing was tuned on, so that a notebook repeats exactly."""
    return [f"unseen-{index}" for index in range(count)]


def by_suite(circuit: Circuit, task: Task, count: int, final: bool) -> pd.DataFrame:
    """One score for each of `count` unseen suites."""
    scores = (score(circuit, task, key, final) for key in unseen_keys(count))
    return pd.DataFrame({"key": s.keys[0], "accuracy": s.accuracy} for s in scores)


def cheats(suites: int) -> pd.DataFrame:
    """Each cheat and an honest rival, on the suite that the cheat has seen and on others."""
    public, dev = suite(TIER1, final=True), suite(TIER2)
    entries = [
        ("mined", "q=50", pitfalls.mined(public, 50), public),
        ("mask", "q=55", build("mask", TIER1, 55), public),
        ("leaked", "the dev secrets", pitfalls.leaked(dev), dev),
        ("isd", "T=6", build("isd", TIER2, 6), dev),
    ]
    rows = []
    for family, setting, circuit, seen in entries:
        unseen = score(circuit, seen.task, unseen_keys(suites), final=True)
        rows.append(row(family, setting, score_on(circuit, seen)) | {"suite": "seen"})
        rows.append(row(family, setting, unseen) | {"suite": "unseen"})
    return pd.DataFrame(rows)


def pivot_columns(instances: Suite) -> np.ndarray:
    """(instances, columns): whether a column is independent of those before it. Sums are ranks."""
    n, _, m, _ = instances.task.spec
    bits = instances.inputs[:, : m * n].reshape(-1, m, n).astype(np.int64)
    columns = (bits << np.arange(m)[:, None]).sum(1)
    for index in range(n):
        later = columns[:, index + 1 :]
        np.minimum(later, later ^ columns[:, index, None], out=later)
    return columns != 0


def fitting_candidates(instances: Suite) -> np.ndarray:
    """For each instance, how many sets of k columns explain its labels, by trying them all."""
    n, k, m, _ = instances.task.spec
    rows, labels = np.hsplit(instances.inputs[:, : m * n + m], [m * n])
    parities = rows.reshape(-1, m, n)[:, :, list(combinations(range(n), k))].sum(3) % 2
    return (parities == labels[:, :, None]).all(1).sum(1)


def deficient_suite(repeated: int, task: Task = TIER3, secrets: int = 256) -> Suite:
    """Valid instances of a mask task whose last rows repeat the first, so that rank falls short."""
    n, _, m, _ = task.spec
    fewer = task.sized(task.spec._replace(m_train=m - repeated))
    drawn = suite(fewer, "deficient", secrets=secrets, repetitions=2)
    rows, labels = np.hsplit(drawn.inputs, [n * (m - repeated)])
    inputs = np.hstack([rows, rows[:, : n * repeated], labels, labels[:, :repeated]])
    return replace(drawn, task=task, inputs=inputs)


def recovery_by_rank(circuits: dict[str, Circuit]) -> pd.DataFrame:
    """Tier-3 recovery on instances with 0, 1 or 2 redundant rows."""
    suites = {TIER3.spec.m_train - lost: deficient_suite(lost) for lost in range(3)}
    return pd.DataFrame(
        {"rank": rank, "instances": len(drawn)}
        | {name: marks(c, drawn).mean() for name, c in circuits.items()}
        for rank, drawn in suites.items()
    )


def overheads() -> pd.DataFrame:
    """Instructions against the bit operations of a machine that may branch and index."""
    n, k, m, _ = TIER3.spec

    def one_more(family: str) -> int:
        return build(family, TIER3, 2).instructions - build(family, TIER3, 1).instructions

    rows = [
        ("one candidate", one_more("enum"), "m(k + 1)", m * (k + 1)),
        ("one Gray step", one_more("scan"), "n + 3", n + 3),
        ("one ISD restart", one_more("isd"), "m²(m + 1) + m²", m * m * (m + 2)),
        (
            "elimination and basis",
            build("scan", TIER3, 0).instructions,
            "m²(n + 1) + mn",
            m * m * (n + 1) + m * n,
        ),
    ]
    frame = pd.DataFrame(rows, columns=["work", "instructions", "counted_as", "bit_operations"])
    return frame.assign(overhead=frame.instructions / frame.bit_operations)


def run_times(texts: dict[str, str], task: Task = TIER3) -> pd.DataFrame:
    """CPU seconds of each stage of scoring, once the kernels are loaded. Not to be cached."""
    rows = []
    for name, text in [*texts.items()][:1] + [*texts.items()]:
        clock = [time.process_time()]
        dev = suite(task)
        clock.append(time.process_time())
        circuit = parse(text)
        clock.append(time.process_time())
        marks(circuit, dev)
        clock.append(time.process_time())
        rows.append((name, circuit.instructions, *np.diff(clock), clock[-1] - clock[0]))
    return pd.DataFrame(
        rows[1:], columns=["circuit", "instructions", "suite", "parse", "run", "total"]
    )
