"""A study's folder from before there were plans. Each line of its samples held its own problem.

Nothing is rewritten. The store reads those lines as they are, so a run resumes from them.
"""

import shlex
from collections.abc import Iterable
from dataclasses import asdict, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from memfront.core import recordings
from memfront.core.errors import InputError
from memfront.core.readers import read_rows
from memfront.guard.backends.sampling import Request, chat
from memfront.guard.marking import judge
from memfront.guard.marking.extraction import visible
from memfront.guard.problem import FIELDS, Problem, content_id
from memfront.guard.prompts.retrieval import bm25
from memfront.guard.prompts.templates import Template
from memfront.guard.strategies import STRATEGIES, GuardedMemory
from memfront.guard.studies import store
from memfront.guard.studies.judging import ModelJudge
from memfront.guard.studies.plan import Plan, Settings
from memfront.guard.studies.study import SYSTEM_PROMPTS, Sample

FLAGS = ["base_url", "strategies", "system", "rule", "judge_url", "verifier"]
FLAGS += ["profile", "device", "dtype"]
JUDGE_TOKENS = 256


def plan(file: Path) -> Plan:
    """The settings of the folder's last run, as far as its manifest has them."""
    old = [(line, entry) for line, entry in store.lines(file) if line["format_version"] == 1]
    if not old:
        return Plan()
    lines, entries = zip(*old, strict=True)
    path, sampling = file.with_name("manifest.json"), entries[-1].sampling
    made = recordings.read_manifest(path) if path.exists() else {}
    try:
        words = shlex.split(made.get("command") or "")
        after = dict(pairwise(words))
        given: dict[str, Any] = {name: after.get(f"--{name}".replace("_", "-")) for name in FLAGS}
        given |= {name: made.get(name) for name in ("baseline", "samples")}
        given["models"] = [name for flag, name in pairwise(words) if flag == "--model"]
        given["models"] = given["models"] or [entries[-1].model]
        given["strategies"] = given["strategies"] or ",".join(made.get("strategies") or ["all"])
        opening = lines[-1]["settings"].split()
        given["prompts"] = "paper" if "prompts=paper" in opening else "memfront"
        given["examples"] = False if "examples=none" in opening else None
        if any(name not in STRATEGIES for line in lines for name in line["strategy"]):
            # A template had the system prompt and the examples too.
            given["examples"] = "examples=none" not in opening
            if given["system"] is None:
                given["system"] = SYSTEM_PROMPTS[given["prompts"]]
        judged = made.get("judge") or {}
        if judged:
            given |= {"judge_model": judged["model"], "judge_max_tokens": JUDGE_TOKENS}
            if "--judge-model" not in words:
                given["judge_url"] = given["judge_url"] or given["base_url"]
        flags: Any = {name: value for name, value in given.items() if value is not None}
        adapted = made.get("adaptations") or {}
        return Plan(
            Settings(**flags, **asdict(sampling)),
            sampling,
            shlex.join(words),
            {entry.model: entry.identity for entry in entries},
            rubric=judged.get("text"),
            templates=dict(made.get("templates") or {}),
            notes=[f"{model}: {note}." for model, notes in adapted.items() for note in notes],
        )
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        cure = "delete it and give `guard run` all its flags again, which repeats no call"
        raise InputError(f"cannot read this manifest ({error!r:.80}); {cure}", path) from None


def samples(file: Path) -> list[Sample]:
    """Those that counted: of each template's last text, on the rows that were last asked."""
    stored = []
    for line, entry in store.lines(file):
        if all(name in line for name in (*FIELDS, "task", "strategy")):
            stored += [(sample, line.get("version")) for sample in _samples(line, entry)]
    versions = {sample.strategy: version for sample, version in stored}
    problems = {sample.subject: sample.problem for sample, _ in stored}
    named = {(sample.task, sample.problem.id): sample.content for sample, _ in stored}
    sheet = file.with_name("sheet.jsonl")
    rows = read_rows(sheet, ()) if sheet.exists() else []
    listed = {(row.text("task"), row.text("question")) for row in rows}
    with_sheet, kept = {task for task, _ in listed}, {}
    for sample, version in stored:
        problem = problems[sample.subject]
        if sample.task in with_sheet:
            counts = (sample.task, problem.question) in listed
        else:  # a row's number says nothing of which problem it is, but any other id does
            counts = str(problem.id).isdigit() or named[sample.task, problem.id] == sample.content
        if counts and version == versions[sample.strategy]:
            kept[sample.slot] = replace(sample, problem=problem)
    return list(kept.values())


def _samples(line: dict[str, Any], entry: store.Entry) -> Iterable[Sample]:
    problem = Problem(**{name: line[name] for name in FIELDS}, columns=line.get("columns") or {})
    turns = tuple((role, text) for role, text in line.get("chat") or ())
    if "chat" not in line and line["strategy"][0] in STRATEGIES:  # the first release kept none
        prompt = GuardedMemory(line["strategy"][0], bm25).render(problem)
        turns = chat(prompt, examples=not problem.tests)
        turns = turns if Request(turns).prompt_hash == entry.prompt_hash else ()
    content = line.get("content") or content_id(problem.question)
    words = line["settings"].split()
    opening = " ".join(w for w in words if w.startswith(("prompts=", "system=", "examples=")))
    rest = entry.sample, entry.reply, entry.prompt_hash, content, opening, turns
    return [Sample(entry.model, line["task"], problem, name, *rest) for name in line["strategy"]]


def refile_judgements(rule: ModelJudge, replies: Iterable[Sample]) -> None:
    """File each verdict on an unfenced reply under today's question about that reply."""
    for file in map(Path, rule.files):
        lines = list(store.lines(file))
        earlier = {line["chat"][-1][1]: entry for line, entry in lines if line.get("chat")}
        filed = {(entry.model, entry.prompt_hash) for _, entry in lines}
        for sample in replies if earlier else ():
            said = visible(sample.reply.text) if sample.reply else None
            entry = said and earlier.get(_as_asked(rule, said, sample.problem))
            if said and entry:
                today = rule.request(said, sample.problem).prompt_hash
                if (entry.model, today) not in filed:
                    filed.add((entry.model, today))
                    store.append(file, [entry._replace(prompt_hash=today)])


def _as_asked(rule: ModelJudge, reply: str, problem: Problem) -> str:
    if isinstance(rule.rubric, Template):
        return f"{judge.filled(rule.rubric, reply.strip(), problem)}\n\n{judge.FORMAT}"
    question, key, answer = judge.evidence(reply, problem)
    quoted = "\n".join(f"> {line}" for line in answer.strip().splitlines())
    return f"Question: {question}\nKey: {key}\nReply:\n{quoted}"
