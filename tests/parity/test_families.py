"""The paper's circuits, and other people's."""

import csv
import gzip
import hashlib
from itertools import product

import numpy as np
import pytest

from memfront import parity
from memfront.core import paths
from memfront.core.errors import InputError
from memfront.parity.benchmark import ranks, suites
from memfront.parity.benchmark.scoring import marks
from memfront.parity.circuits.frugal import frugal_scan

NAMES = {"gray-scan": "scan", "mask-decoder": "mask", "enumeration": "enum"}


def rows_of(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def check_point(task, family, setting, row):
    knob, *outputs = (int(part.split("=")[1]) for part in setting.split())
    circuit = parity.build(NAMES.get(family, family), task, knob, outputs=[*outputs, None][0])
    score = vars(parity.score(circuit, task))
    names = ["instructions", "energy", "correct", "total"]
    assert [score[name] for name in names] == [int(row[name]) for name in names], row


def test_published_points_are_exact():
    for row in rows_of(paths.published("parity_points.csv")):
        if int(row["instructions"]) < 300_000:
            check_point(row["task"], row["family"], row["setting"], row)


@pytest.mark.parametrize("long", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_every_reference_point_is_exact(shared, long):
    rows = rows_of(shared / "reference/parity/points.csv")
    for row in rows:
        if (int(row["instructions"]) > 270_000) == long:
            check_point(f"tier{row['tier']}", row["family"], row["knob"], row)


def test_other_peoples_circuits_get_their_published_scores(shared):
    folder = shared / "reference/parity"
    drawn = {name: suites.seeded(name, list(range(1000))) for name in ("small", "medium")}
    for row in rows_of(folder / "manifest.csv"):
        circuit, (kind, size) = parity.load(folder / row["file"]), row["task"].split("-")
        raw = (folder / row["file"]).read_bytes()
        raw = gzip.decompress(raw) if row["file"].endswith(".gz") else raw
        assert hashlib.sha256(raw).hexdigest() == row["sha256_uncompressed"]
        assert circuit.energy == int(row["published_energy"])
        assert circuit.instructions == int(row["instructions"])
        if kind == "parity":
            instances = drawn[size.removesuffix("50")]
            inputs, targets = instances.inputs, instances.targets
            assert parity.score(circuit, size, "any key").accuracy >= 0.5
        elif kind == "matmul":
            side = int(size.split("x")[0])
            a, b = pair = np.random.default_rng(0).integers(-128, 128, (2, side, side))
            inputs, targets = pair.reshape(1, -1), (a @ b).astype(np.int8).reshape(1, -1)
        else:
            inputs = np.array(list(product((0, 1), repeat=int(size))))
            targets = (inputs == inputs[:, ::-1]).all(1, keepdims=True)
        right = parity.run(circuit, inputs) == targets
        assert f"{right.sum()}/{right.size}" == row["scorer_accuracy"]


def test_the_full_scan_misses_a_reported_instance_of_rank_17():
    drawn = parity.suite("tier3", "packedscan-382794-pr2-adjudication-20261005-a", final=True)
    scan = parity.build("scan", "tier3")
    assert (scan.instructions, scan.energy) == (1_772_808, 43_325_468)
    assert np.flatnonzero(ranks.pivot_columns(drawn).sum(1) < 18).tolist() == [748]
    assert np.flatnonzero(marks(scan, drawn) == 0).tolist() == [748]
    assert drawn.secrets[748].tolist() == [1, 3, 12, 26, 31]


def test_the_scan_drops_a_null_vector_and_certain_does_not():
    task = parity.TASKS["tier3"].sized(parity.Spec(4, 1, 3, 0))
    inputs = [[1, 0, 0, 1, 0, 1, 0, 1, 1, 1, 0, 0, 1, 1, 0]]
    assert parity.run(parity.build("scan", task), inputs).tolist() == [[0, 0, 0, 0]]
    assert parity.run(parity.build("certain", task), inputs).tolist() == [[0, 0, 0, 1]]


@pytest.mark.parametrize("family", ["try-each", "mask", "enum", "certain"])
@pytest.mark.parametrize("task", ["small", "medium"])
def test_brute_force_solves_the_older_tasks(family, task):
    assert parity.score(parity.build(family, task), task).accuracy == 1


@pytest.mark.parametrize(
    "family", ["try-each", "mask", "enum", "isd", "scan", "weight-scan", "record"]
)
def test_truncation_keeps_the_first_labels_and_zeroes_the_rest(family):
    inputs = parity.suite("tier1").inputs
    full, cut = (parity.run(parity.build(family, "tier1", outputs=f), inputs) for f in (None, 5))
    assert np.array_equal(cut[:, :5], full[:, :5]) and cut.any() and not cut[:, 5:].any()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("stern", "tier3"), "unknown family"),
        (("isd", "tier4"), "unknown task"),
        (("enum", "tier3"), "over the cap"),
        (("isd", "tier2", 7), "over the cap"),
        (("isd", "tier3", 10**9), "over the cap"),
        (("isd", "tier3", 0), "at least one restart"),
        (("scan", "tier3", 2**14), "from 0 to 16,383"),
        (("mask", "tier1", -1), "from 0 to 220"),
        (("try-each", "tier3", 5), "has none"),
        (("scan", "small"), "no more rows than columns"),
        (("record", "tier3", 50), "unknown band"),
        (("record", "tier3", parity.Design(columns=19)), "columns must be from 20 to 32"),
    ],
)
def test_impossible_requests(arguments, cause):
    with pytest.raises(InputError, match=cause):
        parity.build(*arguments)


@pytest.mark.parametrize("n", [11, 17])
def test_the_frugal_scan_equals_the_papers(n):
    task = parity.TASKS["tier3"].sized(parity.Spec(n, 2, 8, 0))
    drawn = parity.suite(task, secrets=40)
    expected = parity.run(parity.build("scan", task), drawn.inputs)
    assert np.array_equal(parity.run(frugal_scan(task.spec), drawn.inputs), expected)
