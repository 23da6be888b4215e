import math
from dataclasses import replace

import pandas as pd
import pytest

from memfront import InputError, RunError, report
from memfront.core import files
from memfront.core.stats import Estimate
from memfront.report import catalogue, ledger, outputs, pages, results, running
from memfront.report.layout import Layout

NAN = math.nan


@pytest.mark.parametrize(
    ("relation", "tolerance", "measured", "own_setup", "verdict"),
    [
        ("eq", 0.0005, (0.7005, NAN, NAN), True, "reproduced"),
        ("eq", 0.0005, (0.7006, 0.6, 0.8), True, "contradicted"),
        ("eq", 0.1, (0.7, 0.65, 0.75), False, "consistent"),
        ("eq", 0.1, (0.7, 0.5, 0.9), False, "inconclusive"),
        ("eq", 0.1, (0.4, 0.3, 0.59), False, "differs"),
        ("eq", 0.1, (0.7, NAN, NAN), False, "inconclusive"),
        ("eq", 0.1, (NAN, NAN, NAN), True, "inconclusive"),
        ("ge", 0, (0.7, NAN, NAN), True, "reproduced"),
        ("gt", 0, (0.7, NAN, NAN), True, "contradicted"),
        ("gt", 0, (0.8, 0.7, 0.9), False, "inconclusive"),
        ("lt", 0, (0.5, 0.4, 0.6), False, "consistent"),
        ("le", 0, (0.9, 0.8, 1.0), False, "differs"),
    ],
)
def test_verdicts(relation, tolerance, measured, own_setup, verdict):
    claim = ledger.Claim("id", "", "", "", "", relation, 0.7, tolerance, False, "")
    claim = replace(claim, judged_by="value" if own_setup else "interval")
    assert claim.verdict(Estimate(*measured)) == verdict


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [(0.6, 0.8, "consistent"), (0.7004, 0.8, "consistent"), (0.71, 0.8, "differs")]
    + [(0.5, 0.69, "differs"), (NAN, NAN, "inconclusive")],
)
def test_two_samples_agree_if_one_lies_where_the_other_expects_it(low, high, verdict):
    claim = ledger.Claim("id", "", "", "", "", "eq", 0.7, 0.0005, False, "")
    assert claim.agreement(Estimate(0.72, low, high)) == verdict


@pytest.mark.parametrize(("value", "side"), [(13.4, -1), (13.5, 0), (27, 0), (40.5, 0), (41, 1)])
def test_a_range_holds_between_its_ends(value, side):
    claim = ledger.Claim("id", "", "", "", "", "between", 14, 0.5, False, "", "experiment", 40)
    assert claim.side(value) == side
    assert ledger.stated(claim.relation, claim.published, claim.published_high) == "14 to 40"


def read_ledger(monkeypatch, folder, **cells):
    row = {"id": "x", "paper": "support", "notebook": "15_support_x", "statement": "So it is"}
    row |= {"relation": "eq", "published": "1", "source": "Abstract"} | cells
    pd.DataFrame([row]).to_csv(folder / "claims.csv", index=False)
    monkeypatch.setattr(ledger.paths, "published", lambda name: folder / name)
    return ledger.claims()["x"]


def test_a_ledger_without_the_newer_columns_still_reads(monkeypatch, tmp_path):
    claim = read_ledger(monkeypatch, tmp_path)
    assert (claim.kind, claim.tolerance, claim.side(1)) == ("experiment", 0, 0)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"kind": "experimnet"}, "kind"),
        ({"relation": "between"}, "'published_high' is missing"),
        ({"relation": "between", "published_high": "0"}, "a range"),
        ({"published_high": "2"}, "a range"),
        ({"published": "nan"}, "must be a number"),
        ({"tolerance": "-1"}, "negative"),
        ({"judged_by": "eye"}, "judged_by"),
        ({"table": "t"}, "both its table and its column"),
    ],
)
def test_a_bad_row_of_the_ledger_is_named(monkeypatch, tmp_path, cells, cause):
    with pytest.raises(InputError, match=rf"claims\.csv.*2.*{cause}"):
        read_ledger(monkeypatch, tmp_path, **cells)


def test_every_claim_belongs_to_a_notebook_of_its_paper():
    names, claims = {n.name for n in catalogue.notebooks()}, ledger.claims().values()
    assert {claim.notebook for claim in claims} <= names
    assert all(claim.paper == results.paper_of(claim.notebook) for claim in claims)
    assert {claim.paper for claim in claims if claim.headline} == set(
        report.published("papers").paper
    )


def test_no_headline_claim_is_true_by_construction_or_decided_by_nothing():
    headlines = [claim for claim in ledger.claims().values() if claim.headline]
    assert not [c.id for c in headlines if c.judged_by in ("construction", "nothing")]
    assert "memory.composed_memory_helps" in [claim.id for claim in headlines]


