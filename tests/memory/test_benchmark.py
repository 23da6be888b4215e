import json
import random
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from memfront import memory
from memfront.core import cache, models
from memfront.core.errors import InputError
from memfront.core.stats import Estimate
from memfront.memory.analysis import diagnostics, estimates, tables
from memfront.memory.model import gated
from memfront.memory.protocol.results import CONDITIONS
from memfront.memory.settings import CONTROLS
from memfront.memory.tasks import benchmarks

R = "retrieval_n top1_recall topk_recall"
PAIR = "a_gates b_gates overlap_gates union_gates jaccard opposing_overlap_gates "
PAIR += "opposing_overlap_fraction gate_l2_a gate_l2_b gate_dot gate_cosine"
AUTHORS_COLUMNS = {
    "summary": "task_id condition retriever retrieval_text_mode nll token_acc tokens choice_acc "
    "choice_acc_len_norm choice_acc_sum_loss choice_n nll_delta_vs_base retrieved_ids "
    f"retrieved_weights {R}",
    "cross_task_nll": "eval_task memory_id base_nll memory_nll delta_vs_base is_gold",
    "retrieval_recall": f"task_id retriever {R}",
    "retrieval_method_comparison": f"retriever task_id {R}",
    "retrieval_sweep": f"task_id top_k {R} gold_score_mean_when_retrieved",
    "per_example_retrieved_memory": "row retrieved_ids retrieved_weights task_id gold_retrieved",
    "selectivity_summary": "eval_task base_nll gold_memory_nll gold_delta best_wrong_memory "
    "best_wrong_nll best_wrong_delta worst_wrong_memory worst_wrong_nll worst_wrong_delta "
    "gold_vs_best_wrong_margin",
    "controller_diagnostics": "task_id n_gates dense_dim l2 l1 max_abs mean_abs_active "
    "clip_frac_active max_log_gate",
    "controller_pairwise_geometry": f"{PAIR} task_i task_j",
    "leakage_audit": "task_id train_n eval_n exact_train_eval_overlaps max_5gram_jaccard_mean "
    "max_5gram_jaccard_max",
}
LEXICAL = ["--retrieval-method", "lexical", "--retrieval-compare-methods", "lexical"]


@pytest.fixture(scope="module")
def results(small):
    changes = {"top_k": 2, "control_gates": 10, "max_log_gate": 0.3, "train_nll": True}
    return memory.run(small.change(tasks=("words", "yesno", "mc"), controls=CONTROLS, **changes))


def check_outputs(folder):
    for name, columns in AUTHORS_COLUMNS.items():
        found = list(pd.read_csv(folder / f"{name}.csv").columns)
        assert found[: len(columns.split())] == columns.split()
    return json.loads((folder / "composition_report.json").read_text(encoding="utf-8"))


def test_the_eleven_outputs_need_no_model_once_a_run_is_saved(results, tmp_path):
    results.save(tmp_path)
    written = memory.write_tables(memory.Results.load(tmp_path), tmp_path)
    report = check_outputs(tmp_path)
    assert list(report["pairs"][0]) == ["i", "j", "path_i", "path_j", *PAIR.split()]
    assert [(tmp_path / c["path"]).exists() for c in report["controllers"]] == [True] * 3
    pd.testing.assert_frame_equal(written["summary"], tables.summary(results))
    assert set(written["controls"]["condition"]) == {"base", *estimates.CONTROL_CONDITIONS}
    trained = written["fits"].dropna()
    assert len(trained) == 3 and (trained["train_nll_after"] < trained["train_nll_before"]).all()


