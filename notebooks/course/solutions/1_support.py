# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [raw]
# # ASSIGNMENT CONFIG
# name: 1_support
# config_file: otter.yml

# %% [markdown]
# # Worksheet 1: how many slots does it take?
#
# Two hidden numbers are shuffled by arithmetic, and now and then a clue rules some values out. A
# memory with a few *slots* tries to keep track. You will write that memory, break it, and then
# compute a table of paper 1 with your own code. It takes about two hours, in plain Python.
#
# Replace each `...` with your code, and run the check below it. Go one cell at a time, since later
# cells use what you wrote. Keep this file's name, by which the checks are found.

# %%
import random

import otter  # comes with the extra "course"
import pandas as pd

from memfront import report

grader = otter.Notebook("1_support.ipynb")

# %% [markdown]
# ## The task
#
# Registers $A$ and $B$ hold numbers modulo $p$. At the start we know only that $B = A + d$, so $p$
# pairs `(a, b)` are possible. A *program* is a list of steps, and each step is a tuple.
#
# | step | meaning |
# |---|---|
# | `("shift", "A", 3)` | $A$ becomes $A + 3$. The constant may be negative. |
# | `("mix", "B", -1)` | $B$ becomes $B - A$. With a sign of 1 it becomes $B + A$. |
# | `("observe", "B", 4, 2)` | We learn that $B$ leaves 2 when it is divided by 4. |
#
# Any step may name either register.

# %% [raw]
# # BEGIN QUESTION
# name: arithmetic

# %% [markdown]
# ## 1. Arithmetic
#
# *About 10 minutes.* Apply a `shift` or a `mix` to one pair. Both numbers stay from 0 to $p - 1$.
#
# <details><summary>Hint</summary>
#
# Only the register that the step names changes. In Python, `-1 % 11` is 10.
#
# </details>

# %% [raw]
# # BEGIN SOLUTION


# %%
def move(pair, step, p):
    """The pair (a, b) after one step of arithmetic."""
    # BEGIN SOLUTION
    (a, b), (kind, register, number) = pair, step
    if register == "A":
        return (a + (number if kind == "shift" else number * b)) % p, b
    return a, (b + (number if kind == "shift" else number * a)) % p
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def check_move(move):
    for pair, step, p, wanted, advice in [
        ((2, 5), ("shift", "A", 3), 11, (5, 5), "Return a tuple, with only A changed."),
        ((2, 5), ("shift", "B", 3), 11, (2, 8), "This step names B."),
        ((9, 5), ("shift", "A", 3), 11, (1, 5), "Reduce modulo p."),
        ((2, 1), ("shift", "B", -3), 7, (2, 5), "Reduce modulo p, which is 7 here."),
        ((8, 5), ("mix", "A", 1), 11, (2, 5), "A gains B, modulo p."),
        ((2, 5), ("mix", "B", 1), 11, (2, 7), "B gains A."),
        ((2, 5), ("mix", "A", -1), 11, (8, 5), "With a sign of -1, A loses B."),
        ((6, 5), ("mix", "B", -1), 7, (6, 6), "With a sign of -1, B loses A."),
    ]:
        found = move(pair, step, p)
        why = f"move({pair}, {step}, {p}) gave {found}, not {wanted}. {advice}"
        assert found == wanted, why


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: observations

# %% [markdown]
# ## 2. Observations
#
# *About 15 minutes.* Follow a list of pairs through a whole program. Arithmetic moves every pair.
# An observation moves none, and deletes those that disagree with it. Keep the pairs in their order.
#
# <details><summary>Hint</summary>
#
# Make a new list at each step: removing from a list while you loop over it skips items.
# `"AB".index(register)` is the register's place in a pair.
#
# </details>

# %% [raw]
# # BEGIN SOLUTION


