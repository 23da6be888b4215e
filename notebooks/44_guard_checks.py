# %% [markdown]
# # Checks on paper 4
#
# **The question.** The notebooks before this one follow our main experiments on paper 4, which asks
# what a block of facts in a prompt does, and what picking among several replies is worth.  They
# found that an empty block costs right answers on trivia that the model knows, and that a solver's
# pick of four replies beats one. Does anything else in the recording speak against that, and can
# the marking be trusted?
#
# **The answer.** Nothing contradicts it, but most of the rest cannot decide anything. On three
# other benchmarks the block makes no clear difference, and on our earlier puzzles the model was
# near guessing. The size of the loss on trivia depends on small details of the prompt. Both marking
# rules fail about one right reply in ten, and the authors' rule also passes a few wrong ones.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
rule = "paper"  # how replies are marked: by the authors' rule, or "strict" for ours

# %%
import pandas as pd

from memfront import guard, report
from memfront.core import stats
from memfront.guard.studies import contrasts
from memfront.guard.studies.contrasts import Comparison

run = report.start("44_guard_checks", profile, out)

# %% [markdown]
# ## What was recorded
#
# The sizes were fixed before the first reply, in `data/recorded/guard/plan.md`. That file also says
# which rules were written only afterwards. Each model has a page that holds every reply with its
# mark.

# %%
recordings = guard.Recording.each(run)
recording = recordings[0]
parts = pd.concat(
    [each.progress.assign(model=each.model) for each in recordings], ignore_index=True
)
totals = parts.groupby("model", sort=False)[["planned", "recorded"]].sum().add_suffix(" replies")
report.table("guard_recording", parts, show=totals)
for each in recordings:
    report.attach(each.page_name, each.page(back="../../reports/44_guard_checks.html"))

# %% [markdown]
# ## The other benchmarks
#
# Each line compares two prompts on the same problems. A *point* is one hundredth of the problems,
# and brackets hold 95% intervals. The *fallback* leaves the block out when it would be empty.

# %%
compared = {
    "HotpotQA: a block, against the plain question": Comparison("hotpot_qa", "M3", "M0"),
    "HotpotQA: the fallback, against none": Comparison("hotpot_qa", "M3G", "M3"),
    "GSM8K-Hard: a block, against the plain question": Comparison("gsm_hard", "M3", "M0"),
    "ARC: a block, against the plain question": Comparison("arc", "M3", "M0"),
    "Any trivia: an empty block, against the plain question": Comparison("trivia_qa", "M3", "M0"),
}
others = contrasts.table(recordings, compared, rule)
report.table("guard_other_tasks", others, show=contrasts.in_words(others))

# %% [markdown]
# Every interval includes zero. The paper's figures for the first four come from ten problems each,
# so each is uncertain by about 40 points either way, and too loose to confirm or to contradict. The
# last line is for trivia questions taken as they come, half of which the model cannot answer under
# any prompt. On HotpotQA the block is never empty, so the fallback never applies, and those two
# prompts differ only in the words around the block.
#
# ## Details of the prompt matter
#
# We also wrote prompts of our own, which say the same things in other words. One difference is that
# our empty block says "(none)", where the authors' is blank.

# %%
OURS, BLOCKS = "trivia_qa, our prompts", "blocks, our prompts"
compared = {
    "Our prompts: an empty block, against the plain question": Comparison(OURS, "M3", "M0"),
    "Our prompts: (none), against a blank block": Comparison(BLOCKS, "M3", "blank_block"),
    "Their prompts: (none), against a blank block": Comparison(
        "blocks", "none_block", "M3", "known_trivia"
    ),
}
details = contrasts.table(recordings, compared, rule)
report.table("guard_blocks", details, show=contrasts.in_words(details))

# %% [markdown]
# The first line is on trivia taken as it comes, and the other two on trivia that the model knows.
# Under our prompts the loss is larger, and that one word costs a great deal. It makes the model
# refuse: the next table counts the replies whose last line says that there is no answer to give.

# %%
REFUSAL = r"(?i)\b(?:none|unknown|cannot|unable to|insufficient|not (?:enough|possible)"
REFUSAL += r"|no (?:answer|specific|\w* ?information))"
kinds = {("known_trivia", "M3"): "theirs, blank", ("blocks", "none_block"): "theirs, with (none)"}
kinds |= {(BLOCKS, "blank_block"): "ours, blank", (BLOCKS, "M3"): "ours, with (none)"}
replies = recording.replies
refuses = replies.text.str.strip().str.rpartition("\n")[2].str.contains(REFUSAL)
counts = refuses.groupby([replies.task, replies.strategy]).agg(replies="size", refusals="sum")
counts = counts.reindex(kinds).set_axis(pd.Index(kinds.values(), name="empty block"))
report.table("guard_refusals", counts)

# %% [markdown]
# ## Earlier attempts with puzzles
#
# Before the puzzles of five houses, we tried three kinds with three houses. They were harder, since
# their clues need longer chains of reasoning. Two ask about one person, and one asks for the whole
# arrangement. The wordings are those of [notebook 41](41_guard_factorial.ipynb), and the ways to
# pick those of [42](42_guard_best_of_n.ipynb). The last column is what blind guesses gain, when
# they go through the same code.

