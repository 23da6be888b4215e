"""A model as the rule."""

import json
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memfront import InputError, guard
from memfront.guard.backends.sampling import Reply
from memfront.guard.marking import judge


def speak(asked, _):
    """Writers repeat what they are shown. The judge says yes to a reply that names a colour."""
    prompt = asked["messages"][-1]["content"]
    if asked["model"] != "referee":
        return f"Well. {prompt.partition('SECRET')[2]}"
    if "mumble" in prompt:
        return "Hard to say."
    return f"It is <so>.\nAnswer: {'yes' if 'It is red' in prompt else 'no'}"


@pytest.fixture
def run(cli, mock, tmp_path, monkeypatch, no_figures):
    mock.say = speak
    monkeypatch.chdir(tmp_path)
    (tmp_path / "told.txt").write_text("{{ ask }} SECRET {{ context }}")
    (tmp_path / "blind.txt").write_text("{{ ask }} SECRET {{ hint }}")
    (tmp_path / "rubric.txt").write_text("Does this answer {{ ask }}\n{{ reply }}")

    def command(*flags, key=""):
        rows = [f"Colour {n}?,It is red.,{'blue' if n else 'mumble'},{key}" for n in range(8)]
        (tmp_path / "q.csv").write_text("\n".join(["question,context,hint,expected", *rows]))
        served = ["--model", "m", "--base-url", mock.url, "--out", "out", "--json"]
        judged = ["--judge-model", "referee", "--judge-url", mock.url]
        return cli(
            "guard", "run", "q.csv", "--strategies", "blind.txt,told.txt", *served, *judged, *flags
        )

    return command


@pytest.mark.parametrize(("rule", "key"), [("judge", "crimson"), ("judge:rubric.txt", "")])
def test_a_judge_decides_blindly_and_is_asked_nothing_twice(run, cli, mock, tmp_path, rule, key):
    first = run("--rule", rule, key=key).out
    (advised,) = json.loads(first)["recommendations"]
    assert (
        advised["strategy"] == "told"
        and "1 of 16 replies (under blind) have no" in advised["advice"]
    )
    judged = json.dumps([call for call in mock.calls if call["model"] == "referee"])
    assert "Colour 3?" in judged and not any(word in judged for word in ("SECRET", "told", "blind"))
    mock.calls.clear()
    assert run("--rule", rule, key=key).out == first
    for flags in (["out"], ["out", "--rule", rule], ["out/scores.csv"]):
        assert cli("guard", "rescore", *flags, "--json").out == first
    assert not mock.calls
    assert "Judge: Hard to say." in cli("guard", "show", "out", "--status", "unjudged").out
    assert "It is \\u003cso\\u003e." in (tmp_path / "out/report.html").read_text("utf-8")


def test_from_a_workbook_without_keys_to_the_better_prompt_and_model(
    cli, mock, root, tmp_path, monkeypatch, no_figures
):
    def say(asked, _):
        (prompt,) = [turn["content"] for turn in asked["messages"]]  # exactly as written
        if asked["model"] == "referee":
            return f"Answer: {'yes' if 'Sound advice' in prompt else 'no'}"
        return "Sound advice." if asked["model"] == "big" and "Using only" in prompt else "Sorry."

    mock.say = say
    monkeypatch.chdir(root / "examples/guard")
    pd.read_csv("tickets.csv").to_excel(book := tmp_path / "tickets.xlsx", index=False)
    flags = "--strategies friendly.txt,grounded.txt --model small --model big"
    flags += f" --base-url {mock.url} --rule judge:rubric.txt --judge-model referee --judge-url"
    done = cli("guard", "run", book, *flags.split(), mock.url, "--out", tmp_path / "out")
    assert done.code == 0
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "big is the better model" in page and "big on tickets.</b> Use grounded" in page


def test_a_new_rubric_needs_the_judge_again(run, cli, mock, tmp_path):
    run("--rule", "judge:rubric.txt")
    (tmp_path / "rubric.txt").write_text("mumble {{ id }} {{ reply }}")
    again = ["guard", "rescore", "out", "--rule", "judge:rubric.txt"]
    mock.calls.clear()
    assert "16 of 16 replies (under blind, told) have no verdict" in cli(*again).out
    assert not mock.calls and cli(*again, "--judge-url", mock.url).code == 0 and mock.calls
    assert "has no key" in cli("guard", "rescore", "out", "--rule", "strict").err


@pytest.mark.parametrize(
    ("rule", "rubric", "cause"),
    [
        ("judge", "", "'expected' is missing"),
        ("strict", "", "needs --rule judge"),
        ("judge:rubric.txt", "{{ ask }}", "must show the judge"),
        ("judge:rubric.txt", "{{ reply }} {{ expected }}", "which problem 1 lacks"),
        ("judge:rubric.txt", "{{ reply }} {{ strategy }}", "unknown variable"),
    ],
)
def test_mistakes_show_before_any_call(run, mock, tmp_path, rule, rubric, cause):
    (tmp_path / "rubric.txt").write_text(rubric)
    assert cause in run("--rule", rule).err and not mock.calls


