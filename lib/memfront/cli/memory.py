"""`memfront memory`: the benchmark, and a store of memories to fit, test and ask."""

import inspect
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from memfront.cli import options
from memfront.core.errors import InputError

app = typer.Typer()

# Settings by name: the type, and the help. Each is a flag. The first four groups are the authors',
# and `run` also reads them from the environment, in capitals.
Flags = dict[str, tuple[Any, str]]
MODEL: Flags = {
    "model": (
        list[str],
        "Use this hub name or folder as the model, or else MEMFRONT_MODELS.",
    ),
    "revision": (str, "Use this commit or tag of the model."),
    "tokenizer_revision": (str, "Use this commit or tag of the tokenizer, if it is another."),
    "cache_dir": (str, "Keep downloaded models in this folder."),
    "local_files_only": (bool, "Use only models that are already downloaded."),
    "trust_remote_code": (bool, "Run code that comes with a model. It is off unless you ask."),
    "device": (str, "Run the model on auto, cpu, cuda, cuda:N or mps."),
    "dtype": (str, "Hold the model's weights as auto, fp32, bf16 or fp16."),
}
FIT: Flags = {
    "gates": (int, "Give a controller at most this many gates."),
    "layers": (str, "Put gates in these blocks: all, last, last:N, or indices such as 0,4,7."),
    "max_log_gate": (float, "Keep the logarithm of every gate within plus or minus this cap."),
    "steps": (int, "Fit for exactly this many steps of the Adam optimiser."),
    "lr": (float, "Fit at this learning rate."),
    "l2": (float, "Add the mean squared log-gate to the loss, with this weight."),
    "score_batches": (int, "Choose the gates from this many batches of training rows."),
    "train_batch_size": (int, "Read this many rows in each step of the fit."),
    "max_length": (int, "A row with more tokens than this loses the start of its prompt."),
    "memory_text_mode": (
        str,
        "Find a memory by its description alone (descriptor), with its training prompts "
        "(descriptor_prompts), or with their completions too (descriptor_full).",
    ),
    "memory_train_snippets": (int, "Keep this many training rows to find a memory by."),
}
SEARCH: Flags = {
    "retrieval_method": (
        str,
        "Match a query by shared words (lexical), by meaning (embedding), by both (hybrid), or by "
        "the meaning of each training prompt (snippets).",
    ),
    "hybrid_alpha": (float, "Give the embedding this share of the hybrid score, from 0 to 1."),
    "top_k": (int, "Retrieve this many memories for a query."),
    "weighting": (str, "Weigh the retrieved memories by softmax, by score, or as uniform."),
    "temperature": (float, "A lower temperature gives the best memory more of the softmax weight."),
    "embedding_model": (str, "Embed texts with this sentence-transformers model."),
    "embedding_device": (str, "Run the embedding model on this device."),
    "embedding_batch_size": (int, "Embed this many texts at once."),
}
BENCHMARK: Flags = {
    "tasks": (str, "Run these benchmarks, generated tasks or files, with commas between them."),
    "out": (str, "Write to this folder, which is runs/persistent_memory_public by default."),
    "train_per_task": (int, "Draw this many training rows for each task, or 0 for all."),
    "eval_per_task": (int, "Draw this many evaluation rows for each task, or 0 for all."),
    "seed": (int, "The seed decides which rows are drawn."),
    "choice_acc": (bool, "Score the wrong choices too, to measure multiple-choice accuracy."),
    "retrieval_compare_methods": (str, "Compare these retrievers, with commas between them."),
    "gpu_list": (str, "Use the first GPU of this list. To use several, see --scheduler."),
    "eval_batch_size": (int, "This has no effect, since rows are packed by length."),
    "ntkmirror_tmp": (str, "This has no effect, since no temporary folder is used."),
}
ABSTAIN: Flags = {"abstain": (bool, "Use no memory for a query unlike its training rows.")}
HOOK: Flags = {"hook_site": (str, "Gate each block's layer_output, or its layer_input.")}
ADDITIONS: Flags = {
    "controls": (
        str,
        "Run all the controls, or some of composition, off_topic, pooled, two_shot, gates and "
        "answers.",
    ),
    "control_rows": (int, "Controls use this many evaluation rows of each task, or 0 for all."),
    "control_gates": (int, "The gates control compares this many scored and random gates."),
    "control_steps": (int, "The gates control fits for this many steps, or 0 for --steps."),
    "control_tasks": (str, "The gates control uses these tasks, with commas between them."),
    "disjoint": (bool, "Never draw the same arithmetic problem twice."),
    "train_nll": (bool, "Score the training rows before and after each fit."),
}
DECAY: Flags = {"lr_decay": (bool, "Lower the learning rate evenly towards 0 during the fit.")}
AUTHORS = BENCHMARK | MODEL | FIT | SEARCH
LISTS = ("tasks", "retrieval_compare_methods", "controls", "control_tasks")
NO_EFFECT = ("eval_batch_size", "ntkmirror_tmp")

