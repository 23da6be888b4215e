import os
import subprocess
import sys

import pytest
import torch

from memfront import InputError
from memfront.core import chats, int8, models

# Inputs at the ends of their range, against weights of one sign, are what saturates 16-bit sums.
EXACT = """
import torch
from memfront.core import int8
torch.manual_seed(0)
stored = int8.round_weights(torch.randn(70, 192))
layer, x = int8.Int8Linear(**stored), torch.zeros(33, 192)
x.rounded = (torch.randint(2, (33, 192), dtype=torch.uint8) * 254 + 1, torch.ones(33))
wanted = (x.rounded[0].double() - 128) @ stored["weight"].double() * stored["scales"]
for _ in range(int8.PACK_AFTER + 1):
    assert torch.allclose(layer(x).double(), wanted, rtol=1e-6)
"""


@pytest.mark.parametrize("instructions", ["ALL", "AVX2"])
def test_integer_sums_are_exact_with_any_instructions(instructions):
    limited = os.environ | {"ONEDNN_MAX_CPU_ISA": instructions}
    assert subprocess.run([sys.executable, "-c", EXACT], env=limited).returncode == 0


@pytest.mark.parametrize("width", [192, 40, 7])
def test_a_layer_is_close_to_its_original_despite_a_huge_channel(width):
    torch.manual_seed(0)
    linear, x = torch.nn.Linear(width, 50), torch.randn(2, 5, width)
    x[..., 3] *= 30
    x[0, 0] = 0
    found = int8.Int8Linear(**int8.round_weights(linear.weight), bias=linear.bias)(x)
    assert (found - linear(x)).norm() < 0.02 * linear(x).norm()
    assert torch.equal(found[0, 0], linear.bias)


def test_a_real_model_stays_close_to_float32(root):
    text, logs = (root / "examples/guard/puzzle.txt").read_text(), []
    for dtype in ("fp32", "int8"):
        model, tokenizer = models.load(models.ModelSpec(models.SMOL_135M, None, "cpu", dtype))
        logs.append(model(torch.tensor([tokenizer.encode(text)])).logits[0].log_softmax(-1))
    assert 0 < (logs[0].exp() * (logs[0] - logs[1])).sum(-1).mean() < 0.025


def test_where_it_cannot_run_it_says_so(monkeypatch):
    with pytest.raises(InputError, match="CPU only"):
        models.resolve(models.ModelSpec(models.SMOL_135M, device="cuda", dtype="int8"))
    monkeypatch.setattr("platform.machine", lambda: "arm64")
    with pytest.raises(InputError, match="arm64.*--dtype auto"):
        int8.require_support()


def test_a_chat_has_no_date_and_survives_a_template_without_system_turns(monkeypatch):
    tokenizer = models.load_tokenizer(models.ModelSpec(models.SMOL_135M))
    template = (
        "{{ strftime_now('%d %b %Y') }}{% for m in messages %}{% if m.role == 'system' %}"
        "{{ raise_exception('System role not supported') }}{% endif %}|{{ m.content }}{% endfor %}"
    )
    monkeypatch.setattr(tokenizer, "chat_template", template)
    turns = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi."}]
    assert chats.as_text(tokenizer, turns) == "01 Jan 2026|Be brief.\n\nHi."
