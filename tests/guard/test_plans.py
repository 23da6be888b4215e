"""A folder's results are about its last plan, and about nothing else."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memfront import guard
from memfront.guard.backends.sampling import Reply, Sampling
from memfront.guard.studies import store


@pytest.fixture
def run(cli, mock, tmp_path, monkeypatch, no_figures):
    """`steps` is always right, but needs 300 tokens. Any other prompt is right on 12 of 20."""

    def respond(asked):
        prompt = asked["messages"][-1]["content"]
        status, body = mock.complete(asked)
        number = int(prompt.split()[1])
        if "step" in prompt:
            body["usage"]["completion_tokens"] = min(300, asked["max_tokens"]) * asked.get("n", 1)
        for choice in body["choices"]:
            choice["message"]["content"] = f"Answer: {number * ('step' in prompt or number <= 12)}"
            if "step" in prompt and asked["max_tokens"] < 300:
                choice |= {"message": {"content": "First,"}, "finish_reason": "length"}
        return status, body

    mock.respond = respond
    mock.pages["/props"] = {"default_generation_settings": {"n_ctx": 8192}}
    monkeypatch.chdir(tmp_path)
    rows = [f"Say {n} now,{n}" for n in range(1, 21)]
    (tmp_path / "q.csv").write_text("\n".join(["question,expected", *rows]))
    (tmp_path / "plain.txt").write_text("{{ ask }}")
    (tmp_path / "steps.txt").write_text("{{ ask }} step by step")

    def command(*flags, source="q.csv"):
        mock.calls.clear()
        return cli("guard", "run", source, "--out", "out", *flags)

    first = ["--strategies", "plain.txt,steps.txt", "--model", "m", "--base-url", mock.url]
    command.first = command(*first, "--max-tokens", 256)
    return command


def page(tmp_path):
    return (tmp_path / "out/report.html").read_text("utf-8")


def test_a_larger_limit_asks_only_for_what_was_cut_off(run, mock):
    assert "No advice yet" in run.first.out and "Avoid" not in run.first.out
    assert "Use steps: +40 points" in run("--max-tokens", 1024).out
    assert ["step" in str(call) for call in mock.calls] == [True] * 20
    assert "No advice yet" in run("--max-tokens", 256).out and not mock.calls


def test_a_template_is_sent_as_written_unless_more_is_asked_for(run, mock, tmp_path):
    assert {len(call["messages"]) for call in mock.calls} == {1}
    assert "plain, steps are sent alone" in run.first.out and "are sent alone" in page(tmp_path)
    run("--system", "Be kind.", "--examples", "--limit", 1)
    assert {len(call["messages"]) for call in mock.calls} == {6}
    assert "Be kind.&#39; and two worked examples" in page(tmp_path)


def test_an_edited_template_never_stands_over_its_old_results(run, mock, tmp_path):
    run("--max-tokens", 1024)
    (tmp_path / "steps.txt").write_text("{{ ask }} newly")
    mock.respond = lambda _: (404, "gone")
    assert run().code == 1
    assert "newly" in page(tmp_path) and "Use steps" not in page(tmp_path)
    assert "20 of 40 replies (under steps) are missing" in page(tmp_path)


def test_a_renamed_template_or_sheet_leaves_nothing_behind(run, mock, tmp_path):
    (tmp_path / "steps.txt").rename("long.txt")
    (tmp_path / "q.csv").rename("new.csv")
    assert run("--strategies", "plain.txt,long.txt", source="new.csv").code == 0
    scores = guard.rescore("out")
    assert ({*scores.task}, {*scores.strategy}, mock.calls) == ({"new"}, {"plain", "long"}, [])


def test_a_rule_is_kept_from_any_directory(run, cli, tmp_path, monkeypatch):
    (tmp_path / "own.py").write_text("def any_reply(reply, problem):\n    return True")
    run("--rule", "own.py:any_reply")
    monkeypatch.chdir(tmp_path / "out")
    again = cli("guard", "run", "../q.csv", "--out", ".", "--json").out
    assert json.loads(again)["accuracy"][0]["accuracy"] == 1
    assert cli("guard", "rescore", ".", "--json").out == again


def test_another_server_is_asked_anew(run, mock):
    mock.pages["/v1/other/props"] = mock.pages["/props"]
    run("--base-url", f"{mock.url}/other")
    assert len(mock.calls) == 40
    run("--base-url", mock.url)
    assert not mock.calls


def test_four_samples_and_then_one(run, tmp_path):
    assert "majority" in run("--samples", 4, "--limit", 3).out
    assert "majority" not in run("--samples", 1).out + page(tmp_path)
    assert not (tmp_path / "out/selectors.csv").exists()


@pytest.mark.parametrize("name", ["settings", "sampling", "models", "templates", "places"])
def test_a_damaged_plan_is_refused_with_a_remedy(run, cli, tmp_path, name):
    path = tmp_path / "out/plan.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {name: None}))
    for done in (run(), cli("guard", "rescore", "out")):
        assert done.code == 2 and "plan.json" in done.err and "delete it" in done.err


def test_results_replace_neither_their_input_nor_another_runs(run, cli):
    assert "is an input" in cli("guard", "rescore", "out/scores.csv", "--out", "out").err
    assert cli("guard", "rescore", "out", "--out", "copy").code == 0
    assert "another run" in cli("guard", "rescore", "copy/scores.csv", "--out", "out").err


def test_rescoring_into_the_runs_own_folder_changes_its_plan(run, cli):
    assert cli("guard", "rescore", "out", "--rule", "contains", "--out", "out").code == 0
    assert set(guard.rescore("out").rule) == {"contains"}


@given(st.lists(st.text(), min_size=1, max_size=4), st.integers(2, 150))
def test_a_torn_line_costs_only_its_own_reply(tmp_path_factory, texts, torn):
    path = tmp_path_factory.mktemp("store") / "replies.jsonl"
    entries = [store.Entry("m", {}, Sampling(), "hash", 0, Reply(text, 1, 1), []) for text in texts]
    store.append(path, entries)
    path.write_bytes(path.read_bytes()[:-torn])
    store.append(path, entries[-1:])
    assert store.read(path) == entries
