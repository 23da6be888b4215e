# %% [markdown]
# # When does a block of facts hurt?
#
# **The question.** Paper 4 puts a *block* of facts before a question, and tells a language model to
# "use only the facts above". It reports that this hurts on trivia, where the block is empty. A
# second wording tells the model to go by the question wherever the block falls short, and we call
# it "the question decides". The paper says that this repairs trivia but hurts logic puzzles. Do the
# same things happen with another model and many more problems?
#
# **The answer.** On trivia they do, though by less than the paper found. An empty block costs 10 in
# every 100 questions that the model knows, and the second wording wins 6 of them back. On puzzles
# we do not find the harm that the paper reports. That wording may cost a few puzzles in 100, but
# our interval stops just short of the paper's 10 to 40.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
rule = "paper"  # how replies are marked: by the authors' rule, or "strict" for ours

# %%
import pandas as pd

from memfront import guard, report
from memfront.core import plots, stats, style
from memfront.guard.studies import contrasts
from memfront.guard.studies.contrasts import Comparison

run = report.start("41_guard_factorial", profile, out)

# %% [markdown]
# ## A question with an empty block
#
# This is what the model reads when a trivia question gets a block. It is told to use only the facts
# above, and there are none.

# %%
capital = guard.Problem("capital", "What is the capital of Peru?", "Lima")
print(guard.Study([capital], "M3", prompt_set="paper").prompts["M3"][0])

# %% [markdown]
# We put such prompts to SmolLM3-3B, with questions from the benchmark TriviaQA. A model can only
# lose what it knows, so we use the 344 questions that it had answered rightly under a prompt of our
# own, which none of the comparisons uses. That takes hours, so we read its replies from a
# recording.
#
# Here is how two of its replies to one question end. The benchmark's questions are not ours to
# print.

# %%
recordings = guard.Recording.each(run)
recording = recordings[0]
replies = recording.replies.query("task == 'known_trivia'")
status = replies.pivot(index="problem", columns="strategy", values="status")
lost = status.reindex(columns=["M0", "M3"]).query("M0 == 'correct' and M3 == 'wrong'").index
lengths = replies.text.str.len().groupby(replies.problem).sum()
for shortest in lengths[lost].nsmallest(1).index:
    pair = replies[replies.problem == shortest].set_index("strategy").text
    print(f"Asked plainly, and right:\n…{pair.M0.strip()[-200:]}\n")
    print(f"After an empty block, and wrong:\n…{pair.M3.strip()[-200:]}")

# %% [markdown]
# The second reply does not refuse, and few of them do. It reasons along another path, and ends on
# an answer that is not the benchmark's.
#
# ## The experiment
#
# Each comparison gives the same problems to the model under two prompts, and takes the change in
# accuracy. A *point* is one hundredth of the problems. The paper's names for the prompts are these:
#
# | the prompt | the paper's name |
# |---|---|
# | the plain question | M0 |
# | a block, and "use only the facts" | M3, or M3G where an empty block is left out |
# | a block, and "the question decides" | M3W, or M3Q where an empty block is left out |
#
# Any new wording might shake loose some answers that were only just right. As a control, we also
# reworded the plain question to the same length as M3, with no block. For the puzzles, we generated
# 240 about five people in five houses, such as the one in
# [the next notebook](42_guard_best_of_n.ipynb). A puzzle's block repeats its clues.

# %%
compared = {
    "Trivia: an empty block, against the plain question": Comparison("known_trivia", "M3", "M0"),
    "Trivia: an empty block, against a neutral rewording": Comparison(
        "known_trivia", "M3", "neutral", "rewording"
    ),
    "Trivia: the question decides, against only the facts": Comparison("known_trivia", "M3W", "M3"),
    "Puzzles: the question decides, against only the facts": Comparison("direct", "M3Q", "M3G"),
}
changes = contrasts.table(recordings, compared, rule)
first = changes.query("model == @recording.model and basis == @recording.basis")

# %%
listed = report.published("guard_differences").groupby("contrast").difference
trivia, *_, puzzles = compared
theirs = {trivia: -listed.get_group("trivia_guard"), puzzles: listed.get_group("puzzle_wording")}
theirs = {name: 100 * values for name, values in theirs.items()} if report.as_published() else {}
with style.applied():
    ax = style.axes(size=(9.0, 3.4))
    plots.dots(
        stats.in_points(first), "difference", "comparison", published=theirs, reference=0, ax=ax
    )
    ax.set_xlabel("change in accuracy, in points (95% interval)")
    ax.figure.suptitle(
        f"What a block and its wording change, for {guard.plots.plain(recording.model)}"
    )
    plots.legend(ax)
report.figure("guard_changes", ax, "Four changes in accuracy, beside the paper's figures.")

