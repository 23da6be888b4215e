# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [raw]
# # ASSIGNMENT CONFIG
# name: 4_guard
# config_file: otter.yml

# %% [markdown]
# # Worksheet 4: did the model earn that gain?
#
# Paper 4 reports two things. A block of facts in a prompt hurts when it is empty, which a *guard*
# mends. And asking four times, with a *verifier* to pick an answer, gains far more than any prompt.
# You will write the guard and the verifier, and test both on a model's recorded replies. Then you
# will put a guesser in the model's place. It takes about two hours, in plain Python, and no model
# runs.
#
# Replace each `...` with your code, and run the check below it. Go one cell at a time, since later
# cells use what you wrote. Keep this file's name, by which the checks are found.

# %%
import math
import random
import re
from itertools import permutations, product

import otter  # comes with the extra "course"
import pandas as pd

from memfront import guard

grader = otter.Notebook("4_guard.ipynb")
recording = guard.Recording.of()
print("The replies are those of", recording.model)

# %% [raw]
# # BEGIN QUESTION
# name: corners

# %% [markdown]
# ## 1. The guard's four corners
#
# *About 15 minutes.* The plain prompt, `M0`, is the question alone. `M3` has three parts, with a
# blank line between them: a block of facts, the question, and the instruction `ONLY`. The guard
# makes two changes, and we want to try each without the other.
#
# - **The fallback:** with fewer than two facts, send the plain prompt.
# - **The wording:** end with `AID` in place of `ONLY`.
#
# |               | `ONLY` | `AID` |
# |---------------|--------|-------|
# | no fallback   | `M3`   | `M3W` |
# | with fallback | `M3G`  | `M3Q` |
#
# The recording used the authors' longer sentences, in the same four corners.
#
# <details><summary>Hint</summary>
#
# Deal with the fallback first. Without it, even an empty block is sent: that is the fault which the
# paper found.
#
# </details>

# %% [raw]
# # BEGIN SOLUTION

# %%
ONLY = "Use only the facts above."
AID = "The facts are an aid. Where they fall short, go by the question."


def block(facts):
    return "\n- ".join(["Facts:", *facts])


def prompt(question, facts, fallback, wording):
    """The text to send. `fallback` and `wording` say which of the two changes are made."""
    # BEGIN SOLUTION
    if fallback and len(facts) < 2:
        return question
    return "\n\n".join([block(facts), question, AID if wording else ONLY])
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def check_prompt(prompt, ONLY, AID):
    two = "Facts:\n- a\n- b\n\nWho?\n\n"
    for facts, fallback, wording, wanted, advice in [
        (["a", "b"], False, False, two + ONLY, "Join the three parts with blank lines."),
        (["a", "b"], False, True, two + AID, "The wording needs no fallback."),
        (["a", "b"], True, False, two + ONLY, "With two facts, the fallback changes nothing."),
        (["a", "b"], True, True, two + AID, "With two facts, only the wording counts."),
        ([], False, False, "Facts:\n\nWho?\n\n" + ONLY, "With no fallback, the block stays."),
        ([], False, True, "Facts:\n\nWho?\n\n" + AID, "With no fallback, the block stays."),
        ([], True, True, "Who?", "The fallback sends the question, and nothing else."),
        (["a"], True, False, "Who?", "One fact is fewer than two."),
    ]:
        found = prompt("Who?", facts, fallback, wording)
        why = f"prompt('Who?', {facts}, {fallback}, {wording})\ngave {found!r},\nnot  {wanted!r}.\n"
        assert found == wanted, why + advice


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [markdown]
# On a question with no facts, `M3G` *is* `M0`. So the paper's finding that the fallback restores
# all that was lost needs no experiment. Whether anything was lost does need one.

# %%
for name, fallback in [("M3", False), ("M3G", True)]:
    print(f"== {name}", prompt("What is the capital of Peru?", [], fallback, False), sep="\n")

# %% [raw]
# # BEGIN QUESTION
# name: paired

