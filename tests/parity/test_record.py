"""Our own families, the search for their settings, and adjudication."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest

from memfront import parity
from memfront.parity.benchmark import ranks
from memfront.parity.benchmark.adjudication import Count, Verdict
from memfront.parity.benchmark.scoring import marks, score_on
from memfront.parity.benchmark.suites import unseen_keys
from memfront.parity.record import columns, tuning, weights
from memfront.parity.record.decoder import draft
from memfront.parity.record.design import BANDS

TIER3 = parity.TASKS["tier3"]
TARGETS = {20: 24_100, 40: 31_300, 60: 37_400, 80: 45_600, 100: 76_500}


@pytest.mark.parametrize("widths", [(8,), (8, 8), (6, 6, 6), (2, 8, 8)])
def test_weight_tests_on_every_column(widths):
    b, rows = parity.Builder(), sum(widths)
    bits = b.cells("bit", rows)
    coded = weights.encode(columns.pack(bits, widths))
    tests = list(product(range(6), (True, False)))
    circuit = b.finish(bits, [weights.rejects(coded, *test) for test in tests])
    inputs = (np.arange(2**rows)[:, None] >> np.arange(rows) & 1).astype(np.int8)
    weight = inputs.sum(1)
    for (w, exact), passes in zip(tests, (parity.run(circuit, inputs) == 0).T, strict=True):
        if exact:
            assert np.array_equal(passes, (weight == w) | (weight == w - 1))
        else:
            assert passes[weight <= w].all() and not passes[weight > w + 1].any()
            assert passes[weight == w + 1].mean() < 0.1


@pytest.mark.parametrize("band", [20, 40, 60, 80, pytest.param(100, marks=pytest.mark.slow)])
def test_each_band_holds_below_its_target(band):
    verdict = parity.adjudicate(
        parity.parse(parity.build("record", TIER3, band).text()), band, "audit"
    )
    assert verdict.holds and verdict.energy <= TARGETS[band]
    assert len({count.fingerprint for count in verdict.audits}) == (98 if band == 100 else 16)


def test_band_100_in_tiers_3_and_2():
    circuit = parity.build("record", TIER3, 100, steps=0)
    assert circuit.energy <= TARGETS[100]
    assert parity.score(circuit, TIER3, ["mask-dev", *unseen_keys(7)]).accuracy == 1
    joint = parity.build("record", "tier2", 100, steps=0)
    assert parity.score(joint, "tier2", "unseen").advantage >= 0.99


@pytest.mark.parametrize("spec", [parity.Spec(32, 5, 18, 0), parity.Spec(27, 4, 16, 0)])
def test_safe_pivots_recover_what_counting_predicts(spec):
    cells = (6, 6, 6) if spec.m_train == 18 else (8, 8)
    design = parity.Design(cells, spec.n_bits, 70, safety=20, exact=True, shift=5)
    drawn = parity.suite(TIER3.sized(spec), "counting", secrets=4000, repetitions=1)
    recovery = marks(draft(spec, design), drawn).mean()
    assert recovery == pytest.approx(design.coverage(spec), abs=0.025)


def test_a_second_basis_only_adds_secrets_and_a_skipped_column_only_loses_some():
    drawn = parity.suite(TIER3, "second", secrets=1000, repetitions=1)
    one = parity.Design((8, 8, 2), safety=20, exact=True)
    up_to_two = {9: 11, 4: 46, 0: 92}  # the states of at most two of the 13 - skipped columns
    skipping = [replace(one, second_states=n, exchanges=9, skipped=s) for s, n in up_to_two.items()]
    found = np.array([marks(draft(TIER3.spec, design), drawn) for design in (one, *skipping)])
    gained = np.diff(found.astype(int), axis=0)
    assert (gained >= 0).all() and (gained.sum(1) > 20).all()


def fitting_candidates(instances):
    """For each instance, how many sets of k columns explain its labels, by trying them all."""
    n, k, m, _ = instances.task.spec
    rows, labels = np.hsplit(instances.inputs[:, : m * n + m], [m * n])
    parities = rows.reshape(-1, m, n)[:, :, list(combinations(range(n), k))].sum(3) % 2
    return (parities == labels[:, :, None]).all(1).sum(1)


@pytest.mark.parametrize("repeated", [0, 2, 4])
def test_certain_ignores_rank(repeated):
    task = TIER3.sized(parity.Spec(13, 4, 12, 0))
    drawn = ranks.deficient_suite(repeated, task, secrets=100)
    assert ranks.pivot_columns(drawn).sum(1).max() == 12 - repeated
    assert (fitting_candidates(drawn) == 1).all()
    assert score_on(parity.build("certain", task, steps=0), drawn).accuracy == 1


def test_certain_on_every_valid_instance_of_a_tiny_task():
    task = TIER3.sized(parity.Spec(4, 2, 3, 0))
    inputs = np.array(list(product((0, 1), repeat=15)))
    every = replace(parity.suite(task, secrets=1), inputs=inputs)
    valid = inputs[fitting_candidates(every) == 1]
    masks = parity.run(parity.build("certain", task), valid)
    labels = np.einsum("imn,in->im", valid[:, :12].reshape(-1, 3, 4), masks) % 2
    assert (masks.sum(1) == 2).all() and np.array_equal(labels, valid[:, 12:])


@pytest.mark.slow
def test_certain_at_full_size():
    by_rank = ranks.recovery_by_rank({"certain": parity.build("certain", TIER3)})
    assert (by_rank.certain == 1).all()


@pytest.mark.parametrize("cells", [(6, 6, 6), (8, 8, 2), (8, 3)])
@pytest.mark.parametrize(("late", "mixing"), [*product((False, True), repeat=2)])
def test_the_reduced_system_holds_for_the_secret(cells, late, mixing):
    dev, width = parity.suite(TIER3), min(32, sum(cells) + 16)
    design = parity.Design(cells, width, safety=20, late=late, mixing=mixing)
    for index in np.flatnonzero(dev.secrets.max(1) < width)[::100]:
        reduced, origins = parity.reduced_system(TIER3.spec, design, dev.inputs[index])
        chosen = np.isin(origins, dev.secrets[index])
        assert np.array_equal(reduced[:, :-1] @ chosen % 2, reduced[:, -1])


@pytest.mark.parametrize("width", range(1, 9))
def test_unpacking_and_parity_on_every_cell(width):
    b = parity.Builder()
    bits = b.cells("bit", width)
    (cell,) = columns.pack(bits, [width])
    circuit = b.finish(bits, [*columns.unpack(cell, width), columns.parity(cell)])
    inputs = (np.arange(2**width)[:, None] >> np.arange(width) & 1).astype(np.int8)
    assert np.array_equal(parity.run(circuit, inputs), np.c_[inputs, inputs.sum(1) % 2])


@pytest.mark.parametrize("band", [40, 60, 80])
@pytest.mark.parametrize(
    "settings", ["columns=22 states=5", "cells=8 columns=20", "cells=8,8 columns=29"]
)
def test_a_band_takes_settings_that_leave_no_room_for_its_refinements(band, settings):
    design = BANDS[band].changed(settings.split())
    circuit = parity.build("record", TIER3, design, steps=0)
    assert circuit.energy < TARGETS[100]
    assert parity.score(circuit, TIER3).accuracy > 0 or design.rows == 8


def test_search_finds_a_cheap_design_that_reaches_its_goal(monkeypatch):
    monkeypatch.setattr(tuning, "SAFETIES", (4, 6))
    trial = parity.search(0.08, margin=1, secrets=512)
    assert trial.recovery - trial.spread >= 0.07 and trial.energy < 0.85 * TARGETS[20]
    assert (
        parity.score(parity.build("record", TIER3, trial.design, steps=0), TIER3).accuracy >= 0.08
    )


@pytest.mark.slow
def test_search_gives_the_stored_band():
    assert parity.search(0.6).design == BANDS[60]


def test_settings_read_back():
    assert all(parity.Design().changed(d.settings()) == d for d in BANDS.values())


@pytest.mark.parametrize(
    ("band", "dev", "audits", "holds"),
    [
        (20, 205, [410, 2048], True),
        (20, 205, [409, 2048], False),
        (20, 204, [2048, 2048], False),
        (100, 1024, [2043, 2043], True),
        (100, 1024, [2043, 2042], False),
        (100, 1023, [2048, 2048], False),
    ],
)
def test_the_rule_for_a_band(band, dev, audits, holds):
    counts = tuple(Count("key", 2048, recovered, "", "") for recovered in audits)
    verdict = Verdict(band, 1, 2, "", Count("dev", 1024, dev, "", ""), counts)
    assert verdict.holds == holds
    assert ("95% interval" in repr(verdict)) == (band == 100)
