"""Tasks by name: the public benchmarks, the generated tasks, or a file."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from memfront.core import datasets
from memfront.core.errors import InputError, unknown
from memfront.core.readers import Row
from memfront.memory.settings import Settings
from memfront.memory.tasks import example_files, examples, generated
from memfront.memory.tasks.examples import Example, Grading, Task

OFF_TOPIC = "off_topic"


def gsm8k(row: Row) -> Example:
    question = row.text("question").strip()
    answer = " " + row.text("answer").strip()
    return Example(f"Question: {question}\nAnswer:", answer, question=question)


def mbpp(row: Row) -> Example:
    text = row.text("text").strip()
    prompt = f"Write a Python function for this task.\nTask: {text}\nSolution:\n"
    hinted = f"Python code generation task: {text}"
    return Example(
        prompt, row.text("code"), id=row.text("task_id", ""), question=text, hinted=hinted
    )


def hellaswag(row: Row) -> Example:
    context = row.text("ctx").strip()
    prompt = f"Context: {context}\nBest continuation:"
    choices = tuple(f" {ending.strip()}" for ending in row.items("endings"))
    gold = _option(row, "label", [str(i) for i in range(len(choices))])
    return Example(prompt, choices[gold], choices, row.text("ind", ""), context, prompt)


def arc(row: Row) -> Example:
    question, listed = row.text("question").strip(), row.fields.get("choices")
    options = replace(row, fields=listed if isinstance(listed, dict) else {})
    labels, texts = options.items("label"), [text.strip() for text in options.items("text")]
    if not texts or len(labels) != len(texts):
        raise row.error("'choices' must hold a 'label' and a 'text' for each option")
    lines = "".join(f"{label}. {text}\n" for label, text in zip(labels, texts, strict=True))
    prompt = f"Question: {question}\nChoices:\n{lines}Answer:"
    choices, gold = tuple(f" {text}" for text in texts), _option(row, "answerKey", labels)
    return Example(
        prompt, choices[gold], choices, row.text("id", ""), question, prompt, labels[gold]
    )


def boolq(row: Row) -> Example:
    passage, question = row.text("passage").strip(), row.text("question").strip()
    prompt = f"Passage: {passage}\nQuestion: {question}\nAnswer yes or no:"
    choices, query = (" yes", " no"), f"{question} {passage[:300]}"
    return Example(
        prompt, choices[_option(row, "answer", ["true", "false"])], choices, question=query
    )


def _option(row: Row, field: str, labels: list[str]) -> int:
    key, folded = row.text(field).strip(), [label.casefold() for label in labels]
    if key.casefold() not in folded:
        raise row.error(f"{field!r} is {key!r}, which is none of {', '.join(labels)}")
    return folded.index(key.casefold())


@dataclass(frozen=True)
class Public:
    example: Callable[[Row], Example]
    descriptor: str
    evaluation_split: str
    group: str  # rows that agree on this field stay on one side when a single split is cut
    grading: Grading


PUBLIC = {
    "gsm8k": Public(
        gsm8k,
        "Grade-school math word problems that take several steps.",
        "test",
        "question",
        "number",
    ),
    # Marking generated code would mean running it.
    "mbpp": Public(mbpp, "Python code generation from task descriptions.", "test", "text", "none"),
    "hellaswag": Public(
        hellaswag, "Commonsense continuation of a context.", "validation", "source_id", "none"
    ),
    "arc_easy": Public(arc, "Multiple-choice science questions.", "test", "question", "text"),
    "arc_challenge": Public(arc, "Hard science questions.", "test", "question", "text"),
    "boolq": Public(boolq, "Yes-no questions about a passage.", "validation", "passage", "text"),
}


def load(settings: Settings, only: Sequence[str] = ()) -> list[Task]:
    """The tasks that `settings` name, or `only` some, each with the authors' seed for its place."""
    known = [*PUBLIC, *generated.GENERATORS]
    for name in settings.tasks:
        if name not in known and not Path(name).suffix:
            raise unknown("task", name, [*known, "or the path of a .jsonl or .csv file"])
    sizes = settings.train_per_task, settings.eval_per_task
    found = []
    for i, name in enumerate(settings.tasks):
        if only and name not in only:
            continue
        rng = random.Random(settings.seed + 1009 * i)
        if name in PUBLIC:
            found.append(_public(name, *sizes, rng, settings.data_dir))
        elif name in generated.GENERATORS:
            found.append(generated.task(name, *sizes, rng, settings.disjoint))
        else:
            found.append(example_files.from_file(name, *sizes, rng))
    return found


def download_bytes() -> int:
    """How much the paper's five tasks fetch from the hub."""
    splits = [
        (n, split) for n in Settings().tasks for split in ("train", PUBLIC[n].evaluation_split)
    ]
    return sum(datasets.download_bytes(*each) for each in splits)


def _public(name: str, train: int, evaluation: int, rng: random.Random, folder: str | None) -> Task:
    public, splits, note = PUBLIC[name], datasets.splits(name, folder), ""
    if len(splits) == 1:
        rows = datasets.load(name, splits[0], folder)
        pool, held = examples.cut(rows, lambda row: row.text(public.group), 0.6)
        note = (
            f"only the {splits[0]} split is present, so it was cut by {public.group} into "
            f"{len(pool)} training and {len(held)} evaluation rows"
        )
        if not pool:
            raise InputError(f"{name} has too few rows to cut in two", folder)
    else:
        pool, held = (datasets.load(name, s, folder) for s in ("train", public.evaluation_split))
    drawn = examples.sample(pool, train, rng), examples.sample(held, evaluation, rng)
    first, second = (tuple(_example(public, row) for row in rows) for rows in drawn)
    template = examples.template_of(first + second)
    return Task(name, public.descriptor, first, second, public.grading, note, template)


def _example(public: Public, row: Row) -> Example:
    try:
        example = public.example(row)
    except InputError as error:
        raise row.error(error.cause) from None
    return replace(example, id=example.id or f"line {row.line}")
