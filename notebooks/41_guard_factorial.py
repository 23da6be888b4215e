# %% [markdown]
# # Does an empty memory hurt, and does the guard help?
#
# The paper finds that a block of memory hurts when there is nothing to put in it. Its guard changes
# two things: it **falls back** to the plain question, and it **words** the instruction so that the
# question outranks the block. Which of the two does the work?

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder

# %%
import pandas as pd

from memfront import guard, report
from memfront.core import stats
from memfront.guard.analysis.recorded import to_decide

run = report.start("41_guard_factorial", profile, out)
report.answer()

# %% [markdown]
# ## Four corners
#
# |               | "use only the block" | "the question outranks it" |
# |---------------|----------------------|----------------------------|
# | no fallback   | `M3`                 | `M3W`                      |
# | with fallback | `M3G`                | `M3Q`                      |
#
# Here is a question with no facts under `M3`, in the authors' words. The model is told to use only
# the facts above, and there are none.

# %%
capital = guard.Problem("capital", "What is the capital of Peru?", "Lima")
print(guard.Study([capital], "M3", prompt_set="paper").prompts["M3"][0])

# %% [markdown]
# The fallback fires on a problem with fewer than two facts, whatever the model. Where it fires the
# prompt *is* the baseline's, so its effects are true by construction. Only the block and the
# wording are questions for an experiment. The table counts equal prompts on generated problems.

# %%
rows = []
for kind, task in [("trivia", "recall"), ("facts to chain", "two_hops"), ("puzzles", "puzzles")]:
    made = guard.Study(guard.load_task(task, 10), "M0,M3,M3G", prompt_set="paper").prompts
    same = [sum(a == b for a, b in zip(made["M3G"], made[s], strict=True)) for s in ("M0", "M3")]
    rows.append((kind, len(made["M0"]), *same))
fires = pd.DataFrame(rows, columns=["kind", "problems", "M3G is M0", "M3G is M3"])
report.table("guard_fallback", fires)

# %% [markdown]
# ## A fair test
#
# Three things keep the experiment honest.
#
# - **A loss needs something to lose.** The paper's model got all its trivia right. So we say that
#   a model **knows** a question if it answers it rightly in a separate reply, under our own plain
#   prompt. `known_trivia` holds only such questions. `trivia_qa` holds any.
# - **A puzzle must ask for what it marks.** "Who lives in the third house?" is truly answered by
#   "the judge", which no marker accepts. `names` asks plainly for a name. `puzzles` asks "who".
# - **A guesser must fail.** Beside the model stands a **placebo**, which answers every request with
#   a blind guess and is marked by the same code. A claim holds or fails only if the model is
#   clearly better than the placebo, and a gain or loss holds only if it is not the placebo's too.
#
# Each model has a recording of its own, and they are never pooled. The first is this run's.

# %%
recordings = guard.Recording.each(run)
recording = recordings[0]
print(*(f"{r.model} ({r.basis})" for r in recordings), sep="\n")

# %% [markdown]
# ## What the model does with an empty block
#
# For each set of prompts, here is a question that it gets right under `M0` and wrong under `M3`. A
# refusal is shown if there is one: an answer such as "none" or "cannot be determined".

# %%
REFUSAL = r"(?i)\b(?:none|unknown|cannot|insufficient|not (?:enough|possible)|no \w* ?information)"
replies = recording.replies
replies = replies.assign(refusal=replies.answer.astype(str).str.contains(REFUSAL))
replies["refusal"] &= replies.answer.notna()
trivia = replies[replies.task.str.startswith("trivia_qa")]
plain, blocked = (trivia[trivia.strategy == name] for name in ("M0", "M3"))
pairs = plain.merge(blocked, on=["task", "problem"], suffixes=("", "_M3"))
lost = pairs.query("status == 'correct' and status_M3 != 'correct'")
lost = lost.assign(answers=~lost.refusal_M3, length=(lost.text + lost.text_M3).str.len())
for task, own in lost.groupby("task"):
    pair = own.sort_values(["answers", "length"]).iloc[0]
    print(f"== {task}\nUnder M0:\n{pair.text.strip()}\n\nUnder M3:\n{pair.text_M3.strip()}\n")

# %% [markdown]
# ## Paired differences
#
# Two strategies answer the same $n$ problems, so only the problems on which they differ are
# evidence. If $g$ are gained and $l$ lost, the difference in accuracy and its error are about
#
# $$d = \frac{g - l}{n}, \qquad \mathrm{SE} = \frac{\sqrt{g + l - (g - l)^2 / n}}{n}.$$
#
# The 95% interval adds one imagined gain and one imagined loss, which keeps it honest when few
# problems change.

