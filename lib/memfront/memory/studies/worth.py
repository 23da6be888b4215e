"""What is a memory worth? It is set beside LoRA and examples in the prompt, each tuned alike."""

from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from itertools import product

import pandas as pd

from memfront.core import models, parallel
from memfront.core.models import ModelSpec
from memfront.core.profiles import Profile
from memfront.memory.controller import Controller
from memfront.memory.model import chat, fitting
from memfront.memory.settings import Settings
from memfront.memory.studies import lora
from memfront.memory.tasks import marking, skills, unseen
from memfront.memory.tasks.examples import Example, fingerprint, varied

# Three values of one setting each: the learning rate, or the number of examples in the prompt.
CANDIDATES: dict[str, tuple[float, ...]] = {
    "memory": (0.05, 0.15, 0.5),
    "lora": (0.001, 0.003, 0.01),
    "few_shot": (2, 4, 8),
}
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
class Worth:
    """The fitted methods read the same rows, once each, in the same batches, at a decaying rate.

    Each seed has training and test rows of its own. The tuning rows belong to none of them.
    """

    settings: Settings
    tasks: tuple[str, ...] = tuple(skills.SKILLS)
    seeds: int = 3
    tuning_rows: int = 24
    candidates: dict[str, tuple[float, ...]] = field(default_factory=CANDIDATES.copy)
    rank_and_alpha: tuple[int, int] = (RANKS["lora"], 2 * RANKS["lora"])

    @classmethod
    def of(cls, profile: Profile) -> "Worth":
        if profile.real_data:
            sizes = {"steps": 24, "train_batch_size": 4, "train_per_task": 96, "eval_per_task": 48}
            return cls(Settings.for_profile(profile, **RECIPE, **sizes))
        fewer = {method: values[:2] for method, values in CANDIDATES.items()}
        return cls(Settings.for_profile(profile, **RECIPE, **SMALL), ("desks",), 2, 2, fewer)

    @property
    def parts(self) -> list[str]:
        return [f"{skill} {seed}" for seed in range(self.seeds) for skill in self.tasks]

    @property
    def fits(self) -> int:
        fitted = [values for method, values in self.candidates.items() if method != "few_shot"]
        return len(self.tasks) * sum(len(values) + self.seeds for values in fitted)

    def rows(self, skill: str, seed: int) -> tuple[list[Example], list[Example], list[Example]]:
        """Training, tuning and test rows. No question is in two of them, under any seeds."""
        train, each = self.settings.train_per_task, self.settings.eval_per_task
        drawn = skills.draw(skill, self.tuning_rows + (seed + 1) * (train + each))
        return drawn[-train - each : -each], drawn[: self.tuning_rows], drawn[-each:]

    def measure(self, part: str, earlier: pd.DataFrame) -> pd.DataFrame:
        """A line for each method and test row. Seed 0, which is tuned on, adds the tuning's."""
        lora.version()  # fail before the first fit
        skill, seed = part.split()[0], int(part.split()[1])
        train, tuning, test = self.rows(skill, seed)
        frames = [
            attempt(self.settings, method, value, 0, train, tuning).assign(split="tuning")
            for method, values in (self.candidates.items() if seed == 0 else ())
            for value in values
        ]
        tried = pd.concat(frames) if frames else _tuning(earlier, skill)
        frames += [
            attempt(self.settings, method, value, seed, train, test).assign(split="test")
            for method, value in ({"base": 0.0} | best(tried)).items()
        ]
        return pd.concat(frames, ignore_index=True).assign(task=skill, seed=seed)


@dataclass(frozen=True)
class Rivals:
    """As `Worth`, with LoRA of two ranks, more seeds, wider grids, and values that are unseen."""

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

    def rows(self, skill: str, seed: int) -> tuple[list[Example], list[Example], list[Example]]:
        """Training, tuning and test rows. No tuning row is ever a test row."""
        tuning, each = unseen.draw(skill, self.tuning_rows, True, -1), self.settings.eval_per_task
        drawn = unseen.draw(skill, self.tuning_rows + each, True, seed + 1)
        train = unseen.draw(skill, self.settings.train_per_task, False, seed + 1)
        return train, tuning, [row for row in drawn if row not in tuning][:each]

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
    """One method at one value of its setting: a line for each of `rows`, with what it cost."""
    model = models.resolve(settings.model)
    tokenizer = models.load_tokenizer(model)
    end = chat.end_token(tokenizer, chat=True)
    shots, size, seconds = [], 0, 0.0
    learnt: Controller | lora.Adapter | None = None
    if method == "few_shot":
        shots = varied([(row.asked, row.completion.strip()) for row in train], int(value))
        size = sum(len(text.encode()) for shot in shots for text in shot)
    elif method != "base":
        taught = tuple(chat.taught(tokenizer, row, True, end) for row in train)
        recipe = replace(settings.recipe, lr=value)
        learnt, size, seconds = _fitted(
            fitting.Job(method, model, recipe, taught, start_token=False), seed
        )
    framed = [replace(row, turns=chat.with_shots(row.turns, shots)) for row in rows]
    asked = tuple(chat.taught(tokenizer, row, True, end) for row in framed)
    (found,) = parallel.map(_answer, [_Unit(model, learnt, asked, end)], label=method)
    facts = {"setting": float(value), "stored_bytes": size, "train_seconds": round(seconds, 1)}
    return _marked(found, rows).assign(method=method, **facts)


def with_commonest(plan: Worth | Rivals, rows: pd.DataFrame) -> pd.DataFrame:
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
    learnt: Controller | lora.Adapter | None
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
    return pd.DataFrame({"reply": replies, "loss": losses.round(6), "prompt_tokens": lengths})