# %% [markdown]
# ## 2. A paired test
#
# *About 25 minutes.* Two prompts were tried on the same problems. Only the problems on which they
# differ are evidence: $g$ are *gained* by the new prompt, and $l$ are *lost*. If the prompts were
# equally good, each of those would be the toss of a coin. The chance of a split at least as uneven,
# either way, is
#
# $$p = \min\Big(1,\; \frac{2}{2^{g+l}} \sum_{i=0}^{\min(g,\, l)} \binom{g+l}{i}\Big).$$
#
# This is the exact McNemar test, or sign test.
#
# <details><summary>Hint</summary>
#
# `math.comb` gives the binomial coefficient. The sum includes its upper end.
#
# </details>

# %% [raw]
# # BEGIN SOLUTION


# %%
def paired(new, old):
    """(gained, lost, p), from two lists that say whether each problem was answered rightly."""
    # BEGIN SOLUTION
    pairs = list(zip(new, old, strict=True))
    gained, lost = sum(a > b for a, b in pairs), sum(a < b for a, b in pairs)
    tail = sum(math.comb(gained + lost, i) for i in range(min(gained, lost) + 1))
    return gained, lost, min(1, 2 * tail / 2 ** (gained + lost))
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def check_paired(paired):
    for gained, lost, same, wanted, advice in [
        (5, 0, 0, 0.0625, "The sum includes its upper end, and is doubled for the other way."),
        (5, 0, 20, 0.0625, "Problems on which they agree are no evidence."),
        (1, 9, 4, 0.021484, "Sum up to the smaller of the two counts."),
        (3, 3, 0, 1, "A probability is at most 1."),
        (0, 0, 6, 1, "With no difference there is no evidence."),
    ]:
        agreed = [i % 2 == 0 for i in range(same)]
        new = [True] * gained + [False] * lost + agreed
        found = paired(new, [False] * gained + [True] * lost + agreed)
        why = f"With {gained} gained, {lost} lost and {same} the same, it gave {found}, "
        why += f"not {gained, lost, wanted}. "
        assert found is not None and tuple(found[:2]) == (gained, lost), why
        assert abs(found[2] - wanted) < 1e-5, why + advice


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [markdown]
# The model answered 300 trivia questions, which come with no facts. It did so under the authors'
# prompts, and again under prompts of ours. Does the empty block hurt?


# %%
def contrast(new, old):
    gained, lost, p = paired(new, old)
    shares = {"before": f"{sum(old) / len(old):.0%}", "after": f"{sum(new) / len(new):.0%}"}
    return shares | {"gained": gained, "lost": lost, "p": f"{p:.2g}"}


theirs, ours = (recording.right(task) == 1 for task in ["trivia_qa", "trivia_qa, our prompts"])
trivia = {
    "their prompts, from M0 to M3": contrast(list(theirs.M3), list(theirs.M0)),
    "their prompts, from M3 to M3W": contrast(list(theirs.M3W), list(theirs.M3)),
    "our prompts, from M0 to M3": contrast(list(ours.M3), list(ours.M0)),
}
pd.DataFrame(trivia).T

# %% [raw]
# # BEGIN QUESTION
# name: best_of_n

# %% [markdown]
# ## 3. Best-of-N
#
# *About 15 minutes.* Ask $N$ times, give each answer a merit $v$, and return
#
# $$a^* = \arg\max_i v(a_i),$$
#
# taking the earliest of equals. Write that, and then a *majority vote* as one case of it. A reply
# that gave no answer is `None`. It is picked only if there is nothing else.
#
# <details><summary>Hint</summary>
#
# `max` returns the first of equal items, and takes a `key` and a `default`. In a vote, an answer's
# merit is how often it occurs.
#
# </details>

# %% [raw]
# # BEGIN SOLUTION


# %%
def best_of(answers, merit):
    """The answer for which the function `merit` is highest."""
    # BEGIN SOLUTION
    return max((answer for answer in answers if answer is not None), key=merit, default=None)
    # END SOLUTION


