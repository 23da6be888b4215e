"""The committed notebooks, tables and verdicts. nbval compares their outputs with a new run."""

import re
import subprocess
import sys

import nbformat
import pandas as pd
import pytest

from memfront import InputError, report
from memfront.core.profiles import Profile
from memfront.report import catalogue, kernels, ledger, parameters, results, runner
from memfront.report.layout import Layout

each_notebook = pytest.mark.parametrize("notebook", catalogue.notebooks(), ids=lambda n: n.name)

# Every other claim of papers 1 and 2 must be `reproduced`.
NOT_REPRODUCED = {
    "support.task.bounded": "by_construction",
    "support.task.never_empty": "by_construction",
    "parity_constant_guess": "by_construction",
    "parity_identifiable": "by_construction",
    "parity_t1_instances": "by_construction",
    "parity_t1_labels": "by_construction",
    "parity_t2_instances": "by_construction",
    "parity_t2_labels": "by_construction",
    "parity_final_instances": "by_construction",
    "parity_t1_scan_solutions": "by_construction",
    "parity_odd_k": "by_construction",
    "parity_prototype_scan": "consistent",
    "support.main.proportional": "by_construction",
    "parity_t3_packed_margin": "contradicted",
    "parity_isd_prange": "contradicted",
    "parity_isd_pooled": "inconclusive",
    "parity_isd_lowest": "inconclusive",
    "parity_isd_highest": "inconclusive",
    "parity_overhead_enum": "inconclusive",
    "parity_overhead_step": "inconclusive",
    "parity_overhead_isd": "inconclusive",
    "parity_overhead_reads": "inconclusive",
    "parity_time_instructions": "inconclusive",
    "parity_time_suite": "inconclusive",
    "support.wider_is_no_fix": "inconclusive",
    "parity_t2_packing_history": "not_run",
}


@pytest.fixture(scope="module")
def committed(root):
    return pd.read_csv(root / "data/results/claims.csv", index_col="id")


def test_the_claims_of_papers_1_and_2_keep_their_verdicts(committed):
    others = committed.query("paper in ('support', 'parity') and verdict != 'reproduced'")
    assert others.verdict.to_dict() == NOT_REPRODUCED


EXACT = [n for n in catalogue.notebooks() if n.name[0] in "12"]
EXACT = [notebook for notebook in EXACT if b"run.smoke" not in notebook.path.read_bytes()]


@pytest.mark.parametrize("notebook", EXACT, ids=lambda n: n.name)
def test_tables_that_no_profile_shrinks_are_reproduced_byte_for_byte(notebook, smoke_run, root):
    cells = nbformat.read(notebook.path.with_suffix(".ipynb"), 4).cells
    shown = [o.get("metadata", {}).get("memfront", {}) for c in cells for o in c.get("outputs", ())]
    tables = [facts["links"]["CSV"] for facts in shown if facts.get("kind") == "table"]
    assert tables
    for table in tables:
        assert (smoke_run / table).read_bytes() == (root / table).read_bytes(), table