def test_every_condition_equals_the_plain_loop(results, plain):
    settings = results.settings
    reference = plain.Plain(*models.load(settings.model))
    tasks = benchmarks.load(settings)
    s = {task.name: reference.fit(task.train, settings.recipe) for task in tasks}
    summary = tables.summary(results).set_index(["task_id", "condition"])
    cross = tables.cross_task_nll(results).set_index(["eval_task", "memory_id"])["memory_nll"]
    assert (tables.per_example_retrieved_memory(results)["retrieved_ids"].str.contains(";")).any()

    def recalled(kind, task):
        found = estimates.found_first(results, kind).query("task == @task")["hits"]
        return [sum(hit.weight * s[hit.id] for hit in hits) if hits else None for hits in found]

    def scored(pairs, gates):
        parts = [reference.evaluate([pair], g) for pair, g in zip(pairs, gates, strict=True)]
        return [torch.cat(part).numpy() for part in zip(*parts, strict=True)]

    for task in tasks:
        name, rows, pairs = task.name, task.evaluation, plain.pairs_of(task.evaluation)
        each = [[None] * 4, [s[name]] * 4, recalled("descriptor", name) * 4]
        each += [recalled("authors", name), [sum(s.values()).clamp(-0.3, 0.3)] * 4]
        for condition, gates in zip(CONDITIONS, each, strict=True):
            (loss, tokens, hits), line = scored(pairs, gates), summary.loc[name, condition]
            assert line["nll"] == pytest.approx(loss.sum() / tokens.sum(), abs=1e-4)
            assert line["token_acc"] == hits.sum() / tokens.sum()
            right = []
            for example, g in zip(rows, gates, strict=True):
                if offered := [(example.prompt, choice) for choice in example.choices]:
                    loss, tokens, _ = scored(offered, [g] * len(offered))
                    picks = (loss / tokens).argmin(), loss.argmin()
                    right.append([example.choices[i] == example.completion for i in picks])
            assert line["choice_n"] == len(right)
            expected = np.mean(right, 0) if right else [np.nan] * 2
            np.testing.assert_equal(
                list(line[["choice_acc", "choice_acc_sum_loss"]]), list(expected)
            )
        wrong = {}
        for other in set(s) - {name}:
            loss, tokens, _ = scored(pairs, [s[other]] * 4)
            wrong[other] = loss.sum() / tokens.sum()
            assert cross[name, other] == pytest.approx(wrong[other], abs=1e-4)
        line = tables.selectivity_summary(results).set_index("eval_task").loc[name]
        assert list(line[["best_wrong_memory", "worst_wrong_memory"]]) == sorted(
            wrong, key=wrong.get
        )
        margin = min(wrong.values()) - cross[name, name]
        assert line["gold_vs_best_wrong_margin"] == pytest.approx(margin, abs=1e-4)


def test_the_authors_recall_leaves_out_rows_with_no_hit_and_ours_does_not(small):
    rows = tuple(memory.Example(prompt, " x") for prompt in ("plum pie", "plum jam", "zebra"))
    found = memory.run(small, [memory.Task("fruit", "about", rows[:1], rows[1:])])
    line = tables.retrieval_recall(found).iloc[0]
    assert (line["retrieval_n"], line["top1_recall"], line["top1_recall_all"]) == (1, 1, 0.5)
    loss = found.rows["loss"].xs("fruit", level="task")
    assert list(loss["retrieved_query_memory"]) == [loss["gold_memory", 0], loss["base", 1]]


def test_tasks_named_like_columns_numbers_or_gaps_survive_a_round_trip(small, tmp_path):
    rows = tuple(memory.Example(f"plum {i}", " x") for i in range(3))
    tasks = [memory.Task(name, "about", rows[:1], rows[1:]) for name in ("loss", "007", "NA")]
    memory.run(small, tasks).save(tmp_path)
    summary = memory.write_tables(memory.Results.load(tmp_path), tmp_path)["summary"]
    assert list(summary.dropna(subset="nll")["task_id"]) == [
        t.name for t in tasks for _ in range(5)
    ]


def test_estimates_over_tasks():
    parts = [Estimate(1, -2, 4), Estimate(3, -1, 3.5)]
    assert estimates.average(parts)[:2] == pytest.approx((2, -0.5))
    assert estimates.least(parts) == (1, -2, 3.5)


def test_a_second_run_and_a_new_control_repeat_no_work(small, monkeypatch):
    first, scored, losses = memory.run(small), [], gated.GatedModel.losses

    def counting(self, rows, controller=None):
        scored.extend(rows)
        return losses(self, rows, controller)

    monkeypatch.setattr(gated.GatedModel, "losses", counting)
    monkeypatch.setattr(gated.GatedModel, "gradient", None)
    pd.testing.assert_frame_equal(memory.run(small).losses, first.losses)
    assert not scored
    memory.run(small.change(controls=["two_shot"], control_rows=1))
    assert len(scored) == 1 + 1 + 4


def test_an_embedder_that_cannot_load_is_an_error_row_unless_it_is_needed(small):
    compared = {"retrieval_compare_methods": ("lexical", "hybrid"), "embedding_model": "not/a/name"}
    table = tables.retrieval_method_comparison(memory.run(small.change(**compared)))
    assert list(table["retriever"]) == ["lexical"] * 3 + ["hybrid"]
    assert "not/a/name" in table["error"].iloc[-1]
    with pytest.raises(InputError, match="not/a/name"):
        memory.run(small.change(retrieval_method="hybrid", **compared))


