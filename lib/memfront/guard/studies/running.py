"""What `guard run` does: from flags to a plan, from the plan to replies, and on to the results."""

import logging
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from memfront.core import files, folders, recordings
from memfront.core.errors import InputError, RunError, unknown
from memfront.core.profiles import Profile
from memfront.core.readers import Renames
from memfront.guard.analysis import summary
from memfront.guard.analysis.page import openings
from memfront.guard.backends.sampling import Sampling
from memfront.guard.marking import sandbox
from memfront.guard.problem import Problem, data_hash
from memfront.guard.prompts.templates import Template
from memfront.guard.strategies import canonical
from memfront.guard.studies import defaults, own_code, plan, results, scoring, sources, store
from memfront.guard.studies.defaults import DEFAULTS, THINKING_TOKENS
from memfront.guard.studies.judging import ModelJudge
from memfront.guard.studies.plan import Plan, Settings
from memfront.guard.studies.study import Study, choose
from memfront.guard.tasks.reading import read_problems
from memfront.guard.tasks.standins import STANDINS

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Selection:
    """Which of a source's problems are asked, and how they are read."""

    limit: int | None = None
    renamed: Renames | None = None
    data_dir: Path | None = None

    def load(
        self, source: str, readers: Iterable[Any], need_keys: bool, usual: int = 1, seed: int = 0
    ) -> tuple[str, list[Problem]]:
        """A source's name and problems. `readers` are the templates that read its columns.

        Without a limit, a file gives all its problems and a task gives `usual`.
        """
        if Path(source).suffix or (Path(source).exists() and not Path(source).is_dir()):
            used = [name for template in readers for name in getattr(template, "names", ())]
            problems = read_problems(source, need_keys, used, self.renamed)
            return Path(source.removesuffix(".gz")).stem, problems[: self.limit]
        task = source.lower().replace("-", "_")
        count = self.limit or (min(usual, 20) if task in STANDINS else usual)
        return task, defaults.load_task(task, count, self.data_dir, seed)


