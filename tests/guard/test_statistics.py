import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memfront import guard
from memfront.guard.analysis import advice
from memfront.guard.analysis import tables as analysis
from memfront.guard.backends.sampling import Reply
from memfront.guard.studies.study import Sample


def scores(answers, model="m", prompts=None):
    """`answers` maps a strategy to one string a problem, with a letter a sample.

    The key is y, and c is a reply that was cut off.
    """
    return guard.score(
        Sample(
            model,
            "t",
            guard.Problem(f"{index:03}", "?", "y"),
            strategy,
            number,
            Reply(f"Answer: {letter}", 10, 2, cut_off=letter == "c"),
            f"{(prompts or {}).get(strategy, strategy)}-{index}",
        )
        for strategy, problems in answers.items()
        for index, letters in enumerate(problems)
        for number, letter in enumerate(letters)
    )


def test_the_factorial_recovers_planted_effects():
    right = {"M3": 2, "M3W": 6, "M3G": 10, "M3Q": 10}
    table = analysis.factorial(scores({s: "y" * k + "n" * (10 - k) for s, k in right.items()}))
    assert list(table.difference) == pytest.approx([0.6, 0.2, -0.4])
    twins = {"M3G": "M3", "M3Q": "M3W"}
    same = scores({"M3": "yn", "M3G": "yn", "M3W": "nn", "M3Q": "nn"}, prompts=twins)
    assert list(analysis.factorial(same).inert) == [True, False, True]


def test_holm_counts_coinciding_strategies_once():
    answers = {"M0": "n" * 8, "M3": "y" * 8, "M3G": "y" * 8, "M1": "n" * 8}
    table = analysis.compare(scores(answers, prompts={"M3G": "M3"})).set_index("strategy")
    assert table.p_holm.M3 == table.p_holm.M3G == 2 * table.p.M3 == 4 / 256


def test_selectors_and_a_separate_baseline():
    table = analysis.selectors(scores({"M0": ["nyyzy", "nnyzy", "nnnzy", "ynnzn"]}), 4)
    found = dict(zip(table.selector, table.accuracy, strict=True))
    assert found == {"first": 0.25, "separate": 0.75, "majority": 0.25, "oracle": 0.75}
    assert list(table.tokens) == [12, 12, 18, 18]


@pytest.mark.parametrize(
    ("answers", "strategy", "said"),
    [
        ({"M0": "y" * 5 + "n" * 15, "M2": "y" * 20}, "M2", "Use M2: +75 points"),
        ({"M0": "y" * 20, "M3": "y" * 5 + "n" * 15}, "M0", "Avoid M3"),
        ({"M0": "y" * 9 + "n", "M3": "y" * 6 + "n" * 4}, "", "cannot tell the strategies apart"),
        ({"M0": "n" * 20, "M3": "y" + "n" * 19}, "", "above guessing"),
        ({"M0": "n" * 20, "M3": "n" * 20}, "", "no reply was marked right"),
        ({"M0": ["yabd"] * 9}, "", "A majority vote is not shown to help"),
        ({"M0": "yyy"}, "", "only one prompt"),
    ],
)
def test_recommendations(answers, strategy, said):
    (row,) = advice.recommend(scores(answers)).itertuples()
    assert row.strategy == strategy and said in row.advice


@pytest.mark.parametrize("rivals", [["M3"], ["M3", "M2", "M4"]])
def test_that_many_more_problems_decide_four_times_in_five(rivals):
    answers = {"M0": "y" * 20 + "n" * 20} | dict.fromkeys(rivals, "y" * 19 + "ny" + "n" * 19)
    answers["M3"] = "n" * 3 + "y" * 25 + "n" * 12
    (row,) = advice.recommend(seen := scores(answers)).itertuples()
    assert f"About {row.more_problems} more problems would decide M3 against M0" in row.advice
    source, decided = np.random.default_rng(0), []
    for _ in range(20):
        drawn = pd.DataFrame({"problem": source.choice(seen.problem.unique(), row.more_problems)})
        more = drawn.reset_index().merge(seen)
        both = pd.concat([seen, more.assign(problem=more["index"].astype(str) + "+")])
        decided.append(advice.recommend(both.reset_index(drop=True)).strategy[0] == "M3")
    assert np.mean(decided) >= 0.8


def test_models_are_compared_on_the_problems_they_share():
    one, two = scores({"M0": "y" * 9}, "one"), scores({"M0": "n" * 8 + "yyy"}, "two")
    (row,) = guard.summarise(pd.concat([one, two]))["between_models"].itertuples()
    assert (row.model, row.baseline, row.problems, row.lost, row.p) == ("two", "one", 9, 8, 2 / 256)


def test_a_strategy_with_few_problems_does_not_shrink_the_other_comparisons():
    found = guard.summarise(scores({"M0": "y" * 9, "M2": "n" * 9, "M3": "yy"}))
    assert list(found["comparisons"].problems) == [9, 2]
    assert "leave out 7 problems" in found["recommendations"].advice[0]


