"""What is a memory worth? It is set beside LoRA of two ranks, each tuned alike."""

from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product

import pandas as pd

from memfront.core import models, parallel
from memfront.core.models import ModelSpec
from memfront.core.profiles import Profile
from memfront.memory.controller import Controller
from memfront.memory.model import chat, fitting
from memfront.memory.settings import Settings
from memfront.memory.studies import lora
from memfront.memory.tasks import marking, unseen
from memfront.memory.tasks.examples import Example, Task, fingerprint

RATES: dict[str, tuple[float, ...]] = {
    "memory": (0.001, 0.003, 0.01, 0.03, 0.1),
    "lora_1": (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1),
    "lora": (0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03),
}
RANKS = {"lora": 8, "lora_1": 1}
# The recordings' own recipe, which stays as it is when a store's defaults change.
RECIPE = {"max_log_gate": 0.2, "lr": 0.15, "lr_decay": True, "data_dir": None}
SMALL = {"steps": 2, "train_batch_size": 2, "train_per_task": 4, "eval_per_task": 2}
SPARE_TOKENS = 2  # a longer reply cannot be exact


@dataclass(frozen=True)
class Rivals:
    """Every method reads the same rows, once each, in the same batches, at a decaying rate.

    Each seed has training rows of its own, and test rows whose values training never saw.
    """

    settings: Settings
    tasks: tuple[str, ...] = ("citations", "clocks", "grams")
    seeds: int = 8
    tuning_rows: int = 24
    candidates: dict[str, tuple[float, ...]] = field(default_factory=RATES.copy)

    @classmethod
    def of(cls, profile: Profile) -> "Rivals":
        if profile.real_data:
            sizes = {"steps": 50, "train_batch_size": 4, "train_per_task": 200, "eval_per_task": 32}
            return cls(Settings.for_profile(profile, **RECIPE, **sizes))
        fewer = {method: values[:2] for method, values in RATES.items()}
        return cls(Settings.for_profile(profile, **RECIPE, **SMALL), ("grams",), 2, 2, fewer)

    @property
    def parts(self) -> list[str]:
        """One fit each: first every candidate, and then the best under every seed."""
        tuned = [
            (m, f"tuning {value}") for m, values in self.candidates.items() for value in values
        ]
        tested = [(m, f"test {seed}") for seed, m in product(range(self.seeds), self.candidates)]
        return [f"{skill} {m} {what}" for m, what in tuned + tested for skill in self.tasks]

    @property
    def fits(self) -> int:
        return len(self.parts)

    @property
    def scored(self) -> int:
        tuned = sum(map(len, self.candidates.values())) * self.tuning_rows
        tested = len(self.candidates) * self.seeds * self.settings.eval_per_task
        return len(self.tasks) * (tuned + tested)

    def data(self) -> list[Task]:
        """None of its rows come from a benchmark."""
        return []

    def rows(self, skill: str, seed: int) -> tuple[list[Example], list[Example], list[Example]]:
        """Training, tuning and test rows. No tuning row is ever a test row."""
        draw = partial(unseen.draw, unseen.SKILLS[skill])
        wanted = self.settings.eval_per_task
        train = draw(self.settings.train_per_task, False, seed + 1)
        tuning = draw(self.tuning_rows, True, -1)
        drawn = draw(self.tuning_rows + wanted, True, seed + 1)
        return train, tuning, [row for row in drawn if row not in tuning][:wanted]

    def measure(self, part: str, earlier: pd.DataFrame) -> pd.DataFrame:
        lora.version()
        skill, method, split, number = part.split()
        seed = int(number) if split == "test" else self.seeds  # tuning has rows of its own
        value = best(_tuning(earlier, skill))[method] if split == "test" else float(number)
        train, tuning, test = self.rows(skill, seed)
        rows = test if split == "test" else tuning
        found = attempt(self.settings, method, value, seed, train, rows)
        return found.assign(split=split, task=skill, seed=seed)