# %%
report.source(stats.difference)

# %% [markdown]
# The paper's claims are judged with its prompts and its marking. Our marking of the same replies
# stands beside them. Differences are in points, which are hundredths of the problems. A task is
# listed once all its replies are recorded.

# %%
CONTRASTS = [
    ("known_trivia", "M3", "M0"),
    ("known_trivia", "M3W", "M3"),
    ("trivia_qa", "M3", "M0"),
    ("trivia_qa", "M3W", "M3"),
    ("trivia_qa, our prompts", "M3", "M0"),
    ("names", "M3Q", "M3G"),
    ("puzzles", "M3Q", "M3G"),
    ("hotpot_qa", "M3", "M0"),
    ("hotpot_qa", "M3G", "M3"),
    ("arc", "M3", "M0"),
    ("gsm_hard", "M3", "M0"),
]
MARKINGS = {"right": "their marking", "strictly": "our marking"}

cells = report.published("guard_cells").set_index("task")
listed = report.published("guard_differences").groupby("contrast").difference
theirs = {f"{task}: M3 − M0": [row.M3 - row.M0] for task, row in cells.iterrows()}
theirs["known_trivia: M3 − M0"] = list(-listed.get_group("trivia_guard"))
theirs["hotpot_qa: M3G − M3"] = [cells.M3G.hotpot_qa - cells.M3.hotpot_qa]
theirs["names: M3Q − M3G"] = list(listed.get_group("puzzle_wording"))
del theirs["trivia_qa: M3 − M0"]  # its model knew every question

complete = [
    (r, *contrast) for r in recordings for contrast in CONTRASTS if not r.lacks(contrast[0])
]
rows = []
for own, task, strategy, baseline in complete:
    for marks, marking in MARKINGS.items():
        found = own.gaps(task, strategy, baseline, "model", marks)
        guessed = own.gaps(task, strategy, baseline, "guessers", marks)
        label = f"{task}: {strategy} − {baseline}"
        stated = sorted(theirs.get(label, []))
        rows.append(
            {"model": own.model, "task": task, "strategy": strategy, "baseline": baseline}
            | {"label": label, "marking": marking, "problems": len(found)}
            | dict(zip(["gained", "lost"], stats.signs(found), strict=True))
            | stats.columns("difference", stats.difference(found))
            | {"the paper": ", ".join(stats.rounded(100 * d, "+.0f") for d in stated)}
            | {"p": stats.sign_test(found), "basis": own.basis}
            | stats.columns("placebo", stats.difference(guessed))
        )
contrasts = pd.DataFrame(rows)
points = stats.readable(stats.in_points(contrasts), "+.1f")
shown = points[::2].assign(**{"our marking": points.difference[1::2].to_numpy()})
shown = shown[["model", "label", "problems", "difference", "our marking", "placebo", "the paper"]]
saved = contrasts.rename(columns={"difference_low": "low", "difference_high": "high"})
report.table("guard_contrasts", saved, show=shown)

# %%
first = contrasts.query("model == @recording.model and basis == @recording.basis and problems > 0")
title = f"What the block and the guard change for {guard.plots.plain(recording.model)}"
report.figure(
    "guard_contrasts",
    guard.plots.differences(first, title, "marking", theirs),
    alt="Paired differences in accuracy on each recorded task, under two markings, with "
    "intervals and the paper's values.",
)

# %% [markdown]
# ## Replies that are cut off
#
# A reply that reaches the token limit is wrong. If one prompt makes the model loop more often, that
# alone looks like an effect. So here is the wording's effect where both replies finish.

# %%
rows = []
for task in [task for task in ("names", "puzzles") if not recording.lacks(task)]:
    greedy = recording.scores().query("task == @task and sample == 0")
    cut = greedy.pivot(index="problem", columns="strategy", values="status") == "cut_off"
    finished = recording.gaps(task, "M3Q", "M3G")[~(cut.M3G | cut.M3Q)]
    rows.append(
        {"task": task, "cut off under M3G": cut.M3G.sum(), "under M3Q": cut.M3Q.sum()}
        | {"both finish": len(finished)}
        | stats.columns("M3Q − M3G", stats.difference(finished))
    )
cut_offs = pd.DataFrame(rows)
report.table("guard_cut_offs", cut_offs, show=stats.readable(stats.in_points(cut_offs), "+.1f"))

