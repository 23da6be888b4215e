"""The recording that the notebooks show, and the diagnostics on provoked faults."""

import runpy
from dataclasses import replace

import pandas as pd
import pytest

from memfront import memory
from memfront.core import cache, paths, recordings
from memfront.memory.analysis import diagnostics, estimates
from memfront.memory.model import evaluation
from memfront.memory.settings import ANSWERING, CONTROLS
from memfront.memory.tasks import benchmarks
from memfront.memory.tasks.benchmarks import OFF_TOPIC


@pytest.fixture(scope="module")
def recorded():
    return memory.Results.recorded()


def test_the_recording_is_the_full_profile_with_every_control(recorded):
    model = recorded.settings.model
    expected = memory.Settings.for_profile("full", controls=CONTROLS, data_dir="datasets")
    assert recorded.settings == replace(expected, model=model) and model.name == expected.model.name
    assert set(estimates.controls(recorded)["condition"]) == {"base", *estimates.CONTROL_CONDITIONS}
    assert recorded.rows.loc["gold_memory"].groupby("task").size().tolist() == [64] * 5


def test_a_stores_defaults_are_those_that_their_benchmark_chose(root):
    benchmark = runpy.run_path(str(root / "benchmarks/memory_defaults.py"))
    found = recordings.read(paths.recorded("memory/defaults"))
    chosen = found.manifest["plan"]["recipe"] | {"lr": benchmark["best_rate"](found.rows)}
    assert found.complete and chosen == ANSWERING | {"steps": 50}  # one pass over its 200 rows


def test_todays_code_repeats_rows_of_the_recording(recorded, shared, smol):
    settings = recorded.settings.change(data_dir=str(shared / "datasets"))
    tasks = {task.name: task for task in benchmarks.load(settings)}
    for name, task in tasks.items():
        texts = [(e.prompt, e.completion) for e in task.train + task.evaluation]
        assert cache.digest(texts) == recorded.manifest["tasks"][name]["data_hash"]
    name = "hellaswag"
    request = evaluation.Request("c", name, recorded.memories[name], tasks[name].evaluation[:2])
    found = evaluation.evaluate([request], settings.model, 1024)["loss"]
    expected = recorded.losses.query("condition == 'gold_memory' and task == @name and row < 2")
    assert list(found) == pytest.approx(list(expected["loss"]), abs=1e-3)


def test_the_harm_of_a_forced_memory_is_that_of_each_rows_own_hit(recorded):
    table = estimates.abstention(recorded)
    assert (table["forced_answered"] == 1).all()
    assert list(table["prevented"]) == pytest.approx(list(table["forced"] - table["abstaining"]))
    hits = estimates.found_first(recorded, OFF_TOPIC)["hits"][: recorded.settings.control_rows]
    loss = recorded.rows.xs(OFF_TOPIC, level="task")
    forced = sum(loss["loss"][f"memory:{found[0].id}", row] for row, found in enumerate(hits))
    expected = (forced - loss["loss"]["base"].sum()) / loss["tokens"]["base"].sum()
    assert table["forced"].iloc[-1] == pytest.approx(expected)


@pytest.mark.parametrize(("summed", "fires"), [([0] * 8, True), ([1] * 7 + [0], False)])
def test_length_bias_needs_more_than_one_row_of_evidence(summed, fires):
    rows = pd.DataFrame({"choice_acc_len_norm": [1] * 8, "choice_acc_sum_loss": summed})
    assert diagnostics.choice_length_bias(rows).fires == fires


def test_each_diagnostic_fires_on_its_fault_and_is_quiet_without(root, smol, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMFRONT_OUT", str(tmp_path))
    contrasts = runpy.run_path(str(root / "notebooks/32_memory_failure_modes.py"))["contrasts"]
    assert [list(table["fires"]) for table in contrasts.values()] == [[True, False]] * 6