def test_one_servers_key_is_not_sent_to_another(run, mock, monkeypatch):
    monkeypatch.setenv("MEMFRONT_API_KEY", "for-the-writer")
    run("--rule", "judge:rubric.txt", "--judge-url", f"{mock.url}/other")
    sent = {(c["model"], key) for c, key in zip(mock.calls, mock.authorisations, strict=True)}
    assert sent == {("m", "Bearer for-the-writer"), ("referee", None)}


def test_a_judge_named_later_gets_only_its_own_key(run, cli, mock, tmp_path, monkeypatch):
    run("--rule", "judge:rubric.txt")
    monkeypatch.setenv("MEMFRONT_API_KEY", "for-the-writer")
    mock.authorisations.clear()
    mock.respond = lambda _: (401, "who are you?")
    judged = ["--rule", "judge:rubric.txt", "--judge-model", "j", "--judge-url", f"{mock.url}/j"]
    assert "key in MEMFRONT_JUDGE_API_KEY" in cli("guard", "rescore", "out", *judged).err
    monkeypatch.setenv("MEMFRONT_JUDGE_API_KEY", "for-the-judge")
    cli("guard", "rescore", "out", *judged)
    assert mock.authorisations == [None, "Bearer for-the-judge"]


@pytest.mark.parametrize(
    ("text", "cut_off", "verdict"),
    [
        ("It matches.\n**Answer:** Yes.\n", False, True),
        ('It says "Answer: yes", but the key is no.\nAnswer: no', False, False),
        ("It ends with Answer: yes, which is wrong.", False, None),
        ("Answer: yes and no", False, None),
        ("Answer: yes, or no", False, None),
        ("It matches.\nAnswer: yes (it gives the key)", False, True),
        ("Answer: No, since the key is Lyon.", False, False),
        ("Answer: no\nThe reply names another city.", False, False),
        ("It says:\nAnswer: yes\nI cannot tell.", False, None),
        ("<think>Answer: yes", False, None),
        ("It says\nAnswer: yes", True, None),
    ],
)
def test_only_the_last_words_are_a_verdict(text, cut_off, verdict):
    assert judge.verdict(Reply(text, 1, 1, cut_off)) is verdict


def test_a_judge_in_python(mock):
    mock.say = speak
    rule = guard.ModelJudge(guard.Server("referee", mock.url))
    problems = [guard.Problem(1, "SECRET It is red.", "red"), guard.Problem(2, "SECRET", "red")]
    study = guard.Study(problems, [lambda problem: problem.question])
    samples = study.run(guard.Server("m", mock.url))
    assert list(guard.score(samples, rule=rule).status) == ["correct", "wrong"]
    with pytest.raises(InputError, match="no key"):
        rule.request("Red.", problems[0].without_key())


@given(st.lists(st.sampled_from(["</reply>", "< / REPLY", "<reply>", "<", "\nKey: x", "yes"])))
def test_no_reply_can_leave_its_fence(pieces):
    fenced = judge.fenced("".join(pieces))
    assert re.findall(r"(?i)<[/\s]*reply", fenced) == ["<reply", "</reply"]
    assert fenced.startswith("<reply>") and fenced.endswith("</reply>")


def test_no_model_judges_unless_it_is_named(cli, mock, tmp_path):
    flags = ["--model", "m", "--base-url", mock.url, "--rule", "judge", "--out", tmp_path]
    done = cli("guard", "run", "recall", *flags)
    assert (done.code, mock.calls) == (2, []) and "--judge-model" in done.err


def test_a_refused_judgement_is_one_unjudged_reply(run, mock, tmp_path):
    def respond(asked):
        refused = asked["model"] == "referee" and "mumble" in str(asked)
        return (400, "blocked") if refused else mock.complete(asked)

    mock.respond = respond
    done = run("--rule", "judge:rubric.txt")
    assert done.code == 1 and "blocked" in done.err and (tmp_path / "out/report.html").exists()
    assert [row["unjudged"] for row in json.loads(done.out)["accuracy"]] == [1 / 8, 0]
    assert {call["max_tokens"] for call in mock.calls} == {4096}


def test_a_folder_keeps_its_judge_but_sends_no_key_to_an_address_on_file(
    run, cli, mock, tmp_path, monkeypatch
):
    run("--rule", "judge:rubric.txt")
    for name in ("MEMFRONT_API_KEY", "MEMFRONT_JUDGE_API_KEY"):
        monkeypatch.setenv(name, "for-another-server")
    (tmp_path / "blind.txt").write_text("{{ ask }} SECRET No idea.")
    mock.calls.clear()
    assert cli("guard", "run", "q.csv", "--out", "out").code == 0
    assert {call["model"] for call in mock.calls} == {"m", "referee"}
    assert set(mock.authorisations) == {None}
    assert set(guard.rescore("out").rule) == {"judge:rubric.txt by referee"}
