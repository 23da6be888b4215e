"""A contestant's last step: phases that outlive a file, and the folder for a pull request."""

import hashlib
import json
import re
import runpy
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memfront import InputError, parity
from memfront.parity.benchmark import adjudication
from memfront.parity.record.design import BANDS


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def labelled(labels):
    b = parity.Builder()
    x, y = b.cells("x", 2)
    for label in labels:
        with b.phase(label):
            b.add(x, b.mul(y, x))
    return b.finish([x, y], [x])


@given(st.lists(st.text(max_size=4), max_size=5), st.sampled_from(["a.ir", "a.ir.gz"]))
def test_phases_are_saved_beside_text_that_has_not_changed(labels, name):
    circuit = labelled(labels)
    parity.save(circuit, name)
    assert parity.load(name).phases == circuit.phases
    assert name.endswith("gz") or Path(name).read_text() == circuit.text()


def test_a_profile_by_phase_outlives_the_optimiser(cli):
    cli("parity", "build", "mask", "--task", "small", "-o", "a.ir")
    cli("parity", "optimize", "a.ir", "--steps", "0", "-o", "b.ir")
    rows = json.loads(cli("parity", "profile", "b.ir", "--by", "phase", "--json").out)
    assert {"test candidates", "predict"} <= {row["phase"] for row in rows}
    assert sum(row["energy"] for row in rows) == parity.load("b.ir").energy


def test_phases_follow_new_addresses_but_not_new_instructions():
    parity.save(circuit := labelled("ab"), "a.ir")
    Path("a.ir").write_text(circuit.text().replace("2", "7"))
    assert parity.load("a.ir").phases == circuit.phases
    Path("a.ir").write_text(circuit.text().replace("mul", "xor"))
    assert parity.load("a.ir").phases == (("program", 0),)


@pytest.mark.parametrize(
    "change",
    [{"format_version": 2}, {"phases": []}, {"phases": [["a", 1]]}, {"phases": 3}, {}]
    + [{"phases": [["a", 0], ["b", start]]} for start in (-1, 99, "x", None)],
)
def test_damaged_phases_are_named(change):
    parity.save(labelled("ab"), "a.ir")
    beside = Path("a.ir.phases.json")
    text = json.dumps(json.loads(beside.read_text()) | change)
    beside.write_text(text if change else text[:-9])
    with pytest.raises(InputError, match=r"a\.ir\.phases\.json: .*delete the file"):
        parity.load("a.ir")


@pytest.fixture
def submit(cli, root, monkeypatch):
    monkeypatch.setattr(adjudication, "SUITES", 2)
    Path("make.py").write_text("print('a circuit')")
    Path("mine.ir").write_bytes((root / "data/results/parity_record_60.ir").read_bytes())
    flags = ["--generator", "make.py", "--author", "@ada", "--description", "a | b", "--key", "k"]
    return lambda *more: cli("parity", "submit", "mine.ir", *flags, "-o", "entry", *more)


def test_the_folder_holds_what_its_row_links_to(submit):
    for _ in range(2):  # an entry may be written again
        assert (done := submit("--band", 60, "--author", "Bo")).code == 0
    row = Path("entry/mine_row.md").read_text()
    assert row in done.out and "does not beat" not in done.out
    _, _, cost, links, authors, description, _ = map(str.strip, re.split(r"(?<!\\)\|", row))
    assert (cost, description) == (f"{parity.load('entry/mine.ir').energy:,}", r"a \| b")
    assert authors == "[@ada](https://github.com/ada), Bo"
    linked = re.findall(r"\(submissions/(.*?)\)", links)
    assert {*linked, "mine_row.md"} == {path.name for path in Path("entry").iterdir()}
    assert Path("entry/mine.py").read_text() == "print('a circuit')"
    audit = json.loads(Path("entry/mine_audit.json").read_text())
    assert audit["circuit_sha256"] == hashlib.sha256(Path("entry/mine.ir").read_bytes()).hexdigest()


@pytest.mark.parametrize(
    ("flags", "code", "cause"),
    [
        (["--band", 80], 1, "does NOT hold"),
        (["--band", 50], 2, "choose from 20, 40"),
        (["--band", 60, "--generator", "absent.py"], 2, "absent.py: "),
        (["--band", 60, "--generator", "mine.ir"], 2, "not the source"),
        (["--band", 60, "--name", "../up"], 2, "plainer --name"),
        (["--band", 60, "--description", " "], 2, "not blank"),
        (["--band", 60, "-o", "."], 2, "would be overwritten"),
        (["--band", 60, "-o", "make.py"], 2, "is a file"),
    ],
)
def test_a_bad_entry_writes_nothing(submit, flags, code, cause):
    done = submit(*flags)
    assert done.code == code and cause in done.err
    assert {path.name for path in Path().iterdir()} == {"make.py", "mine.ir"}


@pytest.mark.parametrize("band", BANDS)
def test_our_entries_are_the_circuits_that_notebook_27_audits(root, band):
    folder, name = root / "submissions" / str(band), f"memfront{band}_mask32"
    measured = root / f"data/results/parity_record_{band}"
    assert (folder / f"{name}.ir").read_bytes() == measured.with_suffix(".ir").read_bytes()
    audits = folder / f"{name}_audit.json", measured.with_suffix(".json")
    ours, notebooks = (json.loads(path.read_text()) for path in audits)
    assert ours == notebooks and ours["holds"]
    assert f"| {ours['energy']:,} |" in (folder / f"{name}_row.md").read_text()


def test_a_generator_of_ours_writes_its_circuit(root):
    runpy.run_path(str(root / "submissions/20/memfront20_mask32.py"))
    written = Path("memfront20_mask32.ir")
    assert written.read_bytes() == (root / "submissions/20" / written).read_bytes()
