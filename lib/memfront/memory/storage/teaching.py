"""From a user's examples to a memory: frame them, fit them, and say what was learnt."""

import math
from dataclasses import replace

from memfront.core import models
from memfront.core.errors import InputError, RunError
from memfront.memory.controller import Controller
from memfront.memory.model import chat as chats
from memfront.memory.model import fitting
from memfront.memory.retrieval import Document
from memfront.memory.settings import CAUTION, Settings
from memfront.memory.storage import learning
from memfront.memory.storage.index import STORED_SHOTS, Memory
from memfront.memory.tasks import examples
from memfront.memory.tasks.example_files import ExampleFile
from memfront.memory.tasks.examples import Example, unpadded


def teach(
    document: Document,
    train: list[Example],
    found: ExampleFile,
    settings: Settings,
    *,
    chat: bool,
    end_token: bool,
    until_learnt: bool,
) -> tuple[Memory, Controller]:
    """Fit the rows `train` of the file `found`, for the recipe's steps or `until_learnt`."""
    model = models.resolve(settings.model)
    tokenizer = models.load_tokenizer(model)
    preamble = examples.preamble_of(found.examples)
    chat = bool(chat and tokenizer.chat_template and all(row.turns for row in train))
    template = chats.template(tokenizer, preamble) if chat else found.template
    end = chats.end_token(tokenizer, chat) if end_token else ""

    recipe = settings.recipe
    if until_learnt:
        one_pass = math.ceil(len(train) / recipe.train_batch_size)
        recipe = replace(recipe, steps=max(recipe.steps, one_pass))
    read = train[: recipe.steps * recipe.train_batch_size]
    taught = tuple(chats.taught(tokenizer, row, chat, end) for row in read)
    job = fitting.Job(document.id, model, recipe, taught, start_token=not chat)
    _require_whole(job, read)
    *_, kept = learning.rounds(job, learning.LATER_ROUNDS if until_learnt else 0)
    if until_learnt and not kept.helps:
        remedy = "give more or clearer examples, a larger --model, or --profile full"
        raise RunError(f"{document.id} failed to learn, and is not stored: {kept}; {remedy}")

    unlike = sum(row.turns[:-1] != preamble for row in train)
    notes = [
        f"fitted on {len(read)} of {len(found.examples)} rows in {len(kept.fit.losses)} steps",
        str(kept),
        f"{kept.fit.truncated} rows were cut to --max-length" if kept.fit.truncated else "",
        f"{unlike} rows have other earlier turns than `ask` will give" if unlike else "",
        "the model has no end token to teach" if end_token and not end else "",
        found.note,
    ]
    answered = [(row.asked, row.completion.removesuffix(end)) for row in read]
    memory = Memory(
        replace(document, caution=CAUTION),
        settings.model.name,
        len(kept.fit.controller.positions),
        template,
        examples.lines_of(train),
        "; ".join(filter(None, notes)),
        chat=chat,
        preamble=preamble,
        end=end,
        shots=tuple(examples.varied(answered, STORED_SHOTS)),
        seen=tuple(examples.fingerprint(row.asked) for row in read),
        indents=any(unpadded(row.completion)[0].isspace() for row in read),
    )
    return memory, kept.fit.controller


def _require_whole(job: fitting.Job, rows: list[Example]) -> None:
    """A row loses the start of its prompt only to a `max_length` that the user has set."""
    from memfront.memory.model import gated

    model = gated.load(job.model)
    if job.recipe.max_length <= model.context:
        return
    for row, tokens in zip(rows, job.tokens(model, job.examples), strict=True):
        if tokens.truncated:
            raise InputError(
                f"{job.name}: the row that starts {row.asked[:40]!r} is longer than the "
                f"{model.context} tokens that the model reads; shorten it, or give --max-length"
            )
