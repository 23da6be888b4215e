import math

import pandas as pd
import pytest

from memfront import InputError, RunError, report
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
    assert claim.verdict(Estimate(*measured), own_setup) == verdict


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


def test_a_notebook_must_measure_its_claims_and_a_failure_says_why(tmp_path):
    report.start("10_support_task", "smoke", str(tmp_path))
    with pytest.raises(InputError, match="support.task.bounded"):
        report.claim("support.task.bonded", 0)
    report.claim("support.task.bounded", 3, by_construction=True)
    with pytest.raises(RunError, match="support.task.never_empty"):
        report.finish()
    for id in running.current().listed.keys() - running.current().claims.keys():
        report.not_run(id, "Needs time.")
    report.finish()
    claims = results.claims(results.load(Layout(tmp_path))).set_index("id")
    assert claims.verdict["support.task.bounded"] == "contradicted"
    assert claims.note["support.task.bounded"] == "Measured 3, where the paper has ≤ 0."
    assert "--only 11_support_main" in claims.note["support.main.half"]


CLEAR, UNCLEAR = Estimate(0.3, 0.2, 0.4), Estimate(0.1, -0.01, 0.2)


@pytest.mark.parametrize(
    ("measured", "placebo", "lead", "verdict"),
    [
        ((0.4, 0.3, 0.5), 0.1, CLEAR, "consistent"),
        ((0.4, 0.3, 0.5), 0.47, CLEAR, "inconclusive"),
        ((0.4, 0.3, 0.5), 0.1, UNCLEAR, "inconclusive"),
        ((-0.2, -0.3, -0.1), -0.2, CLEAR, "differs"),
        ((-0.2, -0.3, -0.1), 0.1, UNCLEAR, "inconclusive"),
        ((0.4, 0.3, 0.5), 0.1, Estimate(1, NAN, NAN), "inconclusive"),
    ],
)
def test_a_verdict_must_not_be_the_placebos(tmp_path, measured, placebo, lead, verdict):
    report.start("42_guard_best_of_n", "smoke", str(tmp_path))
    facts = {"own_setup": False, "model": "m", "placebo": placebo, "lead": lead}
    report.claim("guard_bon_gains", Estimate(*measured), **facts)
    assert report.verdicts("guard_bon_gains") == {"m": verdict}


def test_each_model_has_a_row_and_the_first_gives_the_verdict(tmp_path):
    report.start("42_guard_best_of_n", "smoke", str(tmp_path))
    for id in running.current().listed:
        report.not_run(id, "Needs time.")
    for model, gain in [("mine", -0.2), ("ours", 0.2), ("mine", -0.3)]:
        found = Estimate(gain, gain - 0.1, gain + 0.1)
        report.claim("guard_bon_gains", found, own_setup=False, model=model, placebo=0)
    report.finish()
    results.write(layout := Layout(tmp_path), results.load(layout))
    claims, rows = (pd.read_csv(layout.results / f"{n}.csv") for n in ("claims", "replications"))
    assert list(rows.columns) == list(claims.columns)
    assert rows[["model", "measured", "verdict"]].to_numpy().tolist() == [
        ["mine", -0.3, "differs"],
        ["ours", 0.2, "consistent"],
    ]
    assert claims.set_index("id").loc["guard_bon_gains", ["model", "placebo"]].tolist() == [
        "mine",
        0,
    ]


def test_evidence_must_be_a_table_or_a_figure(tmp_path):
    report.start("10_support_task", "smoke", str(tmp_path))
    for id in running.current().listed:
        report.not_run(id, "Needs time.")
    report.claim("support.task.bounded", 0, evidence="sizes")
    with pytest.raises(RunError, match="support.task.bounded is 'sizes'"):
        report.finish()
    report.table("sizes", pd.DataFrame({"growth": [0]}))
    report.finish()
    claims = results.claims(results.load(Layout(tmp_path))).set_index("id")
    assert claims.evidence["support.task.bounded"] == "10_support_task.html#sizes"


def test_exploring_writes_to_an_ignored_folder(root):
    assert report.start("10_support_task").name == "quick"
    assert running.current().layout.root == root / "runs/explore"


def test_text_stays_text_in_a_table_and_in_markdown():
    html = outputs.bundle(pd.DataFrame({"<i>": ["<script>x</script>"]}))["text/html"]
    html += pages.markdown(r"<script>x</script> $\text{<script>}$")
    assert "<script>" not in html and "<i>" not in html


def test_formulas_become_mathml():
    html = pages.markdown("Inline $p^2$ and\n\n$$\\frac{a}{b}$$")
    assert "<msup>" in html and '"block"' in html and "$" not in html