# %% [markdown]
# A dot to the left of the black line is a loss, and it is more than chance if its whole bar lies
# there. The hollow markers are the figures that the paper lists for its several models, each from
# 10 or 20 problems. The first line is a clear loss. About two thirds of it remain against the
# neutral rewording, so it is more than new words alone would cost. The third line is a clear gain.
# On puzzles the bar crosses zero, and it ends just before the smallest of the paper's losses. By
# the rule that we fixed beforehand that claim fails, but it was close.
#
# The table has the same numbers, and those of a second, smaller model on the trivia that it knows.

# %%
report.table("guard_contrasts", changes, show=contrasts.in_words(changes))

# %% [markdown]
# The smaller model loses about as much from an empty block, but it knows fewer questions, and its
# interval just includes zero. So we cannot say that the loss appears in every model.

# %%
losses = changes[changes.comparison == trivia].dropna(subset="difference")
losses = losses[losses.baseline_over_guesser_low > 0]
sure, possible = (losses.difference_high < 0).mean(), (losses.difference_low < 0).mean()
recurs = pd.DataFrame(
    {"models": [len(losses)], "share_that_lose": sure, "low": sure, "high": possible}
)
recurs = recurs.assign(basis=recording.basis)
labels = {"low": "surely lose", "high": "may lose"}
report.table("guard_recurs", recurs, ".0%", show=recurs[["models", *labels]].rename(columns=labels))

# %% [markdown]
# ## The paper's table, beside ours
#
# The paper's main table has one model, Qwen3-1.7B, and ten problems for each of four benchmarks.
# Besides trivia, they are questions on a short passage (HotpotQA), hard arithmetic (GSM8K-Hard) and
# science questions (ARC). Ours has 40 to 344 problems for each, and a dash where we did not ask.

# %%
parts = {
    "trivia_qa": "known_trivia",
    "hotpot_qa": "hotpot_qa",
    "gsm_hard": "gsm_hard",
    "arc": "arc",
}
names = {"trivia_qa": "TriviaQA", "hotpot_qa": "HotpotQA", "gsm_hard": "GSM8K-Hard", "arc": "ARC"}
marks, prompts = contrasts.MARKS[rule], ["M0", "M3", "M3G", "M3Q"]
ours = pd.DataFrame(
    {task: recording.right(part, "model", marks).mean() for task, part in parts.items()}
)
ours = ours.reindex(prompts).T
ours.loc["trivia_qa", ["M3G", "M3Q"]] = ours.M0["trivia_qa"]  # they are the same prompt there
sides = {"the paper": report.published("guard_cells").set_index("task")[prompts], "ours": ours}
both = pd.concat(sides if report.as_published() else {"ours": ours}, names=["whose", "task"])
both = both.swaplevel().loc[list(parts)].rename(index=names)
report.table("guard_beside_the_paper", both, ".0%")

# %% [markdown]
# Only trivia shows the paper's pattern in our rows. On the other three benchmarks no change is
# clear of chance, not even ARC's fall on 60 questions;
# [the notebook of checks](44_guard_checks.ipynb) has their intervals.
#
# On trivia, M3G and M3Q equal M0 in both rows, and that needs no experiment. When the block would
# be empty, they leave it out and send the plain question, which the paper calls the *fallback*.
# This table counts equal prompts.

# %%
rows = []
for kind, task in {"trivia": "recall", "puzzles": "puzzles"}.items():
    made = guard.Study(guard.load_task(task, 10), "M0,M3G", prompt_set="paper").prompts
    same = sum(plain == guarded for plain, guarded in zip(made["M0"], made["M3G"], strict=True))
    rows.append((kind, same, len(made["M0"]) - same))
fires = pd.DataFrame(rows, columns=["problems", "M3G_is_the_plain_question", "M3G_has_a_block"])
report.table("guard_fallback", fires)

# %% [markdown]
# ## How far to trust this
#
# - A comparison is judged only if the model beats a blind guesser on it. It does on all four.
# - On 300 trivia questions that were not chosen for being known, the empty block cost only 3
#   points, with an interval from a loss of 8 to a gain of 2.
# - We tried two harder kinds of puzzle first. The model was near guessing on both, so they could
#   show no harm. On both, the second wording did slightly better, though within chance.
# - Some replies to the puzzles ran out of room, and count as wrong. The notebook of checks gives
#   the change without them.
# - The paper's models are not ours. A claim that fails here may still be true of them.
#
# ## What this notebook checked

# %%
report.finish()

# %% [markdown]
# ## Try this
#
# Set the parameter `rule` to "strict" and run all cells, to see how much depends on the marking. Or
# count how each prompt's replies to the puzzles end.
#
# ```python
# puzzle_replies = recording.replies.query("task == 'direct'")
# pd.crosstab(puzzle_replies.strategy, puzzle_replies.status)
# ```