# What each opening says, and the outcomes that make it true.
OPENINGS = {
    "11_support_main": {"Only a memory with a slot": {"support.main.threshold": "holds"}},
    "12_support_scale": {"still leak on long": {"support.scale.threshold": "holds"}},
    "14_support_learning": {"is open": {"support.wider_is_no_fix": "undecided"}},
    "21_parity_tier1": {"circuits, no.": {"parity_t1_mask_frontier": "holds"}},
    "22_parity_tier2": {"Its figures hold": {"parity_t2_isd_best": "holds"}},
    "23_parity_tier3": {
        "cheapest nowhere": {"parity_t3_enum_dominated": "holds"},
        "not as the paper says": {"parity_t3_packed_margin": "fails"},
    },
    "25_parity_pitfalls": {"less often than the textbook": {"parity_isd_prange": "fails"}},
    "30_memory_controllers": {
        "Yes, in the sense": {"memory.own_memory_helps": "holds", "memory.selective": "holds"}
    },
    "31_memory_retrieval": {
        "That is what the paper says": {"memory.prompts_avoid_failure": "holds"},
        "still better than none": {"memory.retrieved_memory_helps": "holds"},
    },
    "32_memory_failure_modes": {
        "cannot say that it helps every task": {"memory.composed_memory_helps": "undecided"},
        "own check would miss it": {"memory.clip_fraction_shows_saturation": "fails"},
        "could not show the other": {"memory.collision_goes_with_cosine": "undecided"},
    },
    "33_memory_worth": {
        "About half of that gain": {"memory.skill_arc_easy": "holds"},
        "cannot tell a memory apart": {
            "memory.matches_lora_1": "undecided",
            "memory.matches_lora_8": "undecided",
        },
    },
    "40_guard_strategies": {"by construction": {"guard_falls_back": "holds"}},
    "41_guard_factorial": {
        "On trivia they do": {"guard_trivia_hurts": "holds", "guard_wording_helps": "holds"},
        "we do not find the harm": {"guard_wording_harms": "fails"},
    },
    "42_guard_best_of_n": {
        "Yes. One reply": {"guard_bon_gains": "holds"},
        "The solver does the work": {"guard_bon_beats_vote": "holds"},
        "reads the right answer": {"guard_solver_solves": "fails"},
    },
    "43_guard_audit": {"contradict each other": {"guard_significant_negative": "fails"}},
    "44_guard_checks": {
        "no clear difference": dict.fromkeys(
            ["guard_hotpot_hurts", "guard_gsm", "guard_arc"], "undecided"
        )
    },
}


@pytest.mark.parametrize("name", OPENINGS)
def test_an_opening_says_what_the_verdicts_say(name, committed):
    (notebook,) = catalogue.select([name])
    opening = " ".join(notebook.read().cells[0].source.split())
    for words, outcomes in OPENINGS[name].items():
        assert words in opening
        assert committed.verdict[list(outcomes)].map(ledger.OUTCOME_OF).to_dict() == outcomes


@each_notebook
def test_a_notebook_holds_no_bookkeeping_and_starts_from_the_papers_values(notebook):
    source = notebook.path.read_text("utf-8")
    assert not [call for call in ("claim", "finding", "not_run") if f"report.{call}(" in source]
    usual = {name: rule["paper"] for name, rule in parameters.declared(notebook.name).items()}
    assert notebook.parameters() == {"profile": None, "out": None} | usual


def test_each_part_of_a_paper_leads_to_a_cell(smoke_run):
    index = (smoke_run / "reports/index.html").read_text("utf-8")
    for part in report.published("contents").itertuples():
        assert f'href="{part.notebook}.html#{part.anchor}"' in index


@each_notebook
def test_each_pair_has_the_same_cells(notebook):
    def cells(content):
        return [(c.cell_type, c.source, c.metadata.get("tags")) for c in content.cells]

    paired = nbformat.read(notebook.path.with_suffix(".ipynb"), 4)
    assert cells(paired) == cells(notebook.read()), "run `make notebooks`"
    assert {"profile", "out"} <= set(notebook.parameters())
    assert "papermill" not in nbformat.writes(paired) and "NBVAL" not in nbformat.writes(paired)


def test_the_committed_ledger_is_whole_and_explains_itself(committed):
    assert ["id", *committed.columns] == results.CLAIM_COLUMNS
    assert list(committed.index) == list(ledger.claims())
    assert committed[~committed.verdict.isin(ledger.HOLDING)].note.notna().all()


@pytest.mark.parametrize("table", ["claims", "findings"])
def test_evidence_is_shown_in_its_notebook(root, table):
    rows = pd.read_csv(root / f"data/results/{table}.csv")
    measured = rows[rows.basis.notna()]
    assert measured.evidence.notna().all()
    for name, own in rows.dropna(subset="evidence").groupby("notebook"):
        cells = nbformat.read(root / f"notebooks/{name}.ipynb", 4).cells
        outputs = [output for cell in cells for output in cell.get("outputs", ())]
        shown = {o.get("metadata", {}).get("memfront", {}).get("name") for o in outputs}
        assert set(own.evidence) <= {f"{name}.html#{anchor}" for anchor in shown}


