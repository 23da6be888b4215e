# %% [markdown]
# # Is the best of four replies better than one?
#
# **The question.** Instead of changing the prompt, one can ask a language model the same thing
# several times, and let a program pick one of the replies. This is called *Best-of-N*. Paper 4's
# largest gain comes from four replies to a logic puzzle, picked by what it calls a constraint
# solver. Does that gain appear with another model, and with a solver that cannot see the right
# answer?
#
# **The answer.** Yes. One reply, the model's likeliest, solves 70% of our puzzles. The solver's
# pick among four replies that are drawn at random solves 94%. That gain is close to the paper's.
# Blind guesses gain from a solver too, but they reach only 59%. The solver does the work, since a
# majority vote among the same four replies is no clear gain. The paper's own "solver" reads the
# right answer, but a real one picks just as well.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
samples = 4  # N: how many of the four recorded replies to pick among
selector = "solver"  # who picks: "solver", "majority", "first", or "oracle", which reads the key
rule = "paper"  # how replies are marked: by the authors' rule, or "strict" for ours

# %%
import meme_core
import pandas as pd

from memfront import guard, report
from memfront.core import plots, stats, style
from memfront.guard import selection
from memfront.guard.studies import contrasts
from memfront.guard.studies.contrasts import Comparison

run = report.start("42_guard_best_of_n", profile, out)

# %% [markdown]
# ## One puzzle, and five replies
#
# We generated 80 puzzles like the one below, and put them to SmolLM3-3B. That takes hours, so we
# read its replies from a recording. For each puzzle there is a *greedy* reply, in which the model
# always takes its likeliest next word. There are also four *samples*, in which it draws its words
# at random.

# %%
TASK = "direct_best_of_n"
recordings = guard.Recording.each(run)
recording = recordings[0]
right = recording.right(TASK)
rescued = right.sort_values(["M0", "solver"], ascending=[True, False], kind="stable").index[0]
replies = recording.replies.query("task == @TASK and problem == @rescued").sort_values("sample")
question, key = replies.question.iloc[0], replies.expected.iloc[0]
print(question)

# %% [markdown]
# A *solver* is a program that works out what the clues allow. Ours reads the puzzle's text, and
# accepts an answer only if the clues leave no other. It never sees the *key*, which is the right
# answer on file.

# %%
answers = pd.DataFrame({"reply": [f"sample {n}" if n else "greedy" for n in replies["sample"]]})
answers["its answer"] = replies.answer.where(replies.status != "cut_off").str[:60].to_numpy()
verdicts = [guard.verify(answer, question) for answer in answers["its answer"].fillna("")]
answers["the solver accepts it"] = [verdict.verified for verdict in verdicts]
report.table("guard_one_puzzle", answers)

# %% [markdown]
# A dash is a reply that ran out of room before it answered, which counts as wrong. Here the greedy
# reply fails and two samples are right, so the solver rescues this puzzle.
#
# ## Ways to pick
#
# A *selector* gives each of the $N$ answers a merit $v$, and the answer with the highest merit
# wins:
#
# $$a^* = \underset{a_1, \dots, a_N}{\mathrm{argmax}} \; v(a_i).$$
#
# - The *solver* gives 1 to an answer that the clues imply.
# - A *majority vote* gives each answer the share of the replies that agree with it.
# - Taking the *first* sample is the same as picking at random.
# - An *oracle* gives 1 to an answer that equals the key. Nobody has one outside a benchmark.

# %%
report.source(selection.merits, selection.pick)

# %% [markdown]
# ## What picking gains
#
# A puzzle has five possible answers, so even blind guesses gain from a solver: one guess is right
# 20% of the time, and one of four 59% of the time. The model has to beat that accuracy. It need not
# beat that gain, since it starts far higher.


# %%
def curve(label, arm, whose="model"):
    for n in range(1, samples + 1):
        marks = contrasts.right(recording, TASK, arm, whose, rule, n).dropna()
        found = stats.proportion(marks.sum(), len(marks))
        band = found._asdict() if whose == "model" else {"value": found.value}
        yield {"series": label, "memory": n} | band


PICKS = {"solver": "the solver's pick", "majority": "a majority vote"}
PICKS |= {"first": "a random pick", "oracle": "the oracle's pick"}
rows = [row for arm in dict.fromkeys([selector, "majority"]) for row in curve(PICKS[arm], arm)]
rows += curve(f"{PICKS[selector]} of blind guesses", selector, "guessers")
curves = pd.DataFrame(rows).rename(columns={"value": "accuracy"})
report.tradeoff(
    curves,
    "A solver turns more replies into more answers",
    "replies to pick among",
    "puzzles solved",
)

# %%
with style.applied():
    bands = curves.rename(columns={"low": "accuracy_low", "high": "accuracy_high"})
    ax = plots.curves(bands, "memory", "accuracy", "series")
    greedy = contrasts.right(recording, TASK, "M0", "model", rule, samples).mean()
    ax.axhline(greedy, color=style.BLACK, linestyle=":", label="the greedy reply")
    ax.set(xlabel="samples to pick among", xticks=range(1, samples + 1), ylim=(0, 1.02))
    ax.set(ylabel="puzzles solved", title=f"Best-of-N for {guard.plots.plain(recording.model)}")
    style.percent(ax.yaxis)
    plots.legend(ax, 2)