def test_each_panel_names_its_model_and_task():
    row = {"task": "t", "strategy": "M0", "problems": 9, "same_as": "", "chance": 0}
    row |= {"accuracy": 0.5, "low": 0.2, "high": 0.8}
    table = pd.DataFrame([row | {"model": name} for name in ("a/bot", "b/bot")])
    titles = [ax.get_title() for ax in guard.plots.accuracy(table).figure.axes]
    assert titles == ["t\na/bot, n = 9", "t\nb/bot, n = 9"]


def test_pareto():
    assert list(analysis.pareto([1, 2, 3, 3], [0.5, 0.5, 0.9, 0.9])) == [True, False, True, True]


def test_replies_without_an_answer_line_vote_under_a_rule_that_reads_them():
    samples = [
        Sample("m", "t", guard.Problem(n, "?", "Paris"), "M0", number, Reply(text, 1, 1))
        for n in range(9)
        for number, text in enumerate(["Lyon", "Paris", "Paris."])
    ]
    table = analysis.selectors(guard.score(samples, rule=lambda reply, _: "Paris" in reply))
    assert list(table.accuracy) == [0, 1, 1]


def test_the_better_model_is_named_only_where_the_data_tell():
    def said(one, two):
        found = guard.summarise(pd.concat([scores(one, "one"), scores(two, "two")]))
        return tuple(found["best_models"].loc[0, ["model", "advice"]])

    good, bad = "y" * 12, "n" * 12
    best, text = said({"M0": good}, {"M0": bad})
    assert best == "one" and "one beats two by +100 points" in text
    assert said({"M0": good, "M3": bad}, {"M0": bad, "M3": good})[1].startswith("It depends")
    assert "cannot tell" in said({"M0": "yn"}, {"M0": "nn"})[1]


@pytest.mark.parametrize(
    ("answers", "strategy", "said"),
    [
        ({"M0": "y" * 12 + "n" * 8, "steps": "c" * 20}, "", "No advice yet"),
        ({"M0": "y" * 90 + "n" * 10, "steps": "y" * 90 + "c" * 10}, "", "No advice yet"),
        ({"M0": "n" * 20, "M2": "y" * 12 + "n" * 8, "steps": "c" * 20}, "", "No advice yet"),
        ({"M0": "n" * 20, "steps": "y" * 19 + "c"}, "steps", "Use steps: at least +95 points"),
        ({"M0": "y" * 20, "steps": "n" * 19 + "c"}, "M0", "Avoid steps"),
    ],
)
def test_advice_waits_for_the_replies_that_could_change_it(answers, strategy, said):
    (row,) = advice.recommend(scores(answers)).itertuples()
    assert row.strategy == strategy and said in row.advice and "larger --max-tokens" in row.advice


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.integers(0, 16), st.integers(0, 3)), min_size=3, max_size=3), st.randoms()
)
def test_advice_that_is_given_stands_however_the_unresolved_turn_out(counts, source):
    answers = {
        name: ("y" * right + "c" * cut).ljust(20, "n")
        for name, (right, cut) in zip(("M0", "M2", "M3"), counts, strict=True)
    }
    advised = advice.recommend(scores(answers)).strategy[0]
    resolved = {
        name: "".join(source.choice("yn") if letter == "c" else letter for letter in letters)
        for name, letters in answers.items()
    }
    later = advice.recommend(scores(resolved)).strategy[0]
    assert not advised or resolved[advised].count("y") == resolved[later].count("y")


def test_the_better_model_waits_for_unresolved_replies_too():
    both = pd.concat([scores({"M0": "y" * 12}, "one"), scores({"M0": "c" * 12}, "two")])
    assert guard.summarise(both)["best_models"].advice[0].startswith("No advice yet")


@pytest.mark.parametrize("rule", ["strict", "paper", "contains", lambda *_: True])
def test_no_rule_passes_a_reply_that_was_cut_off(rule):
    reply = Reply("Answer: 12\nBut wait", 1, 1, cut_off=True)
    found = guard.score([Sample("m", "t", guard.Problem(1, "?", "12"), "M0", 0, reply)], rule=rule)
    assert found.status[0] == "cut_off" and not found.filter(like="correct").any(axis=None)


def test_no_vote_is_held_on_replies_whose_answer_cannot_be_read():
    samples = [
        Sample("m", "t", guard.Problem(n, "?", "Paris"), "M0", number, Reply(text, 1, 1))
        for n in range(9)
        for number, city in enumerate(["Lyon", "Paris", "Paris"])
        for text in [f"Thanks for asking. It is {city}."]
    ]
    found = guard.summarise(guard.score(samples, rule=lambda reply, _: "Paris" in reply))
    assert list(found["selectors"].selector) == ["first", "oracle"]
    assert "No vote was held" in found["recommendations"].advice[0]


def test_a_name_that_runs_from_right_to_left_has_a_stand_in():
    assert guard.plots.stand_ins(["M0", "مختصر"], "strategy") == {"مختصر": "strategy 2"}