def test_a_sweep_with_plain_papermill_keeps_and_gathers_every_run(root, tmp_path):
    source = root / "notebooks/12_support_scale.ipynb"
    runs = {"first": ["-p", "seed", "1"], "second": ["-y", "capacities: [3]", "-p", "modulus", "7"]}
    with kernels.own_kernel({}):
        for name, given in runs.items():
            command = [sys.executable, "-m", "papermill", source, f"{name}.ipynb", *given]
            subprocess.run([*command, "-p", "out", "here"], cwd=tmp_path, check=True)
    claims = results.claims(results.load(Layout(tmp_path / "here")))
    cells = claims[claims.id.str.contains("scale.query_mass")]
    assert set(cells.verdict) == {"consistent"}  # another sample agrees, if not to the digit

    rows = report.gather("support_scale_query_mass", tmp_path / "*.ipynb")
    assert set(rows.columns[:4]) == {"modulus", "capacities", "observe_prob", "seed"}
    for name, own in zip(runs, (rows.query("seed == 1"), rows.query("modulus == 7")), strict=True):
        text = (tmp_path / f"{name}.ipynb").read_text("utf-8")
        (link,) = re.findall(r'href=\\"([^"]*support_scale_query_mass.csv)', text)
        assert list(pd.read_csv(tmp_path / link).query_mass) == pytest.approx(list(own.query_mass))
    assert (rows.query_mass != rows.query_mass.round(11)).any()


CHANGED = {"capacities": [2, 5], "observe_prob": 0.5, "seed": 3, "modulus": 7, "steps": 1}
CHANGED |= {"key": "mine", "suites": 12, "gates": 300, "cap": 0.2, "top_k": 2, "alpha": 0.3}
CHANGED |= {"shots": 1, "rule": "strict", "problems": 3, "samples": 3, "selector": "majority"}
CHANGED |= {"model": "phi3.5", "noise": 0.1}


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    """Every notebook with every parameter changed, at smoke size. Gives the outcomes and folder."""
    chosen = [notebook for notebook in catalogue.notebooks() if parameters.declared(notebook.name)]
    values = {}
    for notebook in chosen:
        rules = parameters.declared(notebook.name)
        large = rules.get("n", {}).get("paper") == 32
        changed = CHANGED | ({"n": 18, "k": 3} if large else {"n": 10, "k": 1})
        values[notebook.name] = {name: changed[name] for name in rules}
        assert parameters.changed(notebook.name, values[notebook.name]).keys() == rules.keys()
    layout = Layout(tmp_path_factory.mktemp("varied"))
    job = runner.Job(chosen, values, Profile("smoke"), layout)
    outcomes = runner.run(job, lambda _: None, lambda _: None, lambda: None)
    return {outcome.notebook: outcome for outcome in outcomes}, layout


def test_every_notebook_runs_with_every_parameter_changed_and_draws_no_verdict(varied):
    outcomes, layout = varied
    assert not {name: outcome.error for name, outcome in outcomes.items() if outcome.error}
    assert set(results.claims(results.load(layout)).verdict) == {"not_run"}
    assert set(pd.read_csv(layout.results / "support_main_query_mass.csv").slot_capacity) == {
        2,
        5,
        7,
    }
    assert pd.read_csv(layout.results / "parity_tasks.csv").candidates[0] == 10
    for name in ("support_main_query_mass", "parity_tier1", "parity_tier3", "guard_changes"):
        assert ">the paper" not in (layout.figures / f"{name}.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("modulus", 1, "modulus must be a whole number from 2 to"),
        ("modulus", 7.5, "modulus must be a whole number"),
        ("observe_prob", "often", "observe_prob must be a number from 0 to 1, not 'often'"),
        ("capacities", "[4, 8]", "-y 'capacities: "),
        ("capacities", [], "capacities must be a list"),
    ],
)
def test_a_bad_value_gets_a_sentence_that_names_its_parameter(name, value, words):
    with pytest.raises(InputError, match=re.escape(words)):
        parameters.given("11_support_main", {name: value})