# %%
def follow(pairs, program, p):
    """The list of pairs that is left after every step of the program."""
    # BEGIN SOLUTION
    for step in program:
        if step[0] == "observe":
            _, register, base, remainder = step
            pairs = [pair for pair in pairs if pair["AB".index(register)] % base == remainder]
        else:
            pairs = [move(pair, step, p) for pair in pairs]
    return pairs
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def check_follow(follow):
    start = [(0, 2), (2, 4), (5, 7), (8, 10)]
    for program, wanted, advice in [
        ([], start, "With no steps, nothing changes."),
        ([("shift", "A", 3)], [(3, 2), (5, 4), (8, 7), (0, 10)], "Arithmetic moves every pair."),
        ([("observe", "A", 4, 0)], [(0, 2), (8, 10)], "Keep the pairs that agree, and only those."),
        ([("observe", "B", 3, 2)], [(0, 2)], "This observation is of B."),
        ([("observe", "A", 4, 3)], [], "No pair agrees, so none is left."),
        ([("shift", "A", 3), ("observe", "A", 4, 0)], [(8, 7), (0, 10)], "Go step by step."),
    ]:
        given = list(start)
        found = follow(given, program, 11)
        why = f"From {start}, the program {program} gave {found}, not {wanted}. {advice}"
        assert found == wanted, why
        assert given == start, "It changed the list that it was given. Make a new one."


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: slots

# %% [markdown]
# ## 3. Slots
#
# *About 10 minutes.* A slot holds one pair. With $S < p$ slots the memory cannot hold every start,
# so it spaces them evenly. Slot $i$, counted from 0, begins at
#
# $$A_i = \lfloor ip/S \rfloor, \qquad B_i = A_i + d \pmod p.$$
#
# With $S \ge p$ it holds each of the $p$ pairs once.
#
# <details><summary>Hint</summary>
#
# Multiply before you divide: `i * (p // S)` is another number. Slots beyond $p$ stay unused.
#
# </details>

# %% [raw]
# # BEGIN SOLUTION


