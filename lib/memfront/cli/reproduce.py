"""`memfront reproduce`: run the notebooks and write the report."""

import re
import shlex
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memfront.cli import options
from memfront.core.errors import InputError

if TYPE_CHECKING:
    from memfront.report.runner import Job, Outcome

app = typer.Typer()


@app.command(
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
    options_metavar="[OPTIONS] [-p NAME VALUE]...",
)
def reproduce(
    context: typer.Context,
    profile: options.Profile = "quick",
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Run notebooks whose name holds this. Repeatable."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Where to write. A plain quick run writes here, and any other to runs/PROFILE.",
        ),
    ] = None,
    data_dir: options.DataDir = None,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Compute everything again, ignoring the cache.")
    ] = False,
    scheduler: options.Scheduler = None,
    models: options.Models = None,
    base_url: options.BaseUrl = None,
    device: options.Device = "",
    dtype: options.Dtype = "",
    limit: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Put at most N problems of each task to paper 4's model."
        ),
    ] = None,
    max_tokens: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Give paper 4's replies room for N tokens."),
    ] = None,
    handed: Annotated[
        list[Path] | None,
        typer.Option(
            "--recording", metavar="DIR", help="Add another run's recordings/MODEL to this report."
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say how large a run is, and stop.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Regenerate every table, figure and verdict, and the HTML report.

    -p NAME VALUE sets a parameter in the notebooks that declare it, and may be repeated.
    """
    from memfront.cli import recorders
    from memfront.core import files, kept, parallel, paths, profiles
    from memfront.report import agreement, catalogue, ledger, results, runner, site, summary
    from memfront.report.layout import Layout
    from memfront.report.parameters import recordings

    usual = profiles.Profile.from_environment(profile)
    data_dir = data_dir or (Path(usual.data_dir) if usual.data_dir else None)
    if data_dir and not data_dir.is_dir():
        raise InputError("--data-dir is not a folder", data_dir)
    chosen = profiles.Profile(
        profile,
        tuple(models or usual.models),
        base_url := base_url or usual.base_url,
        device or usual.device,
        dtype or usual.dtype,
        str(data_dir.resolve()) if data_dir else None,
        limit or usual.limit,
        max_tokens=max_tokens or usual.max_tokens,
    )
    given = _parameters(context.args)
    notebooks = catalogue.select(only or [])
    parameters = catalogue.assign(notebooks, given)
    ledger.claims()  # a mistake in the ledger is refused before any work
    plain = chosen == profiles.Profile() and not given and not handed
    layout = Layout((out or (Path() if plain else Path("runs", profile))).resolve())
    chosen = replace(chosen, recordings=str(layout.recordings))
    added = [recorders.checked(part) for model in handed or () for part in kept.handed_over(model)]
    needed = recordings(notebook.name for notebook in notebooks) if chosen.real_data else []
    size = recorders.announce(chosen, needed)
    if dry_run:
        size["download_bytes"] = recorders.announce_download(chosen, needed)
        return options.print_json(size) if as_json else None

    layout.claim()
    before = agreement.committed() if plain else {}

    with files.lock(layout.reports / ".lock"):  # an unwritable folder fails here, before the work
        for folder in added:
            kept.add(folder, chosen)
        with parallel.cluster(scheduler):
            recorders.record(chosen, needed, fresh)
        outcomes = _run(runner.Job(notebooks, parameters, chosen, layout, fresh, scheduler))
        command = _without_passwords(shlex.join(["memfront", *sys.argv[1:]]))
        settings = asdict(chosen) | {"base_url": base_url and _without_passwords(base_url)}
        claims = site.build(layout, command, profile=settings)
        failed = [outcome.notebook for outcome in outcomes if outcome.error]
        whole = [outcome.notebook for outcome in outcomes if not outcome.error]
        # The summary's tables count the other notebooks, so they need every one.
        all_ran = len(whole) == len(paths.notebooks())
        tables = [t for o in outcomes for t in o.tables if all_ran or "summary" not in o.notebook]
        compared = agreement.compare(layout, before, whole, tables) if whole else {}

    own, claims = claims[claims.paper == ledger.OWN], claims[claims.paper != ledger.OWN]
    ran = [path.stem for path in layout.executed.glob("*.ipynb")]
    groups = {"headline claims": claims[claims.headline]}
    groups |= {name: claims[claims.kind == kind] for kind, name in summary.KINDS.items()}
    groups |= {"your own claims": own}
    differing = {name: why for name, why in compared.items() if why}
    if as_json:
        report = {
            "claims": results.count(claims),
            "headline": results.count(claims[claims.headline]),
        }
        kinds = {kind: results.count(part) for kind, part in claims.groupby("kind")}
        options.print_json(
            report
            | {"kinds": kinds, "own": results.count(own), "failed": failed, "report": layout.index}
            | {"compared": len(compared), "differing": differing}
        )
    else:
        if failed:
            print(f"Failed: {', '.join(failed)}")
        for label, part in groups.items():
            if len(part := part[part.notebook.isin(ran)]):
                print(f"{label.capitalize()}: {summary.tally(part)}")
        if compared:
            agree = f"{len(compared) - len(differing)} of {len(compared)} tables agree"
            print(f"{agree} with the committed ones, to within {agreement.RELATIVE:.1%}")
        for name, why in differing.items():
            print(f"  {name}, {why}")
        print(f"Report: {layout.index}")
    raise typer.Exit(1 if failed else 0)


def _without_passwords(text: str) -> str:
    return re.sub(r"(?<=://)[^/@\s]+@", "", text)


def _parameters(arguments: list[str]) -> dict[str, str]:
    """Typer has no repeatable option of two values, so `-p NAME VALUE` is read here."""
    given = {}
    for start in range(0, len(arguments), 3):
        match arguments[start : start + 3]:
            case ["-p", name, value]:
                given[name] = value
            case ["-p", *_]:
                raise InputError("-p takes a name and a value, as in: -p seed 5")
            case [other, *_]:
                raise InputError(f"unexpected argument {other!r}; see memfront reproduce --help")
    return given


def _run(job: "Job") -> list["Outcome"]:
    """Run the job, with a bar of cells on a terminal and a line for each finished notebook."""
    from tqdm import tqdm

    from memfront.report import runner

    cells = sum(1 + sum(c.cell_type == "code" for c in n.read().cells) for n in job.notebooks)
    finished, busy = [], set()
    print(f"Running {len(job.notebooks)} notebooks at profile {job.profile.name}", file=sys.stderr)
    layout = "{percentage:3.0f}%|{bar:20}| {n}/{total} cells, {elapsed} {desc}"
    with tqdm(total=cells, leave=False, disable=None, bar_format=layout) as bar:

        def on_cell(notebook: str) -> None:
            busy.add(notebook)
            bar.set_description_str(notebook, refresh=False)
            bar.update()

        def on_finish(outcome: "Outcome") -> None:
            finished.append(outcome)
            busy.discard(outcome.notebook)
            state = f"FAILED: {outcome.error}" if outcome.error else "done"
            place = f"[{len(finished):2}/{len(job.notebooks)}]"
            tqdm.write(
                f"{place} {outcome.notebook:28} {outcome.seconds:6.1f} s  {state}", sys.stderr
            )

        def on_wait() -> None:
            bar.refresh()
            if bar.disable:  # the output is a file
                print(f"Still running: {', '.join(sorted(busy))}", file=sys.stderr, flush=True)

        return runner.run(job, on_cell, on_finish, on_wait)
