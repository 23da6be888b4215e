"""Faults that users of other completion scorers reported, on SmolLM2-135M in float32."""

import pandas as pd
import pytest

from memfront.core.errors import InputError
from memfront.memory import Example
from memfront.memory.model import evaluation, gated
from memfront.memory.tasks import example_files


@pytest.fixture
def model(smol):
    return gated.load(smol)


def loss(model, *pairs, max_length=99):
    return list(model.losses([model.encode(*pair, max_length) for pair in pairs])[0])


def near(*values):
    return pytest.approx(list(values), abs=1e-3)


def test_no_token_spans_the_join(model):
    tokens = model.encode("The cat", "s", 99)
    assert (tokens.ids, tokens.scored) == ((504, 2644, 99), 1)
    assert loss(model, ("The cat", "s")) == near(10.510)


def test_a_space_that_ends_the_prompt_is_moved_and_reported(model, tmp_path):
    assert loss(model, ("The sky is", " blue"), ("The sky is ", "blue")) == near(3.987, 13.028)
    (path := tmp_path / "sky.jsonl").write_text('{"prompt": "The sky is ", "completion": "blue"}')
    found = example_files.read_examples(path)
    assert loss(model, (found.examples[0].prompt, found.examples[0].completion)) == near(3.987)
    assert "in 1 of 1 rows the space that ended the prompt was moved" in found.note


def test_length_normalised_means_per_token(smol):
    choices = (" Boston", " the city of New York")
    example = Example("The largest city in the United States is", choices[1], choices)
    losses = evaluation.evaluate([evaluation.Request("base", "t", None, [example])], smol, 99)
    assert list(losses["loss"]) == near(3.199, 5.199) and list(losses["tokens"]) == [1, 5]
    (row,) = evaluation.by_row(losses).itertuples()
    assert (row.choice_acc_len_norm, row.choice_acc_sum_loss) == (1, 0)


def test_tokens_characters_and_bytes_are_different_lengths(tiny, small):
    request = evaluation.Request("base", "t", None, [Example("Say", "ñu", ("ñu", "cat"))])
    losses = evaluation.evaluate([request], small.model, 99).assign(loss=[4, 5], tokens=[2, 1])
    row = evaluation.by_row(losses).iloc[0]
    assert list(row[list(evaluation.CHOICE_RULES)]) == [1, 1, 0, 1]


def test_the_first_choice_wins_a_tie():
    lines = [
        ("c", "t", row, i, int(i == row), 1, 1, 2.0, 1, 0, 0) for row in (0, 1) for i in (0, 1)
    ]
    rows = evaluation.by_row(pd.DataFrame(lines, columns=evaluation.COLUMNS))
    assert list(rows["choice_acc_len_norm"]) == [1, 0]


def test_a_real_token_with_the_pad_id_is_not_masked(model):
    chat = ("<|im_start|>user\nName a fruit.<|im_end|>\n<|im_start|>assistant\n", "Apple")
    ids = model.encode(*chat, 99).ids
    assert len(ids) == 14 and ids[7] == model.tokenizer.pad_token_id
    assert loss(model, chat) == near(8.198)
    assert loss(model, ("A longer row. " * 6, " The end"), chat)[1:] == near(8.198)


def test_truncation_scores_only_the_completion_and_is_reported(model):
    pair = ("one two three four", " five six")
    tokens = model.encode(*pair, 4)
    assert (tokens.ids, tokens.scored, tokens.truncated) == ((1296, 1876, 2531, 2976), 2, True)
    assert loss(model, pair, max_length=4) == near(9.207 + 6.838)
    assert loss(model, pair, max_length=6) == near(9.691 + 2.544)
    assert not model.encode(*pair, 6).truncated
    with pytest.raises(InputError, match="no room for its prompt at maximum length 2"):
        model.encode(*pair, 2)