def attempt(
    settings: Settings,
    method: str,
    value: float,
    seed: int,
    train: list[Example],
    rows: list[Example],
) -> pd.DataFrame:
    """One method at one learning rate: a line for each of `rows`, with what it cost."""
    model = models.resolve(settings.model)
    tokenizer = models.load_tokenizer(model)
    end = chat.end_token(tokenizer, chat=True)
    taught = tuple(chat.taught(tokenizer, row, True, end) for row in train)
    job = fitting.Job(method, model, replace(settings.recipe, lr=value), taught, start_token=False)
    learnt, size, seconds = _fitted(job, seed)
    asked = tuple(chat.taught(tokenizer, row, True, end) for row in rows)
    (found,) = parallel.map(_answer, [_Unit(model, learnt, asked, end)], label=method)
    facts = {"setting": float(value), "stored_bytes": size, "train_seconds": round(seconds, 1)}
    return _marked(found, rows).assign(method=method, **facts)


def with_commonest(plan: Rivals, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, and for each fit those of a placebo that gives its commonest training answer."""
    frames = [rows]
    for skill, seed in rows.query("split == 'test'").groupby(["task", "seed"], sort=False).groups:
        train, _, test = plan.rows(skill, seed)
        ((answer, _),) = Counter(row.completion for row in train).most_common(1)
        guessed = _marked(pd.DataFrame({"reply": [answer] * len(test)}), test)
        frames.append(guessed.assign(method="commonest", split="test", task=skill, seed=seed))
    return pd.concat(frames, ignore_index=True)


def _marked(found: pd.DataFrame, rows: list[Example]) -> pd.DataFrame:
    marks = map(marking.is_exact, found["reply"].str.strip(), (row.completion for row in rows))
    return found.assign(row=[fingerprint(row.asked) for row in rows], exact=list(map(int, marks)))


def _tuning(earlier: pd.DataFrame, skill: str) -> pd.DataFrame:
    return earlier[(earlier["task"] == skill) & (earlier["split"] == "tuning")]


def best(tried: pd.DataFrame) -> dict[str, float]:
    """Each method's setting with the most exact replies. The lower loss breaks a tie."""
    totals = tried.groupby(["method", "setting"], as_index=False)[["exact", "loss"]].sum()
    ranked = totals.sort_values(["exact", "loss"], ascending=[False, True])
    chosen = ranked.groupby("method")["setting"].first()
    return {method: float(chosen[method]) for method in tried["method"].unique()}


def _fitted(job: fitting.Job, seed: int) -> tuple[Controller | lora.Adapter, int, float]:
    """What was learnt, the bytes of its arrays as stored, and the processor's seconds."""
    if job.name in RANKS:
        unit = job, RANKS[job.name], seed, lora.version()
        (adapter,) = parallel.map(lora.fit, [unit], label="fitting LoRA")
        return adapter, sum(w.nbytes for w in adapter.weights.values()), adapter.seconds
    (fit,) = fitting.fit_all([job])
    return fit.controller, 8 * len(fit.controller.raw), fit.seconds  # an int32 and a float32


@dataclass(frozen=True)
class _Unit:
    model: ModelSpec
    learnt: Controller | lora.Adapter
    rows: Sequence[Example]
    end: str


def _answer(unit: _Unit) -> pd.DataFrame:
    from memfront.memory.model import gated

    model, learnt = gated.load(unit.model), unit.learnt
    rows = [model.encode(row.prompt, row.completion, model.context, False) for row in unit.rows]
    room = max(row.scored for row in rows) + SPARE_TOKENS
    controller = learnt if isinstance(learnt, Controller) else None
    with lora.adapted(model.model, learnt) if isinstance(learnt, lora.Adapter) else nullcontext():
        prompts = [row.prompt for row in unit.rows]
        replies = model.generate(prompts, controller, room, unit.end, start_token=False)
        losses, _ = model.losses(rows, controller)
    lengths = [row.start for row in rows]
    texts = [reply.text for reply in replies]
    return pd.DataFrame({"reply": texts, "loss": losses.round(6), "prompt_tokens": lengths})