report.figure("guard_best_of_n", ax, "Accuracy against the number of samples.", key=True)

# %% [markdown]
# Start at the left. One sample does worse than the greedy reply, which is the dotted line. The
# bands are 95% intervals. From three samples on, the solver's pick lies clearly above that line,
# and it is always well above the guesses. A vote of four only catches up with the greedy reply. The
# table compares them on the same puzzles. A *point* is one hundredth of the puzzles, and brackets
# hold 95% intervals.

# %%
pairs = [(selector, "M0"), ("majority", "M0"), ("first", "M0"), (selector, "majority")]
names = PICKS | {"M0": "the greedy reply"}
compared = {f"{names[a]}, against {names[b]}": Comparison(TASK, a, b) for a, b in pairs if a != b}
gains = contrasts.table(recordings, compared, rule, samples)
report.table("guard_gains", gains, show=contrasts.in_words(gains))

# %% [markdown]
# And here is our model beside the paper's four, which had 20 puzzles of their own.

# %%
ours = {"model": f"{guard.plots.plain(recording.model)} (ours)", "problems": len(right)}
picked = contrasts.right(recording, TASK, selector, "model", rule, samples).mean()
beside = pd.DataFrame([ours | {"single": greedy, "best_of_n": picked}])
if report.as_published():
    beside = pd.concat(
        [report.published("guard_best_of_n")[beside.columns], beside], ignore_index=True
    )
labels = {"single": "the greedy reply", "best_of_n": f"the best of {samples}"}
report.table("guard_best_of_n_beside_the_paper", beside, ".0%", show=beside.rename(columns=labels))

# %% [markdown]
# ## The paper's solver reads the key
#
# The paper calls its selector a constraint solver, but its code only compares each answer with the
# key. In our words it is an oracle. To see that, give both programs every possible name, first with
# the true key and then with a false one.

# %%
people = list(guard.verify(None, question).choices)
false_key = next(name for name in people if name != key)
rows = []
for case, given in {"the true key": key, "a false key": false_key}.items():
    puzzle = guard.Problem("puzzle", question, given)
    theirs, ours = (
        meme_core.best_of_n(people, puzzle),
        guard.best_of_n(people, puzzle, selector="solver"),
    )
    rows.append((case, given, theirs[0], ours[0], theirs[0] == key))
columns = ["given", "key", "their_pick", "our_pick", "their_pick_fits_the_clues"]
report.table("guard_false_key", pd.DataFrame(rows, columns=columns))

# %% [markdown]
# Their program follows the false key. Its documentation says so, and the paper argues that it does
# not matter, since a puzzle with one solution has only one answer that a solver could accept. That
# argument is right, as the first line below confirms. The second line runs the example in the
# paper's instructions, which picks one of four answers about a lawyer. The third shows what its
# program does when no answer can be checked.

# %%
puzzles = recording.replies.query("task == @TASK").drop_duplicates("problem")
disagree = sum(
    guard.verify(name, row.question).verified != (name == row.expected)
    for row in puzzles.itertuples()
    for name in guard.verify(None, row.question).choices
)
example = meme_core.guard.Problem(1, "Who is the engineer?", "lawyer")
winner, scores = meme_core.best_of_n(["doctor", "lawyer", "engineer", "lawyer"], example)
as_printed = winner == "lawyer" and [score.confidence for score in scores] == [0, 100, 0, 100]
unverified = [
    meme_core.best_of_n(order, example)[0] == order[0] for order in (people, people[::-1])
]
statements = {
    "answers on which a real solver and the key disagree": disagree,
    "the paper's quick start gives what it prints": as_printed,
    "with nothing to verify, its program takes the first sample": all(unverified),
}
report.table("guard_verifier_statements", statements)

# %% [markdown]
# ## A verifier of your own
#
# Most tasks have no solver. Any function of a reply and its problem can give the merit instead, and
# we call that a *verifier*. A model that is lost tends to ramble. Is the shortest reply more often
# right?


# %%
def shortest(reply, problem):
    return -len(reply)


picks = recording.best_of_n(TASK, verifier=shortest).set_index("selector")
picks = picks.loc[["greedy", "first", "shortest", "solver"]]
shown = stats.readable(picks.filter(like="accuracy"), ".0%")
shown[["gained on the greedy reply", "lost"]] = picks[["gained", "lost"]]
report.table("guard_own_verifier", picks, show=shown)

# %% [markdown]
# The shortest sample is right more often than the first one, but no more often than the greedy
# reply. It gains about as many puzzles as it loses, so it is no substitute for the solver.
#
# ## How far to trust this
#
# - We tried harder kinds of puzzle first, on which the model was near guessing. There, blind
#   guesses gained about as much from the solver as the model did.
#   [The notebook of checks](44_guard_checks.ipynb) has those attempts.
# - A solver that can check an answer can also find it, with no model at all. The gain shows what a
#   perfect checker is worth, and says nothing of tasks that have none.
#
# ## What this notebook checked

# %%
report.finish()

# %% [markdown]
# ## Try this
#
# Set `selector` to "majority" or `samples` to 2, and run all cells. Or make harder puzzles, and
# check that each has one solution and that no single clue gives its answer away.
#
# ```python
# guard.leak_audit(guard.fresh_problems(5, houses=6, attributes=4))
# ```