class Run:
    """A command of `guard run`, checked before any call. Printing it shows what it will do.

    `given` are the Settings that the command names. The others come from the last plan in `out`.
    """

    def __init__(
        self,
        names: Sequence[str],
        given: Mapping[str, Any],
        out: Path,
        selection: Selection,
        allow_code: bool = False,
    ) -> None:
        self.names, self.given, self.out, self.allow_code = names, given, out, allow_code
        results.check_folder(out, names)
        self.selection, self.last = selection, sources.last_plan(out)
        settings = self.last.settings.updated(given)
        self.profile = Profile(
            settings.profile, (), settings.base_url, settings.device, settings.dtype
        )
        usual = DEFAULTS[settings.profile]
        self.models = settings.models or usual.models
        room = THINKING_TOKENS if settings.base_url else usual.max_tokens
        limit = settings.max_tokens or room + THINKING_TOKENS * settings.thinking
        self.sampling = Sampling(settings.temperature, limit, settings.thinking, settings.seed)
        self.strategies = choose(settings.strategies)
        self.settings = replace(settings, baseline=self._baseline(settings.baseline))
        self.rule = self._rule()
        if settings.verifier:
            own_code.load(settings.verifier)
            if settings.samples < 2:
                raise InputError("a verifier picks among samples, so give --samples 2 or more")
        if list(names) == ["all"]:
            names = list(defaults.TASKS)
            if allow_code and not sandbox.limits_work():
                log.warning("this system cannot limit generated code, so humaneval is left out")
                names.remove("humaneval")
        self.studies = [self._study(name) for name in names]
        if len({study.task for study in self.studies}) < len(names):
            raise InputError("two sources have the same name; rename one")
        self.places = [place for study in self.studies for place in study.places]

    def _baseline(self, name: str | None) -> str | None:
        """A template may be named by its file. One from the last plan may be gone by now."""
        tried = [getattr(strategy, "strategy", strategy) for strategy in self.strategies]
        for spelling in (canonical(name), Path(name).stem) if name else ():
            if spelling in tried:
                return spelling
        if self.given.get("baseline"):
            raise unknown("baseline", name, tried)
        return None

    def _rule(self) -> Any:
        """A judge is only named here. It is connected when the run starts."""
        settings = self.settings
        if not settings.judged:
            return scoring.choose_rule(settings.rule)
        if not settings.judge_model:
            raise InputError("name the judge with --judge-model")
        rubric = settings.rule.partition(":")[2] or None
        kept = [self.out / store.JUDGEMENTS]
        return ModelJudge(
            store.Replay(settings.judge_model, {}), rubric, kept, settings.judge_max_tokens
        )

    def _study(self, source: str) -> Study:
        settings = self.settings
        need_keys = isinstance(self.rule, str) or settings.rule == "judge"
        readers = [*self.strategies, getattr(self.rule, "rubric", None)]
        usual = DEFAULTS[settings.profile].real
        task, problems = self.selection.load(source, readers, need_keys, usual, settings.seed)
        for problem in problems if settings.judged else ():
            self.rule.request("", problem)  # a rubric's mistakes show before any call
        return Study(
            problems,
            self.strategies,
            settings.samples,
            self.sampling,
            task,
            prompt_set=settings.prompts,
            system=settings.system,
            examples=settings.examples,
            stop=not settings.verifier and self.rule in ("strict", "paper"),  # others read on
            need_keys=need_keys,
        )

    @property
    def calls(self) -> int:
        return len(self.models) * sum(len(study.requests) for study in self.studies)

    def __str__(self) -> str:
        lines = [
            *map(repr, self.studies),
            f"{self.calls} calls in all, to {', '.join(self.models)}",
        ]
        lines += openings((place.strategy, place.chat) for place in self.places)
        lines.append(f"Replies are marked by the rule {getattr(self.rule, 'name', self.rule)}")
        kept = _flags({n: v for n, v in asdict(self.settings).items() if n not in self.given}, True)
        if kept:
            lines.append(f"From the folder's last plan: {shlex.join(kept)}")
        return "\n".join(lines)

    def carry_out(self, **limits: Any) -> results.Results:
        """Write the plan, ask for the replies that the store lacks, and write the results.

        `limits` are a Server's timeout, retries and concurrency.
        """
        out, last, settings = self.out, self.last, self.settings
        for study in self.studies:
            for problem in (problem for problem in study.problems if problem.tests):
                sandbox.require(self.allow_code)
                sandbox.check_tests(problem)
        # A hub model stays at the commit that the folder began with.
        key = {} if "base_url" in self.given else {"api_key": ""}
        revisions = {name: identity.get("revision") for name, identity in last.models.items()}
        models = [
            defaults.model(name, self.profile, revisions.get(name), **key, **limits)
            for name in self.models
        ]
        rule = self.rule
        if settings.judged:
            same = last.judge if settings.judge_model == last.settings.judge_model else None
            judge = results.connect_judge(
                settings, self.given, (same or {}).get("revision"), **limits
            )
            rule = replace(rule, model=judge)
        identities = {model.name: model.identity() for model in models}
        unmoved = all(
            last.models.get(n, {}).items() <= now.items() for n, now in identities.items()
        )
        made = Plan(
            sampling=self.sampling,
            command=self._command(),
            models=identities,
            templates={t.strategy: t.source for t in self.strategies if isinstance(t, Template)},
            notes=[note for note in last.notes if unmoved and note.startswith(tuple(identities))],
            places=self.places,
        )
        made = results.revised(made, settings, rule)
        folders.claim(out, "guard", recognised=True)
        with store.locked(out / plan.FILE):
            for name in summary.FILES:  # they are about the plan before
                (out / name).unlink(missing_ok=True)
            made.write(out)
            failures = [failure for model in models for failure in self._ask(model)]
            source = sources.read(out)
            hashes = {study.task: data_hash(study.problems) for study in self.studies}
            facts = {"models": identities, "adaptations": source.adapted, "data_hashes": hashes}
            files.write_json(out / "manifest.json", recordings.manifest(made.command, **facts))
            if not any(sample.reply for sample in source.samples):
                raise RunError("\n".join(failures))
            found = results.conclude([source], settings, rule, out, self.allow_code)
        return replace(found, failures=failures + found.failures)

    def _ask(self, model: Any) -> list[str]:
        """Fill the store from one model, and say why any replies are still missing."""
        stored = store.StoredModel(model, self.out / store.SAMPLES)
        failures: list[str] = []
        for study in self.studies:
            try:
                failed = [sample for sample in study.run(stored) if sample.failure]
            except RunError as error:
                return [*failures, f"{model.name} on {study.task}: {error}"]
            names = list(
                dict.fromkeys(f"problem {s.problem.id} under {s.strategy}" for s in failed)
            )
            if failed:
                listed = ", ".join(names[:10]) + (" and more" if names[10:] else "")
                cause = f"no reply to {listed}: {failed[0].failure}"
                failures.append(f"{model.name} on {study.task}: {cause}")
        return failures

    def _command(self) -> str:
        """With every flag that has a value, so that no default and no folder can change it."""
        flags = asdict(self.settings) | {"models": self.models, "out": self.out}
        flags |= {"max_tokens": self.sampling.max_tokens, "limit": self.selection.limit}
        flags |= {"data_dir": self.selection.data_dir, "allow_code": self.allow_code or None}
        flags["columns"] = tuple(map("=".join, (self.selection.renamed or {}).items()))
        return shlex.join(["memfront", "guard", "run", *self.names, *_flags(flags)])


def _flags(values: Mapping[str, Any], only_unusual: bool = False) -> list[str]:
    usual, words = asdict(Settings()) if only_unusual else {}, []
    for name, value in values.items():
        flag = name.replace("_", "-")
        if value is None or value == usual.get(name):
            continue
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        elif isinstance(value, tuple):  # a repeatable flag, whose name is singular
            words += [word for each in value for word in (f"--{flag[:-1]}", each)]
        else:
            words += [f"--{flag}", str(value)]
    return words