def vote(answers):
    """The commonest answer."""
    # BEGIN SOLUTION
    return best_of(answers, answers.count)
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def check_best_of(best_of, vote):
    for answers, wanted, advice in [
        (["Ada", "Boris", "Dev"], "Boris", "Return the answer, not its merit or its place."),
        (["Ada", "Chloe", "Elena", "Boris"], "Chloe", "Of equals, take the earliest."),
        ([None, "Ada"], "Ada", "None is no answer."),
        ([None, None], None, "With no answer at all, give None."),
    ]:
        found = best_of(answers, lambda answer: len(str(answer)))
        why = f"By their length, best_of({answers}) gave {found!r}, not {wanted!r}. {advice}"
        assert found == wanted, why
    for answers, wanted, advice in [
        (["Ada", "Dev", "Dev", "Boris"], "Dev", "Count how often each occurs."),
        (["Boris", "Dev", "Ada", None], "Boris", "Of equals, take the earliest."),
        ([None, None, "Ada", None], "Ada", "None is no answer."),
    ]:
        why = f"vote({answers}) gave {vote(answers)!r}, not {wanted!r}. {advice}"
        assert vote(answers) == wanted, why


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [markdown]
# ## The puzzles
#
# The paper's verifier compares each answer with the key, which nobody has outside a benchmark.
# Yours will use only the puzzle. `read` turns its text into three things: the lists of values, with
# the names first; the clues, as tuples `(relation, a, b)`; and what is asked about. In a clue or a
# question, a number is a house, and a word is a value.

# %%
HOUSES = {"first": 1, "second": 2, "third": 3}
RELATIONS = ["not in", "directly left", "left", "right", "next to", "between"]


def read(text):
    lists = [re.findall(r"`(\w+)`", line) for line in text.splitlines() if line.startswith(" - ")]
    known = HOUSES | {value: value for values in lists for value in values}

    def terms(sentence):
        return [known[word] for word in re.findall(r"\w+", sentence) if word in known]

    clues = [
        (next((relation for relation in RELATIONS if f" {relation} " in clue), "is"), *terms(clue))
        for clue in re.findall(r"^\d+\. (.*)", text, re.MULTILINE)
    ]
    return lists, clues, terms(text.splitlines()[-1])[0]


replies = recording.replies.query("task == 'puzzles' and strategy == 'M0'").sort_values("sample")
example = replies.question.iloc[0]
print(example, "", *read(example), sep="\n")

# %% [raw]
# # BEGIN QUESTION
# name: clues

# %% [markdown]
# ## 4. Does a clue hold?
#
# *About 15 minutes.* An *arrangement* is a dictionary from each value to its house. Houses are
# numbered from the left, from 1.
#
# | relation | says |
# |---|---|
# | `"is"`, `"not in"` | `a` and `b` are the same house; they are not |
# | `"left"`, `"right"` | `a` is somewhere to the left of `b`; somewhere to its right |
# | `"directly left"` | `a` is the house just before `b` |
# | `"next to"` | they are neighbours, in either order |
# | `"between"` | one house lies between them, in either order |
#
# <details><summary>Hint</summary>
#
# `house.get(a, a)` is the house of a value, and leaves a number as it is. Each relation is then a
# fact about the difference of two numbers.
#
# </details>

# %% [raw]
# # BEGIN SOLUTION


# %%
def holds(clue, house):
    """Whether a clue (relation, a, b) is true of the arrangement `house`."""
    # BEGIN SOLUTION
    relation, a, b = clue
    gap = house.get(b, b) - house.get(a, a)
    return {
        "is": gap == 0,
        "not in": gap != 0,
        "left": gap > 0,
        "right": gap < 0,
        "directly left": gap == 1,
        "next to": abs(gap) == 1,
        "between": abs(gap) == 2,
    }[relation]
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def check_holds(holds):
    for relation, true_of in {
        "is": [3],
        "not in": [1, 2, 4, 5],
        "left": [1, 2],
        "right": [4, 5],
        "directly left": [2],
        "next to": [2, 4],
        "between": [1, 5],
    }.items():
        for b in ["judge", 3]:
            clue = (relation, "Ada", b)
            found = [at for at in range(1, 6) if holds(clue, {"Ada": at, "judge": 3})]
            why = f"In a row of five houses with the judge in house 3, {clue} holds if Ada is in "
            why += f"one of {true_of}. You accept {found}."
            assert found == true_of, why


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: solver

