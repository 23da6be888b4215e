"""The recording that the notebooks show, and the diagnostics on provoked faults."""

from dataclasses import replace

import pandas as pd
import pytest

from memfront import memory
from memfront.core import cache, paths, recordings
from memfront.core.errors import InputError
from memfront.core.profiles import Profile
from memfront.memory import retrieval
from memfront.memory.analysis import diagnostics, estimates
from memfront.memory.model import evaluation
from memfront.memory.settings import ANSWERING, CONTROLS
from memfront.memory.storage import learning
from memfront.memory.studies import recording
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


def test_a_stores_defaults_are_those_that_their_benchmark_measured():
    found = recordings.read(paths.recorded("memory/defaults"))
    plan = found.manifest["plan"]
    assert found.complete and plan["recipe"] == ANSWERING | {"steps": 50}  # one pass over 200 rows
    assert plan["later_rounds"] == [learning.LATER_ROUNDS, learning.LATER_STEPS, learning.HASTE]


def test_the_rows_to_score_are_those_that_were_recorded(recorded):
    full = Profile("full")
    placebo = evaluation.by_row(recordings.read(paths.recorded("memory/placebo")).rows)
    counts = {"benchmark": len(recorded.rows) + len(recorded.answers) + len(placebo)}
    for name in ("shuffled", "skill", "rivals", "lookalikes"):
        counts[name] = len(recordings.read(paths.recorded("memory") / name).rows)
    counts["lookalikes"] *= 1.5  # each of a row's two lines repeats its loss alone
    assert counts == {n: rows for n in counts for _, rows in recording.sizes(n, full).values()}


def test_a_retriever_of_ones_own_runs_on_the_recording(recorded):
    named = recorded.retrieve("hybrid", "authors")
    pd.testing.assert_frame_equal(named, recorded.retrieve(retrieval.hybrid, "authors"))
    assert named["loss"].sum() == pytest.approx(
        recorded.rows["loss"]["retrieved_query_memory"].sum()
    )
    nothing = recorded.retrieve(lambda scores: 0 * scores.lexical)
    assert not nothing["right"].any() and nothing["loss"].equals(nothing["base_loss"])
    with pytest.raises(InputError, match="retriever <lambda> raised .* holds no text; give"):
        recorded.retrieve(lambda scores: scores.queries)


def test_a_retriever_reads_the_real_queries_if_it_has_the_data(recorded, shared):
    def by_words(scores):
        return retrieval.Index(scores.documents).lexical(scores.queries)

    tasks = recorded.load_tasks(shared / "datasets")
    pd.testing.assert_frame_equal(
        recorded.retrieve(by_words, tasks=tasks), recorded.retrieve("lexical")
    )
    with pytest.raises(InputError, match="made on other rows"):
        recorded.retrieve(by_words, tasks=[replace(t, train=t.train[1:]) for t in tasks])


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


def test_each_diagnostic_fires_on_its_fault_and_is_quiet_without(root):
    checks = pd.read_csv(root / "data/results/memory_checks.csv")  # nbval computes these again
    assert (
        len(checks) == 6 and checks.fires_with_its_failure.all() and not checks.fires_without.any()
    )
