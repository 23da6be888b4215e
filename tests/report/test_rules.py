"""The ledger's rules for claims about a model, by simulation at the sizes of the recording."""

import numpy as np
import pandas as pd
import pytest

from memfront.core import stats
from memfront.core.stats import Estimate
from memfront.guard.studies import contrasts
from memfront.report import cells, ledger

CLAIMS = ledger.claims()
CHANCE, TRIALS = 0.2, 200


def outcome(id, treated, baseline, guessed=(CHANCE, CHANCE)):
    model = pd.DataFrame({"treated": treated, "baseline": baseline}, dtype=float)
    guessers = model.assign(treated=guessed[0], baseline=guessed[1])
    row, claim = contrasts.paired(model, guessers), CLAIMS[id]
    verdict = claim.verdict(*(cells.estimate(row, name) for name in ("difference", claim.floor)))
    return ledger.OUTCOME_OF[verdict]


def shares(trial):
    generator = np.random.default_rng(0)
    found = pd.Series([trial(generator) for _ in range(TRIALS)]).value_counts(normalize=True)
    return found.reindex(ledger.OUTCOMES, fill_value=0)


def best_of_four(accuracy, problems=80):
    def trial(generator):
        right = generator.random((problems, 5)) < accuracy
        guessed = (1 - (1 - CHANCE) ** 4, CHANCE)
        return outcome("guard_bon_gains", right[:, 1:].any(1), right[:, 0], guessed)

    return shares(trial)


def wording(before, after, id="guard_wording_harms", problems=240):
    def trial(generator):
        right = generator.random((2, problems)) < [[after], [before]]
        return outcome(id, *right)

    return shares(trial)


def test_a_guesser_earns_no_verdict_though_it_gains_39_points():
    assert best_of_four(CHANCE)["undecided"] >= 0.95
    for id in ("guard_wording_harms", "guard_trivia_hurts", "guard_wording_helps"):
        assert wording(CHANCE, CHANCE, id)["undecided"] >= 0.95


@pytest.mark.parametrize("accuracy", [0.6, 0.9])
def test_a_capable_model_earns_the_true_verdicts(accuracy):
    gain = best_of_four(accuracy, problems=160)  # 80 leave a strong model only 8 to gain on
    assert gain["holds"] >= 0.95 and not best_of_four(accuracy)["fails"]
    assert wording(accuracy, accuracy - 0.2)["holds"] >= 0.95
    assert wording(accuracy, accuracy - 0.2, "guard_trivia_hurts")["holds"] >= 0.95
    harmless = wording(accuracy, accuracy + 0.05)
    assert harmless["fails"] >= 0.85 and not harmless["holds"]


def test_a_loss_that_is_not_there_seldom_holds():
    assert wording(0.6, 0.6, "guard_trivia_hurts")["holds"] <= 0.05


@pytest.mark.parametrize(
    ("measured", "verdict"),
    [
        ((-0.08, -0.15, -0.01), "consistent"),
        ((-0.06, -0.13, 0.01), "inconclusive"),
        ((-0.05, -0.09, -0.01), "differs"),
        ((0.05, -0.02, 0.12), "differs"),
    ],
)
def test_a_harm_must_exclude_zero_and_reach_the_papers_range(measured, verdict):
    assert CLAIMS["guard_wording_harms"].verdict(Estimate(*measured)) == verdict


def test_a_figure_from_ten_problems_differs_only_beyond_its_own_error():
    claim = CLAIMS["guard_hotpot_loss"]
    assert claim.verdict(Estimate(0.02, -0.06, 0.1)) == "inconclusive"
    assert claim.verdict(Estimate(-0.3, -0.31, -0.29)) == "inconclusive"
    assert claim.verdict(Estimate(0.3, 0.22, 0.38)) == "differs"


def test_an_effect_that_its_control_matches_does_not_hold():
    def trial(generator):
        effect, control = 0.7 + 0.1 * generator.standard_normal((2, 16))
        verdict = CLAIMS["memory.wrong_memory_harms"].verdict(stats.mean(effect - control - 0.09))
        return ledger.OUTCOME_OF[verdict]

    assert CLAIMS["memory.wrong_memory_harms"].cell.column == "rise_beyond_scrambled"
    assert not shares(trial)["holds"]


def test_a_pick_that_cannot_lose_has_no_interval_below_zero():
    model = pd.DataFrame({"treated": [1.0] * 80, "baseline": [0.0] * 5 + [1.0] * 75})
    assert contrasts.paired(model, model, can_lose=False)["difference_low"] > 0