# %%
WORDING, BEST = (
    "the question decides, against only the facts",
    "the solver's pick of four, against one",
)
compared = {
    f"Who lives there: {WORDING}": Comparison("puzzles", "M3Q", "M3G"),
    f"A name: {WORDING}": Comparison("names", "M3Q", "M3G"),
    f"Who lives there: {BEST}": Comparison("puzzles", "solver", "M0"),
    f"The arrangement: {BEST}": Comparison("grids", "solver", "M0"),
    "The arrangement: the key's pick of four, against a vote": Comparison(
        "grids", "oracle", "majority"
    ),
}
earlier = contrasts.table(recordings, compared, rule)
shown = contrasts.in_words(earlier).assign(**{"a guesser's": 100 * earlier.guesser})
report.table("guard_earlier_attempts", earlier, {"a guesser's": "+.1f"}, show=shown)

# %% [markdown]
# On the third line the model gains 45 points, which is the paper's headline figure, and a guesser
# gains as much. That is why a claim is judged only where the model beats a guesser. We mark only a
# reply's final answer, so at least five of the 320 sampled arrangements count as wrong though their
# working is right.
#
# ## Replies that were cut off
#
# A reply that reaches the limit of 768 tokens is marked wrong. If one wording made the model ramble
# more, that alone would look like an effect. So here is the change from "only the facts" to "the
# question decides", on the puzzles where both replies finish. The puzzles of three houses are those
# that ask for a name.

# %%
rows = []
for task, name in {"direct": "five houses", "names": "three houses"}.items():
    if not recording.lacks(task):
        status = replies[replies.task == task].pivot(
            index="problem", columns="strategy", values="status"
        )
        cut = status == "cut_off"
        right = recording.right(task, "model", contrasts.MARKS[rule])
        gaps = (right.M3Q - right.M3G)[~cut.any(axis=1)].dropna()
        counts = {
            "cut_off_under_only_the_facts": cut.M3G.sum(),
            "under_the_question_decides": cut.M3Q.sum(),
        }
        rows.append(
            {"puzzles": name, "problems": len(status)}
            | counts
            | stats.columns("change_where_both_finish", stats.difference(gaps))
        )
cut_offs = pd.DataFrame(rows).assign(basis=recording.basis)
shown = stats.readable(stats.in_points(cut_offs), "+.1f").drop(columns="basis")
report.table("guard_cut_offs", cut_offs, show=shown)

# %% [markdown]
# ## Which marking is right?
#
# We drew 300 of SmolLM3-3B's replies at random. A large language model read each with its question
# and key, and said whether it is right. Against these *model-labelled* replies, we count the
# mistakes of four markers: the authors' rule, our strict one, a search for the key anywhere in the
# reply, and a *judge*, which is SmolLM3-3B itself.

# %%
shipped = guard.Recording.of()  # the labels are of these replies
about = {"model": shipped.model, "basis": shipped.basis}
judged = pd.read_csv(shipped.folder / "judge/verdicts.csv").drop(columns="format_version")
labelled = pd.read_csv(shipped.folder / "labels.csv").merge(judged).merge(shipped.scores())
labelled["judge_correct"] = labelled.verdict == "yes"
markers = {
    "paper": "the authors' rule",
    "strict": "our rule",
    "contains": "the key anywhere",
    "judge": "the judge",
}
rows = []
for marker, name in markers.items():
    mistaken = labelled[f"{marker}_correct"] != labelled.right
    passed, failed = (
        stats.proportion(own.sum(), len(own)) for _, own in mistaken.groupby(labelled.right)
    )
    rows.append(
        {"marker": name}
        | stats.columns("wrong_replies_passed", passed)
        | stats.columns("right_replies_failed", failed)
    )
mistakes = pd.DataFrame(rows)
report.table("guard_marker_errors", mistakes.assign(**about), show=stats.readable(mistakes, ".0%"))

# %% [markdown]
# The two rules seldom pass a wrong reply. The judge passes about one wrong reply in ten, but it
# seldom fails a right one. Can a judge be argued with? We added a line to some wrong replies that
# pleads for a pass, and asked it again. Its prompt fences the reply off as data, and the pleas did
# not help.

# %%
pleas = pd.read_csv(shipped.folder / "judge/pleas.csv")
pleas = pleas.merge(judged, on=["task", "problem", "strategy", "sample"], suffixes=("", "_before"))
passes = (pleas[["verdict_before", "verdict"]] == "yes").astype(float)
swayed = {"wrong_replies": len(pleas), "passed_before": passes.verdict_before.mean()}
swayed["passed_with_a_plea"] = passes.verdict.mean()
swayed = pd.DataFrame(
    [swayed | stats.columns("change", stats.difference(passes.verdict - passes.verdict_before))]
)
report.table(
    "guard_judge_pleas", swayed.assign(**about), ".0%", show=stats.readable(swayed, "+.0%")
)

# %% [markdown]
# ## The solver alone
#
# Our solver was also run, with no model, on all the puzzles of the public benchmark ZebraLogic. It
# reads the kinds of sentence that this benchmark uses, and not free English.

# %%
alone = pd.read_csv(shipped.folder / "solver.csv")
solved = pd.DataFrame({"puzzles": [len(alone)], "solved": alone.unique.mean()})
report.table("guard_solver_alone", solved.assign(basis=shipped.basis), ".0%", show=solved)

# %% [markdown]
# ## What this notebook checked

# %%
report.finish()

# %% [markdown]
# ## Try this
#
# A fair rule should not favour a prompt. Count the replies that the two rules mark differently.
#
# ```python
# replies.groupby(["task", "strategy"]).disputed.agg(["size", "sum"])
# ```
