"""`memfront parity`: score, build, optimise, adjudicate and submit circuits."""

import atexit
import gc
import os
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memfront.cli import options
from memfront.core import folders
from memfront.core.errors import InputError, RunError, unknown

if TYPE_CHECKING:
    from memfront.parity import Circuit, Task

app = typer.Typer()

TASK_HELP = "Name the task: tier1, tier2, tier3, small, medium or medium50."
FILE_HELP = "Read the circuit from this file, which may be gzipped."
File = Annotated[Path, typer.Argument(metavar="FILE", help=FILE_HELP)]
AnyTask = Annotated[str | None, typer.Option("--task", help=TASK_HELP)]
Cap = Annotated[
    int | None, typer.Option("--cap", min=2, help="Allow this many lines, in place of the limit.")
]
Output = Annotated[Path, typer.Option("--output", "-o", help="Write the circuit to this file.")]
Steps = Annotated[
    int | None, typer.Option(min=0, help="Try this many rearrangements to lower the energy.")
]
Band = Annotated[int, typer.Option(help="Claim that the circuit finds this percentage of secrets.")]
Stem = Annotated[
    str | None, typer.Option(help="Use the suites KEY-0, KEY-1 and so on, not fresh ones.")
]


@app.callback()
def _every_command() -> None:
    # Nothing here multiplies matrices, and BLAS's threads would spin while numba loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # numba's many objects live to the end, and visiting them took a quarter of a score's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def _task(name: str, cap: int | None) -> "Task":
    from memfront.parity.benchmark.tasks import get_task

    return replace(get_task(name), cap=cap or get_task(name).cap)


def _load(path: Path, task: "Task | None", cap: int | None = None) -> "Circuit":
    from memfront.parity.machine.storage import CAP, load

    return load(path, task.cap if task else cap or CAP)


def _size(circuit: "Circuit") -> dict[str, Any]:
    return {"energy": circuit.energy, "instructions": circuit.instructions}


def _describe(path: Path, circuit: "Circuit") -> str:
    return f"{path}: energy {circuit.energy:,}, {circuit.instructions:,} instructions"


def _show(as_json: bool, facts: Any, text: str) -> None:
    if as_json:
        options.print_json(facts)
    else:
        print(text)


def _score_file(
    path: Path, rules: "Task | None", cap: int | None, keys: list[str], final: bool, wanted: int
) -> tuple[dict[str, Any], list[str]]:
    """One file's facts and lines of text. A bad file's facts hold an `error`."""
    from memfront.parity.benchmark import failures, scoring, suites

    facts: dict[str, Any] = {"file": path}
    lines: list[str] = []
    try:
        circuit = _load(path, rules, cap)
        if not rules:
            facts |= _size(circuit) | {"accuracy": None, "instances": 0}
            return facts, [_describe(path, circuit)]
        if wanted:  # first, since the older tasks refuse to score a circuit that fails
            drawn = (suites.suite(rules, key, final=final) for key in keys)
            wrong = list(islice(failures.failures(circuit, drawn, final), wanted))
            facts["failures"], lines = [*map(asdict, wrong)], [*map(str, wrong)]
        result = scoring.score(circuit, rules, keys, final)
        return facts | asdict(result), [f"{path}: {result}", *lines]
    except InputError as error:
        return facts | {"error": str(error)}, lines


@app.command()
def score(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help=FILE_HELP)],
    task: AnyTask = None,
    key: Annotated[
        list[str] | None,
        typer.Option(
            "--key", metavar="KEY", help="Score on the suite drawn from this key. Repeat to pool."
        ),
    ] = None,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Draw a new suite of the final size from a random key.")
    ] = False,
    final: Annotated[
        bool, typer.Option("--final", help="Draw suites of the final size, which is larger.")
    ] = False,
    pool: Annotated[int, typer.Option(min=1, help="With --fresh, draw this many suites.")] = 1,
    failures: Annotated[
        int, typer.Option(min=0, metavar="N", help="Show the first N instances that go wrong.")
    ] = 0,
    cap: Cap = None,
    as_json: options.Json = False,
) -> None:
    """Give the energy of any program and, with --task, its accuracy on the public suite."""
    from memfront.parity.benchmark import suites

    if (key and fresh) or (pool > 1 and not fresh):
        raise InputError("give either --key, or --fresh with or without --pool")
    if not task and (key or fresh or final or failures):
        raise InputError("--key, --fresh, --final and --failures need --task")
    rules = _task(task, cap) if task else None
    public = [rules.dev_key] if rules and rules.dev_key and not fresh else []
    keys = list(dict.fromkeys(key or public or [suites.fresh_key() for _ in range(pool)]))
    scored = [_score_file(path, rules, cap, keys, final or fresh, failures) for path in files]
    results, lines = [facts for facts, _ in scored], [line for _, own in scored for line in own]
    if fresh and lines:
        lines.append("repeat with: --final " + " ".join(f"--key {k}" for k in keys))
    if lines or (as_json and len(files) > 1):
        _show(as_json, results if len(files) > 1 else results[0], "\n".join(lines))
    if errors := [facts["error"] for facts in results if "error" in facts]:
        raise InputError("\nmemfront: ".join(errors))


