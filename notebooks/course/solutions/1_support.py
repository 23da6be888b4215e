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
# cells use what you wrote. A check tries a few examples, and then cases that it draws at random.
# Write each answer yourself: one that calls the `memfront` library earns no point.

# %%
grader = ...  # assign.py puts the code that finds the checks in this cell

# %%
import random

import pandas as pd
from IPython.display import display

from memfront import report

pd.set_option("display.max_colwidth", None)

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

# %%
# IGNORE
# Students do not get this cell. Each check gets a copy of what it uses from here.
import inspect
import numbers

DRAWN = "This case was drawn at random."
PRIMES = [5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47]


def survivors(pairs, program, p):
    """The reference for `follow`, which takes one pair at a time through the whole program."""
    left = []
    for pair in pairs:
        value = dict(zip("AB", pair, strict=True))
        for kind, name, number, *seen in program:
            if kind != "observe":
                other = value["B" if name == "A" else "A"]
                value[name] = (value[name] + number * (other if kind == "mix" else 1)) % p
            elif [value[name] % number] != seen:
                break
        else:
            left.append((value["A"], value["B"]))
    return left


def starts(p, d, S):
    """The reference for `first_slots`."""
    return [(a, (a + d) % p) for a in sorted({multiple // S for multiple in range(0, S * p, p)})]


def mass(slots, support, question, p):
    """The reference for `query_mass`."""
    said = [question(a, b) for a, b in slots] if slots else range(p)
    hits = [x for x in said if any((x - question(a, b)) % p == 0 for a, b in support)]
    return len(hits) / len(said)


def any_arithmetic(rng, p):
    kind, number = rng.choice([("shift", rng.randint(-p, p)), ("mix", rng.choice([1, -1]))])
    return kind, rng.choice("AB"), number


def any_pairs(rng, p, count):
    return [divmod(number, p) for number in rng.sample(range(p * p), count)]


def near(share, wanted, draws):
    """By Hoeffding's inequality, a fair sample is further off less than once in 10^9 times."""
    return abs(share - wanted) < (10.8 / draws) ** 0.5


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
    cases = [
        ((2, 5), ("shift", "A", 3), 11, (5, 5), "Return a tuple, with only A changed."),
        ((2, 5), ("shift", "B", 3), 11, (2, 8), "This step names B."),
        ((9, 5), ("shift", "A", 3), 11, (1, 5), "Reduce modulo p."),
        ((2, 1), ("shift", "B", -3), 7, (2, 5), "Reduce modulo p, which is 7 here."),
        ((8, 5), ("mix", "A", 1), 11, (2, 5), "A gains B, modulo p."),
        ((2, 5), ("mix", "B", 1), 11, (2, 7), "B gains A."),
        ((2, 5), ("mix", "A", -1), 11, (8, 5), "With a sign of -1, A loses B."),
        ((6, 5), ("mix", "B", -1), 7, (6, 6), "With a sign of -1, B loses A."),
    ]
    rng = random.Random()
    for p in rng.choices(PRIMES, k=300):
        (pair,), step = any_pairs(rng, p, 1), any_arithmetic(rng, p)
        cases.append((pair, step, p, *survivors([pair], [step], p), DRAWN))
    for pair, step, p, wanted, advice in cases:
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
    cases = [
        (start, [], 11, "With no steps, nothing changes."),
        (start, [("shift", "A", 3)], 11, "Arithmetic moves every pair."),
        (start, [("mix", "B", -1)], 11, "A mix is arithmetic too."),
        (start, [("shift", "B", 5)], 13, "Use the p that you are given."),
        (start, [("observe", "A", 4, 0)], 11, "Keep the pairs that agree, and only those."),
        (start, [("observe", "B", 3, 2)], 11, "This observation is of B."),
        (start, [("observe", "A", 4, 3)], 11, "No pair agrees, so none is left."),
        (start, [("shift", "A", 3), ("observe", "A", 4, 0)], 11, "Go step by step."),
    ]
    rng = random.Random()
    for length in sorted(rng.choices(range(1, 25), k=200)):
        p, program = rng.choice(PRIMES), []
        pairs = any_pairs(rng, p, rng.randint(1, 4 + length // 2))
        for _ in range(length):
            left = survivors(pairs, program, p)
            if left and rng.random() < 0.2:
                place, base = rng.randrange(2), rng.randint(2, 7)
                program.append(("observe", "AB"[place], base, rng.choice(left)[place] % base))
            else:
                program.append(any_arithmetic(rng, p))
        cases.append((pairs, program, p, DRAWN))
    for pairs, program, p, advice in cases:
        given, wanted = (list(pairs), list(program)), survivors(pairs, program, p)
        found = follow(*given, p)
        why = f"follow({pairs}, {program}, {p})\ngave {found}, not {wanted}. {advice}"
        assert found == wanted, why
        assert given == (pairs, program), "It changed the list that it was given. Make a new one."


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
    cases = [
        ((3, 0, 3), [(0, 0), (1, 1), (2, 2)], "With S = p, every pair has a slot."),
        ((11, 2, 4), [(0, 2), (2, 4), (5, 7), (8, 10)], "Multiply, divide, then round down."),
        ((7, 5, 2), [(0, 5), (3, 1)], "B is taken modulo p."),
        ((3, 1, 5), [(0, 1), (1, 2), (2, 0)], "With slots to spare, hold each pair once."),
    ]
    rng = random.Random()
    for p in sorted(rng.choices(range(2, 100), k=300)):
        arguments = p, rng.randrange(p), rng.randint(1, p + 5)
        cases.append((arguments, starts(*arguments), DRAWN))
    for arguments, wanted, advice in cases:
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
if grader.passed("arithmetic", "observations", "slots"):
    history = [
        {"after": example[done - 1]}
        | {"support": follow(first_slots(11, 2, 11), example[:done], 11)}
        | {"four slots": follow(first_slots(11, 2, 4), example[:done], 11)}
        for done in (1, 2, 3, 4)
    ]
    display(pd.DataFrame(history))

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
def check_trap(trap):
    program = trap()
    assert isinstance(program, list), f"It gave {program}, not a list of steps."
    for step in program:
        shape = (step[0], len(step)) in [("shift", 3), ("mix", 3), ("observe", 4)]
        legal = shape and step[1] in ("A", "B") and (step[0] != "mix" or step[2] in (1, -1))
        whole = all(isinstance(number, numbers.Integral) for number in step[2:])
        assert legal and whole, f"{step} is not a step of the task. See the table at the top."
    bases = {step[2] for step in program if step[0] == "observe"}
    assert bases == {4}, f"Observe remainders by 4 and no others. Yours are by {sorted(bases)}."
    possible, held = (survivors(starts(11, 2, S), program, 11) for S in (11, 10))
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
# *About 20 minutes.* After a program, the memory is asked one of four questions: what is $A$, $B$,
# $A + B$ or $A - B$, modulo $p$? It picks one of its slots at random, and answers from that. The
# *query mass* is the chance that its answer is also the answer of some pair in the support. A
# memory with no slot left guesses among all $p$ answers.
#
# The argument `question` is one of the four functions in `QUESTIONS`, and the answer of a pair
# `(a, b)` is `question(a, b) % p`. Both `slots` and `support` are lists of pairs.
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
    questions = dict(zip(["A", "B", "A + B", "A - B"], QUESTIONS, strict=True))
    four = [(1, 2), (2, 1), (4, 6), (5, 0)]
    cases = [
        (slots, four, name, 7, advice)
        for slots, name, advice in [
            (four, "A + B", "Every slot gives a possible answer."),
            ([(5, 0)], "A + B", "One slot that is right is enough: count slots, not the support."),
            (
                [(0, 3), (0, 0)],
                "A + B",
                "The answer of (0, 3) is possible, though the pair is not.",
            ),
            ([], "A + B", "It guesses among 7 answers, and only 3 and 5 are possible, modulo 7."),
            ([(6, 6)], "A + B", "Take a slot's answer modulo p too."),
            ([(0, 3)], "A", "Call the question that you are given."),
        ]
    ]
    rng = random.Random()
    for p in rng.choices(PRIMES[:6], k=300):
        slots, support = any_pairs(rng, p, rng.randint(0, 6)), any_pairs(rng, p, rng.randint(1, p))
        cases.append((slots, support, rng.choice([*questions]), p, DRAWN))
    for slots, support, name, p, advice in cases:
        found = query_mass(list(slots), list(support), questions[name], p)
        wanted = mass(slots, support, questions[name], p)
        why = f"For {name} modulo {p}, with the slots {slots} and the support {support},\n"
        why += f"it gave {found}, not {wanted:.3g}. {advice}"
        assert isinstance(found, numbers.Real) and abs(found - wanted) < 1e-9, why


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
def check_random_program(random_program):
    rng = random.Random()
    seed = rng.getrandbits(64)
    one, again = (random_program(random.Random(seed), 11, 2, 40) for _ in range(2))
    assert isinstance(one, list) and len(one) == 40, f"It gave {one}, not a list of 40 steps."
    assert one == again, "The same seed gave two programs. Draw only from rng."
    steps = []
    for p in [11, *rng.sample([7, 13, 17, 19], 2)]:
        first = len(steps)
        for _ in range(1000):
            d, length = rng.randrange(p), rng.randint(1, 15)
            program = random_program(rng, p, d, length)
            assert len(program) == length, f"It gave {len(program)} steps, not {length}."
            why = f"With p = {p} and d = {d}, no pair survives {program}.\n"
            why += "Draw each remainder from the support as it then is."
            assert survivors(starts(p, d, p), program, p), why
            steps += program
        for kind, wanted in [("observe", [4]), ("shift", [*range(1, p)]), ("mix", [-1, 1])]:
            drawn = [step[2] for step in steps[first:] if step[0] == kind]
            why = f"With p = {p}, the numbers in your {kind} steps are {sorted(set(drawn))}, "
            assert sorted(set(drawn)) == wanted, why + f"not {wanted}."
            share = sum(number in wanted[::2] for number in drawn) / len(drawn)
            why = f"The numbers in your {kind} steps are not equally likely."
            assert near(share, len(wanted[::2]) / len(wanted), len(drawn)), why
    for kind, wanted in [("observe", 0.3), ("shift", 0.35), ("mix", 0.35)]:
        names = [step[1] for step in steps if step[0] == kind]
        share = len(names) / len(steps)
        assert near(share, wanted, len(steps)), f"{share:.0%} of steps {kind}, not {wanted:.0%}."
        for name in "AB":
            share = names.count(name) / len(names)
            assert near(share, 0.5, len(names)), (
                f"{share:.0%} of {kind} steps name {name}, not half."
            )
    # Modulo 5, two values in five leave 0, but 0 is one of four different remainders.
    steps = [random_program(rng, 5, rng.randrange(5), 1)[0] for _ in range(12_000)]
    seen = [step[3] for step in steps if step[0] == "observe"]
    for remainder in range(4):
        share = seen.count(remainder) / len(seen)
        why = f"With p = 5, a first observation has the remainder {remainder} in {share:.0%} of "
        why += "programs, not 25%. Pick among the different ones, each as likely as another."
        assert near(share, 0.25, len(seen)), why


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
# *About 15 minutes.* Call your `random_program` to draw `count` programs, each with a new random
# $d$ from 0 to $p - 1$. Follow each with $S$ slots, and average the query mass over the programs
# and the four questions.
#
# The check watches which programs you draw, and works out their mean itself. Then it compares your
# result on 6,000 programs with the paper's. Both are samples, so within 0.05 is near enough.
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
def check_cell(cell, env):
    rng = random.Random()
    found = cell(rng, 11, 11, 12, 20)
    why = f"With p slots nothing is lost, so the mean is 1. It gave {found}."
    assert isinstance(found, numbers.Real) and abs(found - 1) < 1e-9, why
    variables = getattr(inspect.unwrap(cell), "__globals__", env)
    draw, drawn = variables.get("random_program"), []

    def watched(rng, p, d, length):
        program = draw(rng, p, d, length)
        drawn.append((p, d, list(program)))
        return program

    for p, length in zip(rng.sample(PRIMES[:4], 3), rng.sample(range(3, 12), 3), strict=True):
        S, count, seed = rng.randint(1, p - 2), rng.randint(350, 450), rng.getrandbits(64)
        drawn.clear()
        variables["random_program"] = watched
        try:
            found = cell(random.Random(seed), p, S, length, count)
        finally:
            variables["random_program"] = draw
        shown = f"cell(rng, {p}, {S}, {length}, {count}) "
        why = (
            f"called random_program {len(drawn)} times. Call it once for each of {count} programs."
        )
        assert len(drawn) == count, shown + why
        why = "drew programs for another p or of another length."
        assert {(each, len(program)) for each, _, program in drawn} == {(p, length)}, shown + why
        offsets = sorted({d for _, d, _ in drawn})
        why = f"used only d in {offsets}. Draw a new d from 0 to {p - 1} for each program."
        assert offsets == [*range(p)], shown + why
        wanted = 0
        for _, d, program in drawn:
            slots, support = (survivors(starts(p, d, size), program, p) for size in (S, p))
            wanted += sum(mass(slots, support, each, p) for each in QUESTIONS) / (4 * count)
        why = f"gave {found:.4f}, but the mean on the programs that it drew is {wanted:.4f}.\n"
        why += "Does every program count, with all four questions, against the whole support?"
        assert abs(found - wanted) < 1e-9, shown + why
        why = "gave two results for the same seed. Draw only from rng."
        assert cell(random.Random(seed), p, S, length, count) == found, shown + why
    why = "It gives the same result whatever the seed. Draw from the rng that you are given."
    assert len({cell(random.Random(rng.random()), 11, 4, 9, 5) for _ in range(40)}) > 1, why
    paper = report.published("support_cells").query("phase == 'pilot' and metric == 'query_mass'")
    S, length = rng.choice([4, 8]), rng.choice([3, 6, 9, 12])
    wanted = paper.set_index(["slot_capacity", "length"]).published[S, length]
    found = cell(rng, 11, S, length, 6000)
    why = f"With {S} slots and {length} steps you get {found:.3f}, and the paper {wanted:.3f}. "
    assert abs(found - wanted) < 0.05, why + "Does your random_program pass its check?"


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [markdown]
# Here is the paper's whole table for $p = 11$, beside yours. Its claim is in the last row: with $p$
# slots, nothing is ever lost. That row should be exactly 1. Every other entry is a mean of about
# 2,000 random programs, in the paper too, so most will differ by 0.01 or 0.02. A difference of up
# to 0.05 is near enough.

# %%
table = report.published("support_cells").query("phase == 'pilot' and metric == 'query_mass'")
table = table.rename(columns={"slot_capacity": "slots", "published": "the paper"})
if grader.passed("arithmetic", "observations", "slots", "score", "programs", "cell"):
    rng = random.Random(0)
    table["yours"] = [cell(rng, 11, row.slots, row.length, 2000) for row in table.itertuples()]
    display(table.pivot(index="slots", columns="length", values=["yours", "the paper"]).round(3))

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
