"""The compiled sweep against the authors' files, and against a plain reading of the definition."""

import math
import random
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memfront import InputError, report, support
from memfront.core import stats
from memfront.report import cells, ledger
from memfront.support import kernels, run_files, runs, tables
from memfront.support.batches import Stream
from memfront.support.beliefs import compare
from memfront.support.settings import OP_FAMILIES, QUERIES, Settings

UPDATES = [
    lambda a, b, c: (a + c, b),
    lambda a, b, c: (a - c, b),
    lambda a, b, c: (a, b + c),
    lambda a, b, c: (a, b - c),
    lambda a, b, c: (a + b, b),
    lambda a, b, c: (a, b + a),
    lambda a, b, c: (a - b, b),
    lambda a, b, c: (a, b - a),
]
ANSWERS = [lambda a, b: a, lambda a, b: b, lambda a, b: a + b, lambda a, b: a - b]


def apply(pairs, op, value, s):
    if op >= 8:
        return [pair for pair in pairs if pair[op - 8] % s.observe_mod == value]
    return [tuple(x % s.modulus for x in UPDATES[op](*pair, value)) for pair in pairs]


def plain_program(rng, length, s):
    offset = rng.randrange(s.modulus)
    pairs, steps = [(a, (a + offset) % s.modulus) for a in range(s.modulus)], []
    for _ in range(length):
        if rng.random() < s.observe_prob:
            register = int(rng.random() >= 0.5)
            step = 8 + register, rng.choice(sorted({x[register] % s.observe_mod for x in pairs}))
        else:
            op = rng.choice(OP_FAMILIES[s.op_family])
            step = op, rng.randint(1, s.modulus - 1) if op < 4 else 0
        steps.append(step)
        pairs = apply(pairs, *step, s)
    rng.choice(pairs)
    return offset, steps, pairs


def four_metrics(predicted, target):
    guess, truth = Counter(predicted), Counter(target)
    chance = {item: guess[item] / len(predicted) for item in truth}
    loss = -sum(truth[item] * math.log(max(chance[item], 1e-9)) for item in truth) / len(target)
    top = min(guess, key=lambda item: (-guess[item], item))
    return [sum(chance.values()), loss, top in truth, len(truth)]


