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
# cells use what you wrote. A check tries a few examples, and then cases that it draws at random.
# Write each answer yourself: one that calls the `memfront` library earns no point.

# %%
grader = ...  # assign.py puts the code that finds the checks in this cell

# %%
import math
import random
import re
from itertools import permutations, product

import pandas as pd
from IPython.display import display

from memfront import guard

recording = guard.Recording.of()
print("The replies are those of", recording.model)

# %%
# IGNORE
# Students do not get this cell. Each check gets a copy of what it uses from here.
import copy
import numbers
from itertools import combinations

DRAWN = "This case was drawn at random."
# For each relation, the numbers of houses by which b may lie to the right of a.
GAPS = {
    "is": [0],
    "not in": [*range(-9, 0), *range(1, 10)],
    "left": range(1, 10),
    "right": range(-9, 0),
    "directly left": [1],
    "next to": [-1, 1],
    "between": [-2, 2],
}


def any_words(rng, count):
    """Different words, of two or three syllables."""
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    tails = ["".join(rng.choices(syllables, k=rng.randint(1, 2))) for _ in range(count)]
    return [head + tail for head, tail in zip(rng.sample(syllables, count), tails, strict=True)]


def true_of(clue, house):
    """The reference for `holds`."""
    a, b = (house[term] if isinstance(term, str) else term for term in clue[1:])
    return b - a in GAPS[clue[0]]


def any_clue(rng, values, houses):
    a, b = rng.sample(values, 2)
    number = rng.randint(1, houses)
    return rng.choice([*GAPS]), *rng.choice([(a, b), (a, b), (a, number), (number, b)])


def near(share, wanted, draws):
    """By Hoeffding's inequality, a fair sample is further off less than once in 10^9 times."""
    return abs(share - wanted) < (10.8 / draws) ** 0.5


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
def check_prompt(prompt):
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
    rng = random.Random()
    for count, fallback, wording in [*product(range(8), [False, True], [False, True])] * 3:
        question = " ".join(any_words(rng, rng.randint(1, 5))).capitalize() + "?"
        facts = [" ".join(any_words(rng, rng.randint(1, 3))) for _ in range(count)]
        full = f"{block(facts)}\n\n{question}\n\n{[ONLY, AID][wording]}"
        wanted = question if (fallback, count) in [(True, 0), (True, 1)] else full
        found = prompt(question, list(facts), fallback, wording)
        why = f"prompt({question!r}, {facts}, {fallback}, {wording})\n"
        assert found == wanted, why + f"gave {found!r},\nnot  {wanted!r}.\n{DRAWN}"


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [markdown]
# On a question with no facts, `M3G` *is* `M0`. So the paper's finding that the fallback restores
# all that was lost needs no experiment. Whether anything was lost does need one.