# %% [markdown]
# ## 5. A small solver
#
# *About 25 minutes.* The values of each list fill the houses, one in each. Try every arrangement,
# and keep those in which all the clues hold. Return each name that one of them gives as the answer:
# the person who lives in the house that is asked about, or who shares a house with that value.
#
# An answer is *verified* if it is the only such name.
#
# <details><summary>Hint</summary>
#
# `product(*map(permutations, lists))` gives every way to put the lists in order. Three lists of
# three have only 216.
#
# </details>

# %% [raw]
# # BEGIN SOLUTION


# %%
def possible(lists, clues, asked):
    """The set of names that the clues leave possible. The names are lists[0]."""
    # BEGIN SOLUTION
    found = set()
    for orders in product(*map(permutations, lists)):
        house = {value: at for order in orders for at, value in enumerate(order, 1)}
        if all(holds(clue, house) for clue in clues):
            found |= {name for name in lists[0] if holds(("is", name, asked), house)}
    return found
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def check_possible(possible, read, replies):
    lists = [["Ada", "Boris", "Dev"], ["chef", "judge", "pilot"]]
    settled = [("is", "Dev", 1), ("is", "judge", 2), ("not in", "Boris", 2)]
    for clues, asked, wanted, advice in [
        ([("is", "Dev", 1)], 1, {"Dev"}, "Return a set of names."),
        ([("is", "Dev", 3)], 3, {"Dev"}, "Houses are numbered from 1."),
        ([("is", "Dev", 1)], 2, {"Ada", "Boris"}, "Go on after the first arrangement that fits."),
        (settled, "judge", {"Ada"}, "All the clues must hold, in one arrangement."),
        ([("is", "Dev", 1), ("is", "Ada", 1)], 1, set(), "No arrangement fits these clues."),
    ]:
        found = possible(lists, clues, asked)
        why = f"With the lists {lists},\nthe clues {clues} and a question about {asked!r},\n"
        why += f"it gave {found}, not {wanted}. {advice}"
        assert found == wanted, why
    for puzzle in replies.drop_duplicates("problem").itertuples():
        found = possible(*read(puzzle.question))
        why = f"{puzzle.question}\n\nIt gave {found}, and the key is {puzzle.expected}."
        assert found == {puzzle.expected}, why


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [markdown]
# The model answered each of 60 puzzles five times: once by always taking its likeliest token, and
# four times at random. As in the paper, we compare the best of those four with the single reply.
# `named` reads an answer: a reply that was cut off, or that gives no one name, has none.


# %%
def named(reply, names):
    found = [name for name in names if name in str(reply.answer)]
    return found[0] if len(found) == 1 and reply.status != "cut_off" else None


puzzles, keys, said = [], [], []
for _, own in replies.groupby("problem"):
    puzzles.append(read(own.question.iloc[0]))
    keys.append(own.expected.iloc[0])
    said.append([named(reply, puzzles[-1][0][0]) for reply in own.itertuples()])
solutions = [possible(*puzzle) for puzzle in puzzles]


def marks(answers):
    """Whether each way to pick is right, puzzle by puzzle. Only the marking sees the keys."""
    right = {"single": [], "vote": [], "solver": []}
    for (single, *four), names, key in zip(answers, solutions, keys, strict=True):
        verified = best_of(four, lambda answer, names=names: names == {answer})
        for way, pick in zip(right, [single, vote(four), verified], strict=True):
            right[way].append(pick == key)
    return right


model = marks(said)
pd.DataFrame({way: contrast(model[way], model["single"]) for way in ["vote", "solver"]}).T

# %% [raw]
# # BEGIN QUESTION
# name: guesser