def plain_metrics(offset, steps, target, query, s):
    p, start = s.modulus, min(s.capacities[0], s.modulus)
    slots = [(i * p // start, (i * p // start + offset) % p) for i in range(start)]
    for step in steps:
        slots = apply(slots, *step, s)
    belief = slots or [(a, b) for a in range(p) for b in range(p)]
    answers = [[ANSWERS[query](*pair) % p for pair in pairs] for pairs in (belief, target)]
    memory = [not slots, len(slots), len(slots) / start, len(target)]
    return four_metrics(*answers) + four_metrics(belief, target) + memory


def plain_sweep(s):
    rng, rows = random.Random(s.seed + 10000), []
    for length in s.lengths:
        for query in map(QUERIES.index, s.queries):
            programs = []
            while size := min(s.batch_size, s.examples - len(programs)):
                for _ in range(size):
                    rng.randint(length, length)
                programs += [plain_program(rng, length, s) for _ in range(size)]
            for k in s.budgets:
                each = [plain_metrics(d, steps[:k], end, query, s) for d, steps, end in programs]
                rows.append(np.mean(each, axis=0))
    return np.array(rows)


def small(low, high):
    return st.lists(st.integers(low, high), min_size=1, max_size=3)


SETTINGS = st.builds(
    Settings,
    modulus=st.integers(2, 18),
    observe_mod=st.integers(1, 20),
    observe_prob=st.sampled_from([0, 0.3, 0.7, 1]),
    capacities=st.tuples(st.integers(1, 20)),
    lengths=small(0, 9),
    budgets=small(0, 11),
    examples=st.integers(1, 7),
    batch_size=st.integers(1, 8),
    seed=st.integers(-20000, 2**70),
    op_family=st.sampled_from(list(OP_FAMILIES)),
    queries=st.lists(st.sampled_from(QUERIES), min_size=1, max_size=3),
)


@given(SETTINGS)
def test_any_flags_agree_with_the_plain_definition(settings):
    measured = runs.measure(settings)[list(run_files.AUTHORS_NAMES)]
    np.testing.assert_allclose(measured, plain_sweep(settings), atol=1e-10)


@given(SETTINGS, st.sampled_from(["stride", "random", "lazy"]))
def test_the_kernel_agrees_with_the_plain_executor_for_every_start(settings, start):
    length, memory = settings.lengths[0], support.Memory(settings.capacities[0], start, seed=5)
    batch = Stream(settings).draw(length)
    followed = support.trace(batch.program(0), memory)
    np.testing.assert_allclose(
        batch.beliefs()[0][tuple(followed.targets[-1].pairs)], followed.targets[-1].probabilities
    )
    for k, row in enumerate(batch.score(memory, "A", tuple(range(length + 1)))[0]):
        fast = dict(zip(kernels.METRICS, row, strict=True))
        plain = compare(followed.belief(k), followed.targets[-1])
        plain["exact_rate"] = float(plain["total_variation"] < 1e-12 and plain["recall"] > 0)
        plain["active_slots"] = followed.table().slots[k]
        plain["slot_weight"] = followed.belief(k).weights.sum()
        assert {name: fast[name] for name in plain} == pytest.approx(plain, abs=1e-10)


def test_every_reference_run_agrees_to_1e_5(shared):
    paths = sorted((shared / "reference/executor").glob("*/metrics_final.csv"))
    assert len(paths) == 9
    for path in paths:
        theirs, name = run_files.read_run(path), path.parent.name
        results = support.sweep(support.PHASES[name.split("_")[0]])
        ours = run_files.as_authors(results[results.slot_capacity == theirs.slot_capacity[0]], name)
        pd.testing.assert_frame_equal(ours.reset_index(drop=True), theirs, rtol=0, atol=1e-5)


def test_the_cells_drawn_on_figures_are_the_ledgers():
    drawn, claims = report.published("support_cells"), ledger.claims()
    assert list(drawn.published) == [claims[id].published for id in drawn.id]


def test_a_large_modulus_floors_the_uniform_fallback():
    settings = Settings(40009, 50, 1, [1], [3], [3], examples=4, queries=["A"])
    row = runs.measure(settings).iloc[0]
    assert row.empty_rate == 1
    assert row.belief_nll == pytest.approx(-math.log(1e-9))


@pytest.mark.parametrize(("p", "m", "prime"), [(13, 4, True), (31, 5, True), (32, 5, False)])
def test_the_lazy_threshold_is_sharp_for_primes_only(p, m, prime):
    enough = math.ceil(p / m)
    settings = Settings(p, m, capacities=[enough - 1, enough], examples=200, init_strategy="lazy")
    exact = support.by_length(support.sweep(settings), "exact_rate").min(axis="columns")
    assert (exact[enough] == 1) == prime and exact[enough - 1] < 1


@pytest.mark.parametrize("capacity", [4, 10])  # with 10 of 11 slots, few programs lose anything
def test_intervals_cover_the_truth_about_95_times_in_100(capacity):
    base = Settings(capacities=[capacity], lengths=[3], budgets=[3], examples=16)
    truth = support.at_full_budget(support.sweep(base, examples=30000)).iloc[0]
    samples = [runs.measure(Settings(**vars(base) | {"seed": seed})) for seed in range(200)]
    rows = tables.over_queries(pd.concat(s.assign(k=k) for k, s in enumerate(samples)))
    for metric in ("query_mass", "belief_mass", "empty_rate", "recall"):
        low, high = rows[f"{metric}_low"], rows[f"{metric}_high"]
        assert 0.9 <= ((low <= truth[metric]) & (truth[metric] <= high)).mean() < 1
        assert (low < high).all()


def test_a_sample_that_never_errs_still_has_an_interval():
    row = support.at_full_budget(support.sweep(capacities=[11], examples=25)).iloc[0]
    assert row.belief_mass == 1 and 0.95 < row.belief_mass_low < 0.99


def test_other_seeds_agree_with_the_papers_cells_and_another_task_does_not():
    paper = report.published("support_cells").query("phase == 'pilot'")

    def disagreements(**changes):
        rows = support.at_full_budget(support.sweep(support.PHASES["pilot"], **changes))
        count = 0
        for cell in paper.itertuples():
            row = rows.query("slot_capacity == @cell.slot_capacity and length == @cell.length")
            ours = cells.replication(*stats.estimates(row, cell.metric), len(paper))
            count += not ours.low <= cell.published <= ours.high
        return count

    assert sum(disagreements(seed=seed) > 0 for seed in range(10)) <= 1
    assert disagreements(observe_prob=0.5) >= 5


def test_an_unknown_metric_lists_the_known():
    with pytest.raises(InputError, match="query_mass"):
        support.by_length(support.sweep(support.PHASES["smoke"]), "mass")