# %%
if grader.passed("corners"):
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
    cases = [
        (5, 0, 0, "The sum includes its upper end, and is doubled for the other way."),
        (5, 0, 20, "Problems on which they agree are no evidence."),
        (1, 9, 4, "Sum up to the smaller of the two counts."),
        (3, 3, 0, "A probability is at most 1."),
        (0, 0, 6, "With no difference there is no evidence."),
    ]
    rng = random.Random()
    cases += [(*rng.choices(range(3 + number // 2), k=3), DRAWN) for number in range(120)]
    for gained, lost, same, advice in cases:
        pairs = [(True, False)] * gained + [(False, True)] * lost
        pairs += rng.choices([(True, True), (False, False)], k=same)
        rng.shuffle(pairs)
        tosses = gained + lost
        uneven = [i for i in range(tosses + 1) if abs(2 * i - tosses) >= abs(gained - lost)]
        wanted = sum(math.comb(tosses, i) for i in uneven) / 2**tosses
        found = paired([new for new, _ in pairs], [old for _, old in pairs])
        why = f"With {gained} gained, {lost} lost and {same} the same, it gave {found}, "
        why += f"not ({gained}, {lost}, {wanted:.6g}). "
        assert found is not None and len(found) == 3 and tuple(found[:2]) == (gained, lost), why
        assert math.isclose(found[2], wanted, rel_tol=1e-4, abs_tol=1e-6), why + advice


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
if grader.passed("paired"):
    trivia = {
        "their prompts, from M0 to M3": contrast(list(theirs.M3), list(theirs.M0)),
        "their prompts, from M3 to M3W": contrast(list(theirs.M3W), list(theirs.M3)),
        "our prompts, from M0 to M3": contrast(list(ours.M3), list(ours.M0)),
    }
    display(pd.DataFrame(trivia).T)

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
    found = best_of(["Boris", "Ada"], {"Boris": 0, "Ada": 1}.get)
    why = f"Boris has the merit 0 and Ada 1, and it gave {found!r}. "
    assert found == "Ada", why + "Call the function merit that you are given."
    for answers, wanted, advice in [
        (["Ada", "Dev", "Dev", "Boris"], "Dev", "Count how often each occurs."),
        (["Boris", "Dev", "Ada", None], "Boris", "Of equals, take the earliest."),
        ([None, None, "Ada", None], "Ada", "None is no answer."),
    ]:
        why = f"vote({answers}) gave {vote(answers)!r}, not {wanted!r}. {advice}"
        assert vote(answers) == wanted, why
    rng = random.Random()
    for count in sorted(rng.choices(range(1, 10), k=300)):
        names = [word.title() for word in any_words(rng, 4)]
        answers = rng.choices([*names, None], k=count)
        merits = {name: rng.randint(-4, 3) / 2 for name in names}
        ranked = [answer for answer in answers if answer is not None] or [None]
        merit = (merits | {None: 9}).get
        found, wanted = best_of(list(answers), merit), sorted(ranked, key=merit, reverse=True)[0]
        why = f"With the merits {merits},\nbest_of({answers}) gave {found!r}, not {wanted!r}. "
        assert found == wanted, why + DRAWN
        found, wanted = vote(list(answers)), sorted(ranked, key=answers.count, reverse=True)[0]
        assert found == wanted, f"vote({answers}) gave {found!r}, not {wanted!r}. {DRAWN}"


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
# numbered from the left, from 1. Each of `a` and `b` is either a value or the number of a house.
#
# | relation | says |
# |---|---|
# | `"is"`, `"not in"` | `a` and `b` are the same house; they are not |
# | `"left"`, `"right"` | `a` is somewhere to the left of `b`; somewhere to its right |
# | `"directly left"` | `a` is the house just before `b` |
# | `"next to"` | they are neighbours, in either order |
# | `"between"` | exactly one house lies between them, in either order |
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
    for relation, wanted in {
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
            why += f"one of {wanted}. You accept {found}."
            assert found == wanted, why
    rng = random.Random()
    for houses in sorted(rng.choices(range(2, 9), k=1000)):
        house = {value: rng.randint(1, houses) for value in any_words(rng, 3)}
        clue = any_clue(rng, [*house], houses)
        found, wanted = holds(clue, dict(house)), true_of(clue, house)
        assert bool(found) == wanted, f"holds({clue}, {house}) gave {found}, not {wanted}. {DRAWN}"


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
# Return these names as a set. If no arrangement fits the clues, return the empty set. A puzzle may
# have any number of lists, and has as many houses as a list has values.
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
def check_possible(possible):
    lists = [["Ada", "Boris", "Dev"], ["chef", "judge", "pilot"]]
    settled = [("is", "Dev", 1), ("is", "judge", 2), ("not in", "Boris", 2)]
    for clues, asked, wanted, advice in [
        ([("is", "Dev", 1)], 1, {"Dev"}, "Return a set of names."),
        ([("is", "Dev", 3)], 3, {"Dev"}, "Houses are numbered from 1."),
        ([("is", "Dev", 1)], 2, {"Ada", "Boris"}, "Go on after the first arrangement that fits."),
        (settled, "judge", {"Ada"}, "All the clues must hold, in one arrangement."),
        (
            [("is", "Dev", 1), ("is", "Ada", 1)],
            1,
            set(),
            "No arrangement fits, so the set is empty.",
        ),
    ]:
        found = possible(lists, clues, asked)
        why = f"With the lists {lists},\nthe clues {clues} and a question about {asked!r},\n"
        why += f"it gave {found}, not {wanted}. {advice}"
        assert found == wanted, why
    rng = random.Random()
    for houses, kinds in [(2, 2)] * 10 + [(3, 2)] * 60 + [(4, 1), (3, 3), (3, 3), (4, 2)] * 10:
        values = any_words(rng, houses * kinds)
        lists = [values[start::kinds] for start in range(kinds)]
        fitting = [{}]
        for each in lists:
            orders = permutations(range(1, houses + 1))
            rows = [dict(zip(each, order, strict=True)) for order in orders]
            fitting = [house | row for house in fitting for row in rows]
        clues, truth = [], rng.choice(fitting)
        for _ in range(rng.randint(0, 4 * len(values))):
            clue = any_clue(rng, values, houses)
            if true_of(clue, truth) or rng.random() < 0.02:
                clues.append(clue)
                fitting = [house for house in fitting if true_of(clue, house)]
        asked = rng.choice([*range(1, houses + 1), *(v for each in lists[1:] for v in each)])
        wanted = {n for house in fitting for n in lists[0] if true_of(("is", n, asked), house)}
        found = possible(copy.deepcopy(lists), list(clues), asked)
        why = f"possible({lists}, {clues}, {asked!r})\ngave {found}, not {wanted}. {DRAWN}"
        assert found == wanted, why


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


def marks(answers):
    """Whether each way to pick is right, puzzle by puzzle. Only the marking sees the keys."""
    right = {"single": [], "vote": [], "solver": []}
    for (single, *four), names, key in zip(answers, solutions, keys, strict=True):
        verified = best_of(four, lambda answer, names=names: names == {answer})
        for way, pick in zip(right, [single, vote(four), verified], strict=True):
            right[way].append(pick == key)
    return right


if grader.passed("paired", "best_of_n", "clues", "solver"):
    solutions = [possible(*puzzle) for puzzle in puzzles]
    model = marks(said)
    contrasts = {way: contrast(model[way], model["single"]) for way in ["vote", "solver"]}
    display(pd.DataFrame(contrasts).T)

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
    rng = random.Random()
    for sizes in [rng.choices(range(2, 9), k=40), rng.choices([2, 3, 4], k=9000)]:
        drawn = [(any_words(rng, 2 * k), k) for k in sizes]
        puzzles = [([each[:k], each[k:]], [("is", each[0], 1)], 1) for each, k in drawn]
        seed = rng.getrandbits(64)
        found = guesses(list(puzzles), random.Random(seed))
        why = "It should give a list with five guesses for each puzzle."
        assert found is not None and [*map(len, found)] == [5] * len(puzzles), why
        why = "Draw only from rng, so that a seed repeats the guesses, and another seed does not."
        assert found == guesses(list(puzzles), random.Random(seed)), why
        assert found != guesses(list(puzzles), random.Random(seed + 1)), why
        for five, ((names, _), _, _) in zip(found, puzzles, strict=True):
            assert set(five) <= set(names), f"It guesses {five}, not among the names {names}."
    places = {2: [], 3: [], 4: []}  # by the number of names, where in its list each guess stands
    for five, ((names, _), _, _) in zip(found, puzzles, strict=True):
        places[len(names)].append([names.index(guess) for guess in five])
    for k, fives in places.items():
        for i, place in product(range(5), range(k)):
            share = sum(five[i] == place for five in fives) / len(fives)
            why = (
                f"With {k} names, guess {i + 1} is name {place + 1} in {share:.0%} of puzzles, not "
            )
            why += f"{1 / k:.0%}. Every name is as likely as another, whatever the clues say."
            assert near(share, 1 / k, len(fives)), why
        for i, j in combinations(range(5), 2):
            share = sum(five[i] == five[j] for five in fives) / len(fives)
            why = f"With {k} names, guesses {i + 1} and {j + 1} agree in {share:.0%} of puzzles, "
            why += f"not {1 / k:.0%}. Draw each guess afresh, from all the names."
            assert near(share, 1 / k, len(fives)), why
    drawn = [(rng.randint(1, 30), rng.randint(1, 20)) for _ in range(100)]
    for k, N in [(3, 1), (2, 2), (3, 4), *drawn]:
        found, wanted = chance(k, N), sum((k - 1) ** i / k ** (i + 1) for i in range(N))
        why = f"chance({k}, {N}) gave {found}, not {wanted:.3f}. Two guesses may be the same."
        assert isinstance(found, numbers.Real) and abs(found - wanted) < 1e-9, why


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [markdown]
# One guesser may be lucky, so here are 200, each put through the same marking and the same test as
# the model. The last column is the share whose gain from the solver has $p < 0.05$.

# %%
if grader.passed("paired", "best_of_n", "clues", "solver", "guesser"):
    rng = random.Random(0)
    guessers = [marks(guesses(puzzles, rng)) for _ in range(200)]
    table = {}
    for name, runs in {"the model": [model], "guessers": guessers}.items():
        table[name] = pd.concat(map(pd.DataFrame, runs)).mean()
        tests = [paired(run["solver"], run["single"]) for run in runs]
        table[name]["significant"] = sum(g > lost and p < 0.05 for g, lost, p in tests) / len(runs)
    table = pd.DataFrame(table).T
    print(f"By your formula, a guesser with the solver should score {chance(3, 4):.2f}.")
    display(table.round(2))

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