# %% [markdown]
# ## 6. A guesser
#
# *About 20 minutes.* That is the paper's result: a verifier gains much more than a vote. Before you
# credit the model, give the same code to something that cannot reason at all.
#
# Write a guesser that answers each puzzle five times. Each answer is one of that puzzle's names, at
# random, whatever it said before. Then work out what it should score: the chance that at least one
# of $N$ such guesses among $k$ names is right.
#
# <details><summary>Hint</summary>
#
# A puzzle is `(lists, clues, asked)`, and the guesser looks only at `lists[0]`. For the chance,
# start from that of all $N$ guesses being wrong.
#
# </details>

# %% [raw]
# # BEGIN SOLUTION


# %%
def guesses(puzzles, rng):
    """For each puzzle, a list of five names. `rng` is a random.Random."""
    # BEGIN SOLUTION
    return [[rng.choice(lists[0]) for _ in range(5)] for lists, _, _ in puzzles]
    # END SOLUTION


def chance(k, N):
    """The chance that at least one of N guesses among k names is right."""
    # BEGIN SOLUTION
    return 1 - (1 - 1 / k) ** N
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def check_guesses(guesses, chance):
    import random

    names = ["Ada", "Boris", "Dev"]
    puzzles = [([names, ["chef", "judge", "pilot"]], [("is", "Dev", 1)], 1)] * 2000
    found = guesses(puzzles, random.Random(0))
    why = "It should give a list with five guesses for each puzzle."
    assert found is not None and [*map(len, found)] == [5] * 2000, why
    assert found == guesses(puzzles, random.Random(0)), "Draw only from rng, so that it repeats."
    drawn = sorted({guess for five in found for guess in five})
    assert drawn == names, f"It guesses among {drawn}, not among the names {names}."
    for N, wanted in [(1, 1 / 3), (2, 5 / 9), (4, 65 / 81)]:
        share = sum("Dev" in five[:N] for five in found) / len(found)
        why = f"Its first {N} guesses hold the answer in {share:.0%} of puzzles, not {wanted:.0%}. "
        assert abs(share - wanted) < 0.05, why + "Draw each guess afresh, from all the names."
    for k, N, wanted in [(3, 1, 1 / 3), (2, 2, 3 / 4), (3, 4, 65 / 81)]:
        found = chance(k, N)
        why = f"chance({k}, {N}) gave {found}, not {wanted:.3f}. Two guesses may be the same."
        assert found is not None and abs(found - wanted) < 1e-9, why


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [markdown]
# One guesser may be lucky, so here are 200, each put through the same marking and the same test as
# the model. The last column is the share whose gain from the solver has $p < 0.05$.

# %%
rng = random.Random(0)
entrants = {"the model": [model], "guessers": [marks(guesses(puzzles, rng)) for _ in range(200)]}
table = {}
for name, runs in entrants.items():
    table[name] = pd.concat(map(pd.DataFrame, runs)).mean()
    tests = [paired(run["solver"], run["single"]) for run in runs]
    table[name]["significant"] = sum(g > lost and p < 0.05 for g, lost, p in tests) / len(runs)
table = pd.DataFrame(table).T
print(f"By your formula, a guesser with the solver should score {chance(3, 4):.2f}.")
table.round(2)

# %% [raw]
# # BEGIN QUESTION
# name: essay
# manual: true

# %% [markdown]
# ## 7. A question with no single answer
#
# What does the gain from Best-of-4 on these puzzles say about the model, about the verifier, and
# about the puzzles? Design an experiment in which a gain would be to the model's credit. And when
# is Best-of-N of any use, given that your verifier could have answered by itself?

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# Points that a good answer may make:
#
# - The gain is real, and the test is right to find it. But a guesser gains as much, so it is no
#   evidence of reasoning. The test's null hypothesis was not the one of interest.
# - A guess is always a valid answer, while many replies are cut off or name a job. An answer might
#   count those apart, but should not drop them in silence.
# - Make guessing poor, by asking for the whole arrangement or using more houses, and compare with
#   the guesser directly. Notebook 42 asks for whole arrangements.
# - A verifier helps where checking is easier than finding: code with tests, or a proof. These
#   puzzles are not the paper's, so they do not show that its own gains were luck.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION

# %% [markdown]
# To hand in, restart the kernel, run all cells, and save this file.