@app.command()
def build(
    family: Annotated[
        str,
        typer.Argument(
            help="Choose try-each, mask, enum, isd, scan, weight-scan, record or certain."
        ),
    ],
    task: Annotated[str, typer.Option("--task", help=TASK_HELP)],
    output: Output,
    knob: Annotated[
        int | None,
        typer.Option(help="Set how much the family does: its candidates, restarts, steps or band."),
    ] = None,
    outputs: Annotated[
        int | None, typer.Option(help="Compute only this many test labels, and guess the rest.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="NAME=VALUE",
            help="Change one setting of a record circuit. Repeat for more.",
        ),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(help="Seed the columns that isd picks, or the optimiser.")
    ] = None,
    steps: Steps = None,
    cap: Cap = None,
    as_json: options.Json = False,
) -> None:
    """Write a circuit of one of the paper's families, or of ours."""
    from memfront import parity
    from memfront.parity.record.design import band_design

    rules = _task(task, cap)
    setting = band_design(rules.spec, knob).changed(settings) if settings else knob
    circuit = parity.build(family, rules, setting, outputs=outputs, seed=seed, steps=steps)
    parity.save(circuit, output)
    facts = {"file": output} | _size(circuit)
    if as_json:
        facts["phases"] = parity.energy_profile(circuit).to_dict("records")
    _show(as_json, facts, _describe(output, circuit))


@app.command()
def optimize(
    file: File,
    output: Output,
    task: Annotated[
        str | None, typer.Option(help="Name its task, which promises that inputs are 0 or 1.")
    ] = None,
    steps: Steps = None,
    seed: Annotated[int, typer.Option(min=0, help="Seed the random rearrangements.")] = 0,
    cap: Cap = None,
    as_json: options.Json = False,
) -> None:
    """Lower a circuit's energy without changing its outputs."""
    from memfront import parity

    rules = _task(task, cap) if task else None
    folders.keep_inputs([output], [file])
    before = _load(file, rules, cap)
    after = parity.optimize(before, rules, steps, seed, cap)
    parity.save(after, output)
    gain = before.energy / after.energy if after.energy else 1.0
    facts = {"file": output} | _size(after) | {"before": _size(before), "gain": gain}
    _show(
        as_json,
        facts,
        f"{_describe(output, after)}; was {before.energy:,} ({gain:.3g} times as much)",
    )


@app.command()
def profile(
    file: File,
    by: Annotated[
        str, typer.Option(help="Add up by opcode, phase, distance or address.")
    ] = "opcode",
    plot: Annotated[
        Path | None, typer.Option(help="Draw the reads of each cell to this picture file.")
    ] = None,
    cap: Cap = None,
    as_json: options.Json = False,
) -> None:
    """Show where a circuit's energy goes."""
    from memfront import parity
    from memfront.core import style

    folders.keep_inputs([plot] if plot else [], [file])
    circuit = _load(file, None, cap)
    frame = parity.energy_profile(circuit, by)
    if plot:
        style.save(parity.plots.memory_grid(circuit), plot)
    text = frame.to_string(index=False, formatters={"share": "{:.1%}".format})
    _show(as_json, frame.to_dict("records"), text)


@app.command()
def frontier(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="Add your own circuits from these files."),
    ] = None,
    task: Annotated[str, typer.Option(help="Name the task: tier1, tier2 or tier3.")] = "tier3",
    ours: Annotated[bool, typer.Option("--ours", help="Add our own cheaper circuits.")] = False,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the frontier to this PNG, SVG or PDF file.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write every point to this CSV file.")
    ] = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """List the cheapest circuits for each accuracy: the paper's, yours and the public records."""
    import pandas as pd

    from memfront import parity
    from memfront.core import parallel, style
    from memfront.core.files import write_csv
    from memfront.parity import survey
    from memfront.parity.benchmark import leaderboard

    if task not in survey.PAPER:
        raise unknown("task", task, survey.PAPER)
    folders.keep_inputs(filter(None, [output, plot]), files or [])
    rules = _task(task, None)
    yours = [survey.row("yours", str(f), parity.score(_load(f, rules), rules)) for f in files or []]
    with parallel.cluster(scheduler):
        known = parity.sweep(rules, survey.PAPER[task] + (survey.OURS[task] if ours else []))
    points = pd.DataFrame(known.to_dict("records") + yours)
    points["on_frontier"] = points.index.isin(parity.frontier(points).index)
    listed = points.on_frontier | (points.family == "yours")
    columns = ["family", "setting", "energy", "accuracy", "low", "high", "on_frontier"]
    records, notes = None, []
    if task == "tier3":  # the only one with a leaderboard
        points = survey.against_records(points)
        columns += ["record_band", "times_record"]
        records = pd.DataFrame(leaderboard.records()).assign(accuracy=lambda r: r.band / 100)
        notes = ["", "The public records, which no circuit on the frontier loses to:"]
        notes += [f"{r.band:>4}%: {r.energy:>7,}, set on {r.date}" for r in leaderboard.records()]
    if output:
        write_csv(output, points)
    if plot:
        title = f"The least energy for each accuracy, {task}"
        style.save(parity.plots.frontier(points, title, records=records), plot)
    shown = points[listed].sort_values("energy")
    times = {"times_record": "{:.3g}".format}
    text = shown[columns].to_string(index=False, float_format="{:.2%}".format, formatters=times)
    _show(as_json, shown.to_dict("records"), "\n".join([text, *notes]))