# %% [markdown]
# ## Their prompts and ours
#
# Both tell the model to use only an empty block. But ours differ in four ways at once: the wording,
# the system prompt, two worked examples, and a block that says "(none)" where theirs is blank. The
# `blocks` tasks swap only the last: `none_block` is their `M3` with "(none)", and `blank_block` is
# ours without it. The table counts refusals, by the phrases of the search above.

# %%
asked = replies[replies.task.str.contains("trivia_qa|known_trivia|blocks")]
counted = asked.assign(right=asked.status == "correct").groupby(["task", "strategy"])
counted = counted.agg(
    replies=("refusal", "size"), refusals=("refusal", "sum"), right=("right", "sum")
)
report.table("guard_refusals", counted.reset_index())

# %% [markdown]
# Here are the four kinds of block on the same questions, under the paper's marking.

# %%
SWAPS = {
    "theirs": [("known_trivia", "M3"), ("blocks", "none_block")],
    "ours": [("blocks, our prompts", "blank_block"), ("blocks, our prompts", "M3")],
}
swapped = {}
for prompts, swap in SWAPS.items():
    if any(recording.lacks(task) or recording.right(task).empty for task, _ in swap):
        continue
    blank, none = (recording.right(task)[cell] for task, cell in swap)
    blank = blank[none.index]
    swapped[prompts] = (
        {"prompts": prompts, "problems": len(none)}
        | {"right if blank": int(blank.sum()), "if (none)": int(none.sum())}
        | stats.columns("difference", stats.difference(none - blank))
    )
if swapped:
    swaps = pd.DataFrame(swapped.values())
    report.table("guard_blocks", swaps, show=stats.readable(stats.in_points(swaps), "+.1f"))

# %% [markdown]
# ## A first look at what the model knows
#
# `trivia_qa` can be read as the paper's test too: as a share of what `M0` gets right, or on the
# questions that the model knows. We chose these readings after seeing the replies, so they decide
# no claim. `known_trivia` was planned to test them, on other questions.

# %%
right = recording.right("trivia_qa")
knows = recording.right("trivia_qa, our prompts").M0 == 1
known, guessed = right[knows], recording.right("trivia_qa", "guessers")[knows]
losses = {
    "as a share of M0's accuracy": (len(right), stats.ratio(right.M3 - right.M0, right.M0)),
    "on questions that it knows": (len(known), stats.difference(known.M3 - known.M0)),
    "M3W less M3, on those": (len(known), stats.difference(known.M3W - known.M3)),
}
relative = pd.DataFrame(
    {"measure": name, "problems": count} | stats.columns("change", estimate)
    for name, (count, estimate) in losses.items()
)
report.table(
    "guard_trivia_relative", relative, show=stats.readable(stats.in_points(relative), "+.1f")
)

# %% [markdown]
# ## Claims
#
# A claim holds if its whole interval agrees with the paper, and differs if none of it does.

# %%
ledger = report.published("claims").set_index("id")
KNOWS_NONE = "The model got no question of the screen right, so none was asked."
NEVER_FIRES = (
    "The fallback never fires on these problems, so no number of them decides this: M3G and M3 "
    "differ here only in the words around the block."
)
for claim, task, *pair in [
    ("guard_trivia_hurts", "known_trivia", "M3", "M0"),
    ("guard_trivia_loss", "known_trivia", "M3", "M0"),
    ("guard_wording_helps", "known_trivia", "M3W", "M3"),
    ("guard_hotpot_hurts", "hotpot_qa", "M3", "M0"),
    ("guard_hotpot_loss", "hotpot_qa", "M3", "M0"),
    ("guard_hotpot_fallback", "hotpot_qa", "M3G", "M3"),
    ("guard_gsm", "gsm_hard", "M3", "M0"),
    ("guard_arc", "arc", "M3", "M0"),
    ("guard_wording_harms", "names", "M3Q", "M3G"),
    ("guard_wording_loss", "names", "M3Q", "M3G"),
]:
    for own in [r for r in recordings if r.has(task)]:
        if own.lacks(task) or own.gaps(task, *pair).empty:
            report.not_run(claim, own.lacks(task) or KNOWS_NONE, own.model)
            continue
        prompts = own.scores().query("task == @task").groupby("strategy").prompt.agg(set)
        idle = claim == "guard_hotpot_fallback" and not prompts.M3G & prompts.M0
        strictly = stats.difference(own.gaps(task, *pair, "model", "strictly"))
        note = f"Our marking gives {stats.text(stats.in_points(strictly), '+.1f')} points. "
        report.claim(
            claim,
            **own.facts(task, *pair),
            lead=own.lead(task, *pair),
            own_setup=False,
            inconclusive=NEVER_FIRES if idle else None,
            note=note + to_decide(own.gaps(task, *pair), ledger.loc[claim]) * (not idle),
            evidence="guard_contrasts",
            row=complete.index((own, task, *pair)),
        )