@pytest.mark.parametrize("style", ["qwen2", "gpt2"])
def test_variables_flags_and_a_users_file(cli, tiny, root, tmp_path, monkeypatch, style):
    variables = {"TASKS": str(root / "examples/memory/tickets.csv"), "MODEL": tiny(style)}
    variables |= {"STEPS": "9", "MAX_LENGTH": "40", "CHOICE_ACC": "0", "OUT": str(tmp_path)}
    for name, value in (variables | {"EVAL_BATCH_SIZE": "2"}).items():
        monkeypatch.setenv(name, value)
    done = cli("memory", "run", "--profile", "smoke", "--steps", 2, *LEXICAL)
    assert done.code == 0, done.err
    picked = done.err.splitlines()[0]
    assert "MAX_LENGTH=40" in picked and "STEPS" not in picked
    assert "EVAL_BATCH_SIZE has no effect" in done.err and "cut by prompt into 36" in done.err
    assert "Truncated: 16 training and 4 evaluation rows" in done.out
    assert check_outputs(tmp_path)["pairs"] == []
    assert not pd.read_csv(tmp_path / "failure_modes.csv", index_col=0)["fires"].iloc[2]
    asked = memory.Store(tmp_path / "store").memories()["tickets"].prompt("Help")
    assert asked == "Question: Help\nAnswer:"
    saved = memory.Results.load(tmp_path)
    assert (saved.settings.recipe.steps, saved.settings.model.trust_remote_code) == (2, False)
    assert list(pd.read_csv(tmp_path / "summary.csv")["choice_n"]) == [0] * 5
    assert (
        memory.Store(tmp_path / "store").controller("tickets").digest
        == saved.memories["tickets"].digest
    )


def test_a_run_prints_its_controls_and_stores_each_tasks_frame(cli, tiny, tmp_path):
    usual = ["--profile", "smoke", "--model", tiny(), "--out", tmp_path, *LEXICAL]
    done = cli("memory", "run", *usual, "--tasks", "words", "--controls", "two_shot,answers")
    assert "two_shot" in done.out and "Right answers, as generated" in done.out
    assert memory.Store(tmp_path / "store").memories()["words"].prompt("Why?") == "Why?\nAnswer:"


def test_one_memory_at_its_cap_is_not_a_saturated_composition(results):
    own = results.memories["words"]
    full = replace(own, raw=np.full_like(own.raw, 9))
    assert [diagnostics.saturation([full] * n).fires for n in (1, 2)] == [False, True]


@pytest.mark.slow
def test_the_papers_second_command_line(cli, tiny, shared, tmp_path, monkeypatch, embedder):
    variables = {"TASKS": "arithmetic,gsm8k,mbpp", "TRAIN_PER_TASK": "64", "EVAL_PER_TASK": "20"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    cheap = ["--model", tiny(), "--steps", 1, "--memory-train-snippets", 2, "--max-length", 2048]
    done = cli(
        "memory", "run", "--data-dir", shared / "datasets", "--out", tmp_path, "--json", *cheap
    )
    assert done.code == 0, done.err
    assert len(json.loads(done.out)["summary"]) == 15 and len(check_outputs(tmp_path)["pairs"]) == 3
    assert list(pd.read_csv(tmp_path / "leakage_audit.csv")["exact_train_eval_overlaps"]) == [
        2,
        0,
        0,
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--tasks", "wordz"], "unknown task 'wordz'"),
        (["--tasks", "mc,mc"], "two tasks are called 'mc'"),
        (["--tasks", "absent.csv"], "absent.csv: cannot read it"),
        (["--controls", "everything"], "unknown control 'everything'"),
        (["--tasks", "code", "--train-per-task", 600], "code has only about"),
        (["--tasks", "code", "--max-length", 5], "code: a completion of"),
    ],
)
def test_bad_input_exits_with_2(cli, tiny, tmp_path, arguments, message):
    usual = ["--profile", "smoke", "--model", tiny(), "--out", tmp_path, *LEXICAL]
    done = cli("memory", "run", *usual, *arguments)
    assert done.code == 2 and message in done.err
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_run_killed_ten_times_ends_with_the_same_results(cli, tiny, tmp_path, monkeypatch):
    arguments = [
        "memory",
        "run",
        "--model",
        tiny(),
        "--controls",
        "all",
        "--steps",
        "150",
        *LEXICAL,
    ]
    assert cli(*arguments, "--out", tmp_path / "whole").code == 0
    monkeypatch.setenv("MEMFRONT_CACHE", str(tmp_path / "cache"))
    command = [sys.executable, "-m", "memfront", *arguments, "--out", str(tmp_path / "killed")]
    rng, finished = random.Random(0), {}
    for _ in range(10):
        process, goal = subprocess.Popen(command), len(finished) + rng.randint(1, 5)
        while cache.usage().get("memory", {}).get("entries", 0) < goal:
            assert process.poll() is None
            time.sleep(0.02)
        time.sleep(rng.uniform(0, 0.03))
        process.kill(), process.wait()
        finished = {p: p.stat().st_mtime_ns for p in tmp_path.glob("cache/**/*.entry")} | finished
    subprocess.run(command, check=True)
    assert {path: path.stat().st_mtime_ns for path in finished} == finished
    whole, killed = (pd.read_csv(tmp_path / run / "rows/losses.csv") for run in ("whole", "killed"))
    pd.testing.assert_frame_equal(killed, whole)
