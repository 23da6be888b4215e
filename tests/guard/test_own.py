"""Users' own prompts, markers and verifiers, and reading the replies."""

import json
from pathlib import Path

import pytest

from memfront import InputError, guard
from memfront.guard.prompts.templates import Template


@pytest.fixture
def run(cli, mock, root, tmp_path, no_figures):
    """A model that repeats the first fact that it is given, and otherwise has no idea."""
    keys = {p.ask: p.expected for p in guard.read_problems(root / "examples/guard/faq.csv")}

    def say(asked, choice):
        prompt = asked["messages"][-1]["content"]
        key = next(key for question, key in keys.items() if question in prompt)
        return "Answer: unknown" if choice or "[1]" not in prompt else f"found {key}"

    mock.say = say
    for name, source in (("Open", "rag"), ("closed", "closed_book")):
        (tmp_path / f"{name}.txt").write_text((root / f"examples/guard/{source}.txt").read_text())

    def command(*flags, strategies=f"{tmp_path}/closed.txt,{tmp_path}/Open.txt"):
        where = ["--model", "m", "--base-url", mock.url, "--out", tmp_path / "out", "--json"]
        faq = root / "examples/guard/faq.csv"
        done = cli("guard", "run", faq, "--strategies", strategies, *where, *flags)
        return done.err if done.code else json.loads(done.out)

    return command


def test_the_rule_decides_and_the_advice_says_so(run, mock, root):
    (strict,) = run()["recommendations"]
    assert "Under the rule 'contains' the recommendation would be Open" in strict["advice"]
    for rule in ("contains", f"{root}/examples/guard/marker.py:brief_and_right"):
        tables = run("--rule", rule)
        assert tables["recommendations"][0]["advice"].startswith("Use Open: +100 points")
    assert tables["comparisons"][0]["baseline"] == "closed" and len(mock.calls) == 24
    assert run("--rule", "contains", "--baseline", "Open")["comparisons"][0]["difference"] == -1
    assert "unknown baseline 'open'" in run("--baseline", "open")


def test_an_edited_template_redoes_only_its_replies(run, mock, tmp_path):
    run()
    (tmp_path / "closed.txt").write_text("[1] {{ ask }}")
    tables = run("--rule", "contains", "--limit", 5)
    assert len(mock.calls) == 24 + 5
    assert [(row["problems"], row["accuracy"]) for row in tables["accuracy"]] == [(5, 1), (5, 1)]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (
            "Hi\n{% if false %}{{ qestion }}{% endif %}",
            "line 2: unknown variable 'qestion'; did you",
        ),
        ("{{ ask }} {{ expected }}", "'expected' is the key"),
        ("{{ ask }}\n{{ ask ", "line 2: not a valid template"),
        ("{{ ask | shout }}", "not a valid template"),
        ("{{ ask.__class__.__mro__ }}", "fails on problem 1: access to attribute"),
        ("{question}", "uses no variable"),
    ],
)
def test_a_bad_template_is_refused_before_any_call(run, mock, tmp_path, source, cause):
    (tmp_path / "closed.txt").write_text(source)
    assert cause in run() and not mock.calls


def test_a_column_may_have_the_name_of_a_function_of_jinja():
    template = Template(Path("t.txt"), "{{ range }}")
    assert template.render(guard.Problem(1, "Q", columns={"Range": "5 km"})) == "5 km"
    with pytest.raises(InputError, match="unknown variable 'range'"):
        template.render(guard.Problem(1, "Q"))
    looping = Template(
        Path("t.txt"), "{% for n in range(2) %}{{ loop.length }}{{ id }}{% endfor %}"
    )
    assert looping.render(guard.Problem(1, "Q")) == "2121"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{{ ask * 10**9 }}", "too large"),
        ("{{ ask }}{{ 9**(9**9) }}", "too large"),
        ("{% for a in range(9999) %}{{ ask * 9999 }}{% endfor %}", "more than 16,777,216"),
        (
            "{% for a in range(99) %}{% for b in range(99) %}{% endfor %}{% endfor %}{{ id }}",
            "steps",
        ),
        ("{{" + "(" * 900 + "ask" + ")" * 900 + "}}", "nested too deeply"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}{{ ask }}", "recursion"),
        ("{{ ask.upper }}", "print a function"),
    ],
    ids=range(7),
)
def test_a_runaway_template_is_stopped(source, cause, monkeypatch):
    monkeypatch.setattr("memfront.guard.prompts.templates.MOST_STEPS", 9000)
    with pytest.raises(InputError, match=cause):
        Template(Path("t.txt"), source).render(guard.Problem(1, "Q"))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("return 4", "not 4; compare it with a pass mark"),
        ("return 0.1", "not 0.1"),
        ("return False, 'why'", "not (False, 'why')"),
        ("return {'pass': False}", "not {'pass': False}"),
        ("return numpy.array([True, False])", "not array("),
        ("sys.exit(0)", "own.py, line 3: own.py:rule fails on problem 1: SystemExit"),
        ("return False\nasync def rule(reply, problem): ...", "is async"),
        ("print('seen'); return re.search('found', reply)", None),
        ("return numpy.bool_('found' in reply)", None),
    ],
)
def test_a_rule_gives_true_or_false(run, tmp_path, body, cause):
    (own := tmp_path / "own.py").write_text(
        f"import numpy, re, sys\ndef rule(reply, problem):\n    {body}"
    )
    done = run("--rule", f"{own}:rule")
    assert cause in done if cause else done["recommendations"][0]["strategy"] == "Open"