StoreFolder = Annotated[
    Path,
    typer.Option(
        "--store", envvar="MEMFRONT_STORE", metavar="DIR", help="Keep the memories in this folder."
    ),
]
Id = Annotated[str, typer.Argument(metavar="ID", help="This is the name of a stored memory.")]
Threshold = Annotated[
    float | None,
    typer.Option(
        metavar="COSINE",
        help="Use a memory only for a query this near its examples, not at its own threshold.",
    ),
]
WRONG_SHOWN = 10
SECTIONS = {
    "The fit": FIT | HOOK | DECAY,
    "The search": SEARCH,
    "The controls": {name: flag for name, flag in ADDITIONS.items() if "control" in name},
    "The model's files": {name: flag for name, flag in MODEL.items() if name != "model"},
}


class Sectioned(TyperCommand):
    """Its help gives the everyday flags first, and the settings after them by section."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[Any]] = {
            title: [] for title in ("Arguments", "Options", *SECTIONS)
        }
        for parameter in self.get_params(ctx):
            usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
            title = next((t for t, flags in SECTIONS.items() if parameter.name in flags), usual)
            sections[title].append(parameter.get_help_record(ctx))
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)


def _with_flags(flags: Flags, environment: bool = False) -> Callable[[Any], Any]:
    """Give a command an option for each flag, which reaches its `**given` as None if unset."""

    def extend(command: Any) -> Any:
        *parameters, _ = inspect.signature(command).parameters.values()
        for name, (kind, text) in flags.items():
            variable = name.upper() if environment and name in AUTHORS else None
            shown = "NAME" if name == "model" else None
            option = typer.Option(envvar=variable, help=text, metavar=shown)
            hint = Annotated[kind | None, option]  # type: ignore[valid-type]
            keyword = inspect.Parameter.KEYWORD_ONLY
            parameters.append(inspect.Parameter(name, keyword, default=None, annotation=hint))
        command.__signature__ = inspect.Signature(parameters)
        command.__annotations__ = {p.name: p.annotation for p in parameters}
        return command

    return extend


def _changes(given: dict[str, Any]) -> dict[str, Any]:
    changes = {name: value for name, value in given.items() if value is not None}
    for name in set(LISTS) & set(changes):
        changes[name] = tuple(part.strip() for part in changes[name].split(",") if part.strip())
    if names := changes.pop("model", None):
        if len(set(names)) > 1:
            raise InputError(f"memories belong to one model, so give --model once, not {names}")
        changes["model"] = names[0]
    return changes


def _say(message: str) -> None:
    print(message, file=sys.stderr)


@app.command(cls=Sectioned)
@_with_flags(AUTHORS | ABSTAIN | HOOK | DECAY | ADDITIONS, environment=True)
def run(
    context: typer.Context,
    profile: options.Profile = "quick",
    data_dir: options.DataDir = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
    **given: Any,
) -> None:
    """Fit a memory for each task, and write the paper's eleven outputs.

    A flag overrides the authors' variable of the same name, and both override the profile.
    """
    import shlex
    import tempfile

    from memfront.core import folders, parallel
    from memfront.memory.analysis import tables
    from memfront.memory.protocol import benchmark
    from memfront.memory.tasks import benchmarks

    sources = {name: context.get_parameter_source(name) for name in given}
    if (source := sources["model"]) and source.name == "ENVIRONMENT":
        given["model"] = [os.environ["MODEL"]]  # a list would be split at a folder's spaces
    changes = _changes(given)
    given["model"] = changes.get("model")
    picked = {n.upper(): given[n] for n, s in sources.items() if s and s.name == "ENVIRONMENT"}
    _say("From the environment: " + (" ".join(f"{k}={v}" for k, v in picked.items()) or "nothing"))
    out = Path(changes.pop("out", "runs/persistent_memory_public"))
    settings = _settings(profile, changes | ({"data_dir": str(data_dir)} if data_dir else {}))
    tasks = benchmarks.load(settings)
    folders.check(out, "memory run", _is_run(out))
    folders.keep_inputs(out.rglob("*"), settings.tasks)
    for task in tasks:
        if task.note:
            _say(f"{task.name}: {task.note}")
    out.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=out).close()  # an unwritable folder fails now, not after the run

    words = [_as_flag(name, given[name]) for name in changes]
    words += [f"--data-dir={data_dir.name}"] if data_dir else []
    command = shlex.join(["memfront", "memory", "run", f"--profile={profile}", *words])
    with parallel.cluster(scheduler):
        results = benchmark.run(settings, tasks, command)
    folders.claim(out, "memory run", _is_run(out))
    written = tables.write_tables(results, out)
    benchmark.save(results, tasks, out)
    if as_json:
        names = ("summary", "failure_modes", "controls", "generated_answers")
        shown = {name: written[name].to_dict("records") for name in names if name in written}
        options.print_json({"out": out, "environment": picked, **shown})
    else:
        _print_run(written, out)


def _as_flag(name: str, value: Any) -> str:
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return f"--{flag}" if value else f"--no-{flag}"
    return f"--{flag}={value}"


def _is_run(folder: Path) -> bool:
    """A run's folder has its rows, its store and the authors' report. A recording has only rows."""
    names = ("rows/losses.csv", "store/index.json", "composition_report.json")
    return all((folder / name).is_file() for name in names)


def _settings(profile: str, given: dict[str, Any]) -> Any:
    from memfront.core import models
    from memfront.core.profiles import Profile
    from memfront.memory.settings import CONTROLS, Settings

    changes = {name: value for name, value in given.items() if name not in NO_EFFECT}
    for name in set(given) - set(changes):
        _say(f"{name.upper()} has no effect here")
    if changes.get("controls") == ("all",):
        changes["controls"] = CONTROLS
    gpu = changes.pop("gpu_list", "all").replace(" ", ",").split(",")[0]
    settings = Settings.for_profile(Profile.from_environment(profile), **changes)
    if gpu != "all" and models.resolve(settings.model).device == "cuda":
        return settings.change(device=f"cuda:{gpu}")
    return settings


def _print_table(frame: Any, heading: str = "", formats: Any = ".3f") -> None:
    from memfront.core.formatting import cells

    print(f"{heading}\n{cells(frame, formats).to_string(index=False)}".lstrip("\n"), end="\n\n")


def _print_run(written: dict[str, Any], out: Path) -> None:
    from memfront.core.stats import readable

    summary = written["summary"]
    columns = ["task_id", "condition", "nll", "nll_delta_vs_base", "choice_acc"]
    _print_table(readable(summary, ".3f")[columns])
    if "controls" in written:
        columns = ["task", "condition", "rows", "nll", "vs_base", "vs_gold"]
        _print_table(readable(written["controls"], ".3f")[columns], "Controls:")
    if "generated_answers" in written:
        _print_table(readable(written["generated_answers"]), "Right answers, as generated:")
    _print_table(readable(written["failure_modes"]))
    held_out = summary.loc[summary["condition"] == "base", "truncated_rows"].sum()
    fitted = (
        written["fits"].set_index("memory")["truncated_rows"][summary["task_id"].unique()].sum()
    )
    print(f"Truncated: {fitted} training and {held_out} evaluation rows. Wrote {out}")


def _opened(folder: Path, given: dict[str, Any], profile: str | None = None) -> Any:
    from memfront.core.profiles import Profile
    from memfront.memory.store import Store

    return Store(folder, Profile.from_environment(profile), **_changes(given))


def _described(memory: Any) -> dict[str, Any]:
    facts = {name: getattr(memory, name) for name in ("id", "version", "gates", "model")}
    return facts | {
        "descriptor": memory.document.descriptor,
        "note": memory.note,
        "held_out": memory.held_out,
    }


@app.command(cls=Sectioned)
@_with_flags(FIT | HOOK | DECAY | MODEL)
def add(
    file: Annotated[
        Path,
        typer.Argument(help="This file holds examples, or a .safetensors or .pt controller."),
    ],
    id: Annotated[str | None, typer.Option(help="Name it so, even if the name is taken.")] = None,
    descriptor: Annotated[str | None, typer.Option(help="Say in a line what it is for.")] = None,
    hold_out: Annotated[
        float,
        typer.Option(
            metavar="ROWS",
            help="Keep this many rows out of the fit, or a share such as 0.25, and test on them.",
        ),
    ] = 0,
    chat: Annotated[
        bool, typer.Option(help="Put questions and conversations in the model's chat template.")
    ] = True,
    end_token: Annotated[bool, typer.Option(help="Teach the memory to end its reply.")] = True,
    columns: options.Columns = None,
    store: StoreFolder = Path("memories"),
    profile: options.Profile = "quick",
    as_json: options.Json = False,
    **given: Any,
) -> None:
    """Fit a memory on a file of examples until it has learnt them, or import a controller."""
    from memfront.core import folders
    from memfront.core.readers import renames
    from memfront.memory.storage import index

    folders.check(store, "memory add", index.is_store(store))
    choices = {"chat": chat, "end_token": end_token, "hold_out": hold_out}
    opened = _opened(store, given, profile)
    memory = opened.add(file, id, descriptor, columns=renames(columns), **choices)
    if as_json:
        options.print_json(_described(memory))
    else:
        print(f"Stored {memory.id}, version {memory.version}: {memory.note or 'imported'}")
        if memory.held_out:
            print(f"Held out: {memory.held_out['verdict']}")


@app.command("eval", cls=Sectioned)
@_with_flags(ABSTAIN | SEARCH | MODEL)
def evaluate(
    id: Id,
    file: Annotated[Path, typer.Argument(help="This file holds rows that it was not fitted on.")],
    shots: Annotated[
        int, typer.Option(help="Compare with this many examples in the prompt, up to 8.")
    ] = 4,
    max_new_tokens: Annotated[
        int | None,
        typer.Option(help="End a reply after this many tokens, not 16 past the longest answer."),
    ] = None,
    others: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Count how many queries of this file find no memory."),
    ] = None,
    columns: options.Columns = None,
    threshold: Threshold = None,
    store: StoreFolder = Path("memories"),
    as_json: options.Json = False,
    **given: Any,
) -> None:
    """Score a memory on held-out rows, beside the base model, examples and the commonest answer."""
    from memfront.core.formatting import heading
    from memfront.core.readers import renames
    from memfront.core.stats import readable

    choices = {"others": others or (), "threshold": threshold, "columns": renames(columns)}
    trial = _opened(store, given).evaluate(id, file, shots, max_new_tokens, **choices)
    if as_json:
        options.print_json(trial.summary() | {"wrong": trial.wrong.to_dict("records")})
        return
    table = readable(trial.table, ".0%", memory_gain="+.0%")
    formats = {"contains": ".0%", "prompt tokens": ".0f", "p": ".3f"}
    _print_table(table.rename(columns=heading), formats=formats)
    for row in trial.wrong.head(WRONG_SHOWN).itertuples():
        print(f"Wrong: {row.query[-80:]!r} gave {row.reply[:80]!r}, not {row.expected[:80]!r}")
    if (more := len(trial.wrong) - WRONG_SHOWN) > 0:
        print(f"There are {more} more wrong replies, which --json lists.")
    for route in trial.routes.summary()["misrouted"][:WRONG_SHOWN]:
        print(f"Misrouted: {route['query'][-80:]!r} finds {route['memory'] or 'no memory'}")
    print(trial.verdict, trial.routes, sep="\n")
    if trial.note:
        print(f"Note: {trial.note}.")


@app.command("list")
def list_memories(store: StoreFolder = Path("memories"), as_json: options.Json = False) -> None:
    """Show the memories in a store."""
    from memfront.memory.store import Store

    memories = [_described(memory) for memory in Store(store).memories().values()]
    if as_json:
        options.print_json(memories)
    elif memories:
        width = max(len(memory["id"]) for memory in memories)
        print(f"For {memories[0]['model']}:")
        for m in memories:
            print(f"{m['id']:{width}}  v{m['version']}  {m['gates']:,} gates  {m['descriptor']}")
    else:
        print(f"{store} holds no memories")


@app.command()
def remove(id: Id, store: StoreFolder = Path("memories")) -> None:
    """Delete a memory, with its earlier versions."""
    from memfront.memory.store import Store

    Store(store).remove(id)
    print(f"Removed {id}")


@app.command(cls=Sectioned)
@_with_flags(ABSTAIN | SEARCH | MODEL)
def ask(
    query: Annotated[str, typer.Argument(help="This is the question or request to answer.")],
    use: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Use this memory, with no search. Repeat it to compose."),
    ] = None,
    rule: Annotated[str, typer.Option(help="Combine memories by sum, mean or ties.")] = "sum",
    max_new_tokens: Annotated[
        int | None, typer.Option(help="End the reply after this many tokens, and not 512 or more.")
    ] = None,
    threshold: Threshold = None,
    store: StoreFolder = Path("memories"),
    as_json: options.Json = False,
    **given: Any,
) -> None:
    """Retrieve the memories for a query, and generate under them."""
    from dataclasses import asdict

    answer = _opened(store, given).ask(query, use or (), rule, max_new_tokens, threshold=threshold)
    if as_json:
        options.print_json(asdict(answer))
    else:
        used = ", ".join(f"{hit.id} (weight {hit.weight:.2f})" for hit in answer.hits)
        _say(f"Memory: {used}" if used else "No memory fits, so this is the base model.")
        if answer.note:
            _say(answer.note)
        print(answer.text)
        if answer.cut_off:
            _say("The reply was cut off. To see the rest, raise --max-new-tokens.")