@pytest.fixture
def own(tmp_path, monkeypatch):
    """Starts a reader's notebook with one claim, `x`. Gives a function that ends it."""
    monkeypatch.chdir(tmp_path)

    def start(**cells):
        row = {"id": "x", "paper": "mine", "notebook": "15_mine", "statement": "So it is"}
        row |= {"relation": "gt", "published": 0, "source": "Me"} | cells
        files.write_csv("data/published/claims.csv", pd.DataFrame([row]))
        report.start("15_mine", "smoke", "out")

        def finish():
            report.finish()
            return results.claims(results.load(Layout(tmp_path / "out"))).set_index("id").loc["x"]

        return finish

    return start


TABLE = pd.DataFrame({"size": [1, 2, 2], "model": ["a", "b", "a"], "gain": [0.9, -0.2, 0.2]})
TABLE = TABLE.assign(low=TABLE.gain - 0.1, high=TABLE.gain + 0.1, guesser=0.01, cost=[5, 6, 7])


def test_a_claim_is_a_cell_with_a_verdict_for_each_model(own, tmp_path):
    finish = own(table="t", where="size == 2", column="gain", judged_by="interval")
    report.table("t", TABLE)
    first = finish()
    assert (first.model, first.measured, first.placebo) == ("b", -0.2, 0.01)
    assert (first.evidence, first.row) == ("15_mine.html#t", 1)
    assert report.verdicts("x") == {"b": "differs", "a": "consistent"}


def test_a_plain_interval_belongs_only_to_the_column_before_it(own):
    finish = own(table="t", where="size == 1", column="cost", note="It gains {gain:.0%}.")
    report.table("t", TABLE)
    found = finish()
    assert (found.measured, found.note) == (5, "It gains 90%.") and math.isnan(found.low)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"where": "size == 3"}, "no row"),
        ({"where": "gain > 0"}, "several rows for one model"),
        ({"where": "sise == 1"}, "cannot read"),
        ({"column": "gian"}, "no column gian"),
        ({"column": "model"}, "no number"),
        ({"table": "u"}, "no table named u"),
    ],
)
def test_a_pointer_that_misses_names_its_claim(own, cells, cause):
    finish = own(**{"table": "t", "where": "size == 1", "column": "gain"} | cells)
    report.table("t", TABLE)
    with pytest.raises(InputError, match=f"^x: .*{cause}"):
        finish()


def test_a_row_may_say_what_it_lacks_or_why_it_cannot_decide(own):
    for more, verdict in [
        ({"gain": NAN, "lacks": "Time."}, "not_run"),
        ({"undecided": "Time."}, "inconclusive"),
    ]:
        finish = own(table="t", where="size == 1", column="gain")
        report.table("t", TABLE.assign(**more))
        assert list(finish()[["verdict", "note"]]) == [verdict, "Time."]


def test_a_claim_without_a_cell_must_be_made_and_a_failure_says_why(own):
    finish = own()
    with pytest.raises(InputError, match="choose from x"):
        report.claim("y", 0)
    with pytest.raises(RunError, match="did not measure its claims x"):
        finish()
    report.claim("x", -3, evidence="sizes")
    with pytest.raises(RunError, match="x is 'sizes'"):
        finish()
    report.table("sizes", {"growth": -3})
    assert list(finish()[["verdict", "note"]]) == [
        "contradicted",
        "Measured -3, where the paper has > 0.",
    ]


@pytest.mark.parametrize(
    ("lead", "verdict"),
    [
        ((0.3, 0.2, 0.4), "consistent"),
        ((0.1, -0.01, 0.2), "inconclusive"),
        ((1, NAN, NAN), "inconclusive"),
    ],
)
def test_a_claim_that_is_made_by_hand_needs_a_model_that_beats_a_guesser(own, lead, verdict):
    finish = own()
    report.claim("x", 0.4, 0.3, 0.5, own_setup=False, model="m", placebo=0.4, lead=Estimate(*lead))
    assert list(finish()[["verdict", "model", "placebo"]]) == [verdict, "m", 0.4]


def test_exploring_writes_to_an_ignored_folder(root):
    assert report.start("10_support_task").name == "quick"
    assert running.current().layout.root.is_relative_to(root / "runs/explore")


def test_text_stays_text_in_a_table_and_in_markdown():
    html = outputs.bundle(pd.DataFrame({"<i>": ["<script>x</script>"]}))["text/html"]
    html += pages.markdown(r"<script>x</script> $\text{<script>}$")
    assert "<script>" not in html and "<i>" not in html


def test_formulas_become_mathml():
    html = pages.markdown("Inline $p^2$ and\n\n$$\\frac{a}{b}$$")
    assert "<msup>" in html and '"block"' in html and "$" not in html