# %%
def first_slots(p, d, S):
    """The list of pairs that a memory of S slots starts with."""
    # BEGIN SOLUTION
    used = min(S, p)
    return [(a, (a + d) % p) for a in (i * p // used for i in range(used))]
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def check_first_slots(first_slots):
    for arguments, wanted, advice in [
        ((3, 0, 3), [(0, 0), (1, 1), (2, 2)], "With S = p, every pair has a slot."),
        ((11, 2, 4), [(0, 2), (2, 4), (5, 7), (8, 10)], "Multiply, divide, then round down."),
        ((7, 5, 2), [(0, 5), (3, 1)], "B is taken modulo p."),
        ((3, 1, 5), [(0, 1), (1, 2), (2, 0)], "With slots to spare, hold each pair once."),
    ]:
        found = first_slots(*arguments)
        why = f"first_slots{arguments} gave {found}, not {wanted}. {advice}"
        assert found == wanted, why


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [markdown]
# That is the paper's whole method. The pairs that are really possible, called the *support*, are
# what $p$ slots hold. Watch four slots beside it.

# %%
example = [("shift", "A", 3), ("observe", "B", 3, 2), ("mix", "B", -1), ("observe", "A", 4, 1)]
pd.set_option("display.max_colwidth", None)
pd.DataFrame(
    {"after": example[done - 1]}
    | {"support": follow(first_slots(11, 2, 11), example[:done], 11)}
    | {"four slots": follow(first_slots(11, 2, 4), example[:done], 11)}
    for done in (1, 2, 3, 4)
)

# %% [raw]
# # BEGIN QUESTION
# name: trap

# %% [markdown]
# ## 4. One slot short
#
# *About 20 minutes.* Take $p = 11$ and $d = 2$. Ten slots miss only one start. Write a program that
# deletes all ten, while some pair is still possible. Observe only remainders by 4.
#
# <details><summary>Hint</summary>
#
# Find the start that has no slot, and follow it by hand. Make only observations that are true of
# it. One observation leaves up to three pairs; shift them, and observe again.
#
# </details>

# %% [raw]
# # BEGIN SOLUTION


# %%
def trap():
    """A program: a list of steps."""
    # BEGIN SOLUTION
    return [
        ("observe", "A", 4, 2),  # A is 2, 6 or 10, and 10 has no slot
        ("shift", "A", 1),  # 3, 7 or 0
        ("observe", "A", 4, 0),
    ]
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def check_trap(trap, follow, first_slots):
    program = trap()
    assert isinstance(program, list), f"It gave {program}, not a list of steps."
    bases = {step[2] for step in program if step[0] == "observe"}
    assert bases == {4}, f"Observe remainders by 4 and no others. Yours are by {sorted(bases)}."
    possible, held = (follow(first_slots(11, 2, S), program, 11) for S in (11, 10))
    assert possible, "No pair at all agrees with your observations, so they cannot be true."
    assert not held, f"The ten slots still hold {held}."


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: score

# %% [markdown]
# ## 5. The paper's score
#
# *About 20 minutes.* After a program, the memory is asked one of four questions. It picks one of
# its slots at random, and answers from that. The *query mass* is the chance that its answer is also
# the answer of some pair in the support. A memory with no slot left guesses among all $p$ answers.
#
# <details><summary>Hint</summary>
#
# Collect the support's answers in a set. Two pairs may give the same answer, which matters when
# the memory has to guess.
#
# </details>

# %% [raw]
# # BEGIN SOLUTION

# %%
QUESTIONS = [lambda a, b: a, lambda a, b: b, lambda a, b: a + b, lambda a, b: a - b]


def query_mass(slots, support, question, p):
    """A number from 0 to 1. The answer of a pair is question(a, b), modulo p."""
    # BEGIN SOLUTION
    possible = {question(*pair) % p for pair in support}
    answers = [question(*pair) % p for pair in slots] or range(p)
    return sum(answer in possible for answer in answers) / len(answers)
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def check_query_mass(query_mass):
    support = [(1, 2), (2, 1), (4, 6), (5, 0)]
    for slots, wanted, advice in [
        (support, 1, "Every slot gives a possible answer."),
        ([(5, 0)], 1, "One slot that is right is enough: count slots, not the support."),
        ([(0, 3), (0, 0)], 1 / 2, "The answer of (0, 3) is possible, though the pair is not."),
        ([], 2 / 7, "It guesses among 7 answers, and only 3 and 5 are possible, modulo 7."),
        ([(6, 6)], 1, "Take a slot's answer modulo p too."),
    ]:
        found = query_mass(slots, support, lambda a, b: a + b, 7)
        why = f"For A + B modulo 7, with the slots {slots} and the support {support},\n"
        why += f"it gave {found}, not {wanted:.3g}. {advice}"
        assert found is not None and abs(found - wanted) < 1e-9, why


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: programs

# %% [markdown]
# ## 6. Random programs
#
# *About 30 minutes.* The paper scores random programs. Draw each step like this, with a register
# picked at random.
#
# - With probability 0.3 it is an observation of a remainder by 4. List the *different* remainders
#   that the register has in the support at this point, and pick one, each as likely as another.
# - Otherwise it is a shift or a mix, equally likely. A shift's constant is from 1 to $p - 1$, and a
#   mix's sign is 1 or −1.
#
# <details><summary>Hint</summary>
#
# Start from `first_slots(p, d, p)`, and `follow` each step as you draw it. Use `rng.random`,
# `rng.choice` and `rng.randint`, so that a seed repeats the programs.
#
# </details>

# %% [raw]
# # BEGIN SOLUTION


# %%
def random_program(rng, p, d, length):
    """A list of `length` steps. `rng` is a random.Random."""
    # BEGIN SOLUTION
    support, program = first_slots(p, d, p), []
    for _ in range(length):
        register = rng.choice("AB")
        if rng.random() < 0.3:
            remainders = sorted({pair["AB".index(register)] % 4 for pair in support})
            step = ("observe", register, 4, rng.choice(remainders))
        elif rng.random() < 0.5:
            step = ("shift", register, rng.randint(1, p - 1))
        else:
            step = ("mix", register, rng.choice([1, -1]))
        program.append(step)
        support = follow(support, [step], p)
    return program
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def check_random_program(random_program, follow, first_slots):
    import random

    one, again = (random_program(random.Random(1), 11, 2, 9) for _ in range(2))
    assert isinstance(one, list) and len(one) == 9, f"It gave {one}, not a list of 9 steps."
    assert one == again, "The same seed gave two programs. Draw only from rng."
    rng = random.Random(0)
    programs = [random_program(rng, 11, 2, 6) for _ in range(2000)]
    for program in programs:
        why = f"No pair survives {program}. Draw each remainder from the support as it then is."
        assert follow(first_slots(11, 2, 11), program, 11), why
    steps = [step for program in programs for step in program]
    for word, wanted in [("observe", 0.3), ("shift", 0.35), ("mix", 0.35), ("A", 0.5)]:
        share = sum(word in step for step in steps) / len(steps)
        assert abs(share - wanted) < 0.025, f"{share:.0%} of steps say {word!r}, not {wanted:.0%}."
    for kind, wanted in [("observe", [4]), ("shift", [*range(1, 11)]), ("mix", [-1, 1])]:
        drawn = sorted({step[2] for step in steps if step[0] == kind})
        assert drawn == wanted, f"The numbers in your {kind} steps are {drawn}, not {wanted}."
    # Modulo 5, two values in five leave 0, but 0 is one of four different remainders.
    first = [random_program(rng, 5, 2, 1)[0] for _ in range(10_000)]
    zeros = [step[3] == 0 for step in first if step[0] == "observe"]
    why = "Remainders that many pairs share come up too often. Pick among the different ones."
    assert sum(zeros) / len(zeros) < 0.32, why


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: cell

# %% [markdown]
# ## 7. A cell of the paper's table
#
# *About 15 minutes.* Draw `count` programs, each with a random $d$ from 0 to $p - 1$. Follow each
# with $S$ slots, and average the query mass over the programs and the four questions. The check
# compares your result with the paper's. Both are samples, so it allows for their error.
#
# <details><summary>Hint</summary>
#
# Follow each program twice: with $S$ slots for the memory, and with $p$ for the support. A program
# that empties the memory counts like any other.
#
# </details>

# %% [raw]
# # BEGIN SOLUTION


# %%
def cell(rng, p, S, length, count):
    """The mean query mass of S slots, on programs of this length."""
    # BEGIN SOLUTION
    masses = []
    for _ in range(count):
        d = rng.randrange(p)
        program = random_program(rng, p, d, length)
        slots = follow(first_slots(p, d, S), program, p)
        support = follow(first_slots(p, d, p), program, p)
        masses += [query_mass(slots, support, question, p) for question in QUESTIONS]
    return sum(masses) / len(masses)
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def check_cell(cell):
    import random

    from memfront import report

    found = cell(random.Random(0), 11, 11, 12, 200)
    why = f"With p slots nothing is lost, so the mean is 1. It gave {found}."
    assert found is not None and abs(found - 1) < 1e-9, why
    paper = report.published("support_cells").query("phase == 'pilot' and metric == 'query_mass'")
    paper = paper.set_index(["slot_capacity", "length"]).published
    # A mass has a standard deviation of at most 0.5, and the paper drew 2,048 programs a cell.
    allowed = 4 * 0.5 * (1 / 2048 + 1 / 4000) ** 0.5
    for S, length in [(4, 3), (4, 12), (8, 12)]:
        found, wanted = cell(random.Random(0), 11, S, length, 4000), paper[S, length]
        why = f"With {S} slots and {length} steps you get {found:.1%}, and the paper {wanted:.1%}. "
        why += "Does every program count, and is each scored against the whole support?"
        assert abs(found - wanted) < allowed, why


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [markdown]
# Here is the paper's whole table for $p = 11$, beside yours. Its claim is in the last row: with $p$
# slots, nothing is ever lost.

# %%
table = report.published("support_cells").query("phase == 'pilot' and metric == 'query_mass'")
table = table.rename(columns={"slot_capacity": "slots", "published": "the paper"})
rng = random.Random(0)
table["yours"] = [cell(rng, 11, row.slots, row.length, 2000) for row in table.itertuples()]
table.pivot(index="slots", columns="length", values=["yours", "the paper"]).round(3)

# %% [raw]
# # BEGIN QUESTION
# name: essay
# manual: true

# %% [markdown]
# ## 8. A question with no single answer
#
# Your trap shows that this memory needs all $p$ slots. Does *every* memory? Design one that holds
# fewer numbers and still never loses a possible pair, or argue that there is none. And would query
# mass show that yours is better? Think of what it gives to a memory with one slot left.

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# Points that a good answer may make:
#
# - Until the first observation the support is a line, which four numbers describe. If the slots
#   are filled only then, $\lceil p/4 \rceil$ are enough, provided that the observation cuts it.
# - A memory may also keep the program, and pay in time. An answer should say what it counts.
# - Query mass is a precision: one surviving slot scores 100%, however much it forgot. Recall, or a
#   distance between the two beliefs, would tell them apart. Notebook 13 measures both.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION

# %% [markdown]
# To hand in, restart the kernel, run all cells, and save this file.