@app.command()
def adjudicate(
    file: File,
    band: Band,
    key: Stem = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write the keys, hashes and counts to this JSON file."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Audit a tier-3 circuit for a band. Exits with 1 if the band does not hold."""
    from memfront import parity
    from memfront.core.files import write_json

    folders.keep_inputs([output] if output else [], [file])
    verdict = parity.adjudicate(_load(file, _task("tier3", None)), band, key)
    if output:
        write_json(output, verdict.entry())
    again = f"repeat with: --key {verdict.audits[0].key.removesuffix('-0')}"
    record = asdict(verdict.record) | {"times_record": verdict.energy / verdict.record.energy}
    text = f"{file}: {verdict}\n{verdict.record.against(verdict.energy)}\n{again}"
    _show(as_json, verdict.entry() | {"record": record}, text)
    raise typer.Exit(int(not verdict.holds))


@app.command()
def submit(
    file: File,
    band: Band,
    generator: Annotated[
        Path, typer.Option(help="Name the script that makes the circuit. It is copied, not run.")
    ],
    author: Annotated[
        list[str], typer.Option(help="Credit this GitHub user, such as @name. Repeat for more.")
    ],
    description: Annotated[str, typer.Option(help="Say in a few words how the circuit works.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="Write the files to this folder.")],
    name: Annotated[
        str | None, typer.Option(help="Begin the files' names with this, not with the circuit's.")
    ] = None,
    key: Stem = None,
    as_json: options.Json = False,
) -> None:
    """Audit a tier-3 circuit, and write the files of a pull request. Nothing is sent anywhere."""
    from memfront import parity
    from memfront.parity.benchmark import leaderboard, submission

    if band not in (bands := [record.band for record in leaderboard.records()]):
        raise unknown("band", band, bands)
    name = name or file.name.removesuffix(".gz").removesuffix(".ir")
    entry = submission.Entry(name, generator, tuple(author), description)
    entry.check(output)
    folders.keep_inputs([output / entry.names["ir"]], [file])
    circuit = _load(file, _task("tier3", None))
    verdict = parity.adjudicate(circuit, band, key)
    if not verdict.holds:
        raise RunError(f"{file}: {verdict}. Nothing was written")
    entry.write(circuit, verdict, output)
    row, cheaper = entry.row(verdict.energy), verdict.energy < verdict.record.energy
    lines = [f"{file}: {verdict}", verdict.record.against(verdict.energy)]
    lines += [] if cheaper else ["It does not beat that record, so it may not be accepted."]
    lines += [
        f"Wrote {output}. In a fork of cybertronai/sutro-problems, copy "
        f"{', '.join(entry.names.values())} to sparse-parity/submissions, add this row to the "
        f"{band}% table of sparse-parity/README.md, and open a pull request:",
        row,
    ]
    facts = {"folder": output, "row": row, "beats_record": cheaper}
    _show(as_json, verdict.entry() | facts, "\n".join(lines))


@app.command()
def search(
    accuracy: Annotated[float, typer.Option(help="Find this share of secrets, such as 0.5.")],
    margin: Annotated[
        float,
        typer.Option(help="Clear the goal by this many standard deviations of a suite's score."),
    ] = 3.0,
    secrets: Annotated[
        int, typer.Option(min=16, help="Tune on a suite with this many secrets.")
    ] = 8192,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the circuit to this file.")
    ] = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Find the cheapest setting of the record family for a recovery rate in tier 3."""
    from memfront import parity
    from memfront.core import parallel

    with parallel.cluster(scheduler):
        trial = parity.search(accuracy, margin, secrets)
    circuit = parity.build("record", "tier3", trial.design)
    if output:
        parity.save(circuit, output)
    settings = " ".join(f"--set {setting}" for setting in trial.design.settings())
    unseen = parity.score(circuit, "tier3", [f"after-search-{index}" for index in range(8)], True)
    text = f"on 8 unseen suites: {unseen}\nmemfront parity build record --task tier3 {settings}"
    _show(as_json, asdict(unseen) | {"design": asdict(trial.design)}, text)