# %%
verdicts = pd.Series(report.verdicts("guard_trivia_hurts"))
if (verdicts != "not_run").sum() < 2:
    report.not_run("guard_trivia_recurs", "The replies of two models on trivia that they know.")
else:
    holds = (verdicts == "consistent").mean()
    alike = contrasts.query("label == 'known_trivia: M3 − M0' and marking == 'their marking'")
    report.claim(
        "guard_trivia_recurs",
        stats.Estimate(holds, holds, (verdicts != "differs").mean()),
        own_setup=False,
        basis=recording.basis,
        model=", ".join(verdicts.index),
        placebo=(alike.placebo_high < 0).mean(),
        note="The range counts the undecided models either way.",
        evidence="guard_contrasts",
    )

# %%
counts = fires.set_index("kind")
for claim, exceptions, note in [
    ("guard_fallback_restores", counts.problems.trivia - counts["M3G is M0"].trivia, "is always"),
    ("guard_fallback_inert", counts["M3G is M0"].puzzles, "is never"),
]:
    note = f"On such problems the authors' M3G {note} the prompt of M0."
    report.claim(claim, exceptions, by_construction=True, note=note, evidence="guard_fallback")
report.not_run("guard_wording_cells", "The paper's fourteen cells, which it does not list.")
report.not_run("guard_other_memories", "Replies under them, which `memfront guard run` can gather.")

# %%
about = {"model": recording.model, "basis": recording.basis}
loss, recovery = (estimate for _, estimate in [*losses.values()][1:])
report.finding(
    "guard_known_first_look",
    "Among trivia that the model knows, the change from an empty block, in a first look.",
    loss,
    **about,
    placebo=(guessed.M3 - guessed.M0).mean(),
    unit="points",
    note="Giving the question authority then changes accuracy by "
    f"{stats.text(stats.in_points(recovery), '+.1f')} points. This reading was not planned.",
    evidence="guard_trivia_relative",
    row=1,
)
ours, authors = (
    {whose: recording.gaps(task, "M3", "M0", whose) for whose in ("model", "guessers")}
    for task in ("trivia_qa, our prompts", "trivia_qa")
)
report.finding(
    "guard_prompts_decide",
    "How much more an empty block changes accuracy on trivia under our prompts than the authors'.",
    stats.difference(ours["model"] - authors["model"], limit=2),
    **about,
    placebo=(ours["guessers"] - authors["guessers"]).mean(),
    unit="points",
    headline=True,
    note=f"Ours give {100 * ours['model'].mean():+.1f} points, and theirs "
    f"{100 * authors['model'].mean():+.1f}. The prompts differ in four ways, and only "
    "one of them is tested alone.",
    evidence="guard_contrasts",
    row=complete.index((recording, "trivia_qa, our prompts", "M3", "M0")),
)
if "ours" in swapped:
    report.finding(
        "guard_none_decides",
        'The change in accuracy when our empty block says "(none)" rather than nothing.',
        **recording.facts("blocks, our prompts", "M3", "blank_block"),
        unit="points",
        note="The table also has the same swap in the authors' prompt.",
        evidence="guard_blocks",
        row=list(swapped).index("ours"),
    )


def split(name):
    """The contrasts whose interval excludes zero under one marking, but not under the other."""
    clear = (first[f"{name}_low"] > 0) | (first[f"{name}_high"] < 0)
    return clear.groupby(first.label).nunique().loc[lambda kinds: kinds > 1].index


report.finding(
    "guard_markings_split",
    "Contrasts whose interval excludes zero under one marking, but not under the other.",
    len(split("difference")),
    **about,
    placebo=len(split("placebo")),
    note=f"Of {first.label.nunique()}: {'; '.join(split('difference')) or 'none'}.",
    evidence="guard_contrasts",
)
report.finish()

# %% [markdown]
# ## Try this
#
# A fair marker should not favour a strategy. Count the replies that the rules disagree on.
#
# ```python
# recording.replies.groupby(["task", "strategy"]).disputed.agg(["size", "sum"])
# ```