def test_rescoring_keeps_the_baseline(run, cli, tmp_path):
    for flags in ((), ("--baseline", "Open"), ()):
        ran = run("--rule", "contains", *flags)["comparisons"]
        again = cli("guard", "rescore", tmp_path / "out", "--rule", "contains", "--json").out
        assert json.loads(again)["comparisons"] == ran
    assert ran[0]["baseline"] == "Open"


def test_what_a_template_sees(tmp_path, cli, caplog):
    row = {"question": "Which?", "facts": ["F1.", "F2."], "options": ["x", "y"], "expected": "y"}
    (path := tmp_path / "q.jsonl").write_text(json.dumps(row | {"Plan Name": "{{ 1 }}", "more": 1}))
    (tmp_path / "t.txt").write_text("{{ facts }}|{{ ask }}|{{ options[1] }}|{{ plan_name }}")
    flags = ["--strategy", tmp_path / "t.txt", "--system", "Be kind.", "--no-examples", "--chat"]
    shown = cli("guard", "render", path, *flags).out
    assert shown == "== 1, t ==\n[system]\nBe kind.\n\n[user]\nF1.\nF2.|Which?|B. y|{{ 1 }}\n"
    assert "column 'more'" in caplog.text and "Plan" not in caplog.text


def test_a_function_is_a_strategy_and_never_sees_the_key(tmp_path):
    def echo(problem):
        return f"{problem.question} {problem.expected}{problem.aliases}"

    study = guard.Study([guard.Problem(1, "Who?", "Ann", aliases=["A"])], ["m0", echo])
    assert [*study.prompts] == ["M0", "echo"] and study.prompts["echo"] == ("Who? ()",)
    with pytest.raises(InputError, match="name of a built-in"):
        guard.Study(study.problems, [Template(tmp_path / "m3.txt", "{{ ask }}")])


def test_a_verifier_picks_without_the_key(run, mock, tmp_path):
    say = mock.say
    mock.say = lambda asked, choice: say(asked, not choice)  # the second sample is the good one
    (own := tmp_path / "own.py").write_text(
        "def found(reply, problem):\n    assert not problem.expected\n    return 'found' in reply\n"
        "def broken(reply, problem):\n    return 1 / 0\n"
    )
    flags = ["--samples", 3, "--rule", "contains", "--verifier"]
    tables = run(*flags, f"{own}:found")
    picks = {row["selector"]: row for row in tables["selectors"] if row["strategy"] == "Open"}
    assert (picks["first"]["accuracy"], picks["verifier"]["accuracy"]) == (0, 1)
    assert picks["verifier"]["p_holm"] < 0.01
    assert picks["verifier, stopping"]["tokens"] < picks["verifier"]["tokens"]
    assert "own.py, line 5: own.py:broken fails on problem 1: Zero" in run(*flags, f"{own}:broken")
    assert "defines no function 'lost'" in run(*flags, f"{own}:lost")


def test_show_filters_with_the_runs_own_marks(run, cli, tmp_path):
    run("--rule", "contains")

    def shown(*flags):
        return json.loads(cli("guard", "show", tmp_path / "out", "--json", *flags).out)

    assert len(shown()) == 24 and len(shown("--status", "wrong", "--strategy", "closed")) == 12
    assert shown("--disputed") == shown("--status", "correct") == shown("--strategy", "Open")
    assert not shown("--status", "correct", "--rule", "strict")
    text = cli("guard", "show", tmp_path / "out", "--disputed", "--limit", 1, "--chat").out
    assert "Key: $29\nReply: found" in text and "[1] The Team plan" in text
    assert cli("guard", "show", tmp_path / "out", "--status", "right").code == 2
