import pytest
import torch
import transformers

from memfront import guard
from memfront.core import models
from memfront.core.errors import InputError
from memfront.guard.backends import decoding
from memfront.guard.backends.sampling import Request, Sampling

PROMPTS = ["the cat sat", "the cat sat down", "the cat ran", "a dog", "the cat sat", "z" * 40]


class Letters:
    """A tokenizer of bytes, with 0 for the end."""

    chat_template, eos_token_id = None, 0

    def encode(self, text, **_):
        return list(text.encode())

    def decode(self, tokens, **_):
        return "".join(chr(token) for token in tokens if token)


def tiny(family="llama", **settings):
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "vocab_size": 128}
    sizes |= {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.3}
    ids = {"pad_token_id": 0, "eos_token_id": 0, "bos_token_id": 1}
    config = transformers.AutoConfig.for_model(family, **sizes | ids | settings)
    return transformers.AutoModelForCausalLM.from_config(config).eval()


def requests(samples=1):
    return [Request((("user", p),), n) for p in dict.fromkeys(PROMPTS) for n in range(samples)]


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("llama", {}),
        ("mistral", {"sliding_window": 20}),
        ("phi3", {"sliding_window": 16}),
        ("qwen2", {}),
        ("qwen3", {"head_dim": 16}),
        ("gpt2", {}),
    ],
)
@pytest.mark.parametrize("rows", [2, 48])
def test_greedy_replies_equal_the_plain_loops(family, settings, rows, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_ROWS", rows)
    arguments = (tiny(family, **settings), Letters(), requests(2), Sampling(0, 12))
    fast = dict(decoding.generate(*arguments))
    assert fast == dict(decoding.generate_plainly(*arguments))
    assert len({reply.text for reply in fast.values()}) > 2


def test_a_sample_does_not_depend_on_its_company():
    model, sampling = tiny(), Sampling(1.0, 10)
    together = dict(decoding.generate(model, Letters(), requests(3), sampling))
    for request in requests(3)[::4]:
        ((_, alone),) = decoding.generate(model, Letters(), [request], sampling)
        assert alone == together[request]
    assert len({reply.text for reply in together.values()}) > 10


def test_samples_follow_the_models_distribution_and_share_the_prompt():
    model, read = tiny(), []
    many = [Request((("user", "hi"),), number) for number in range(1500)]
    prompt = Letters().encode("user: hi\n\nassistant:")
    wanted = (model(torch.tensor([prompt])).logits[0, -1] / 0.7).softmax(-1)
    model.get_input_embeddings().register_forward_hook(lambda _, x, y: read.append(x[0].numel()))
    texts = [y.text for _, y in decoding.generate(model, Letters(), many, Sampling(0.7, 1))]
    share = texts.count(Letters().decode([int(wanted.argmax())])) / len(texts)
    assert share == pytest.approx(wanted.max().item(), abs=0.04)
    assert sum(read) == len(prompt) + len(many) - 1


def test_it_stops_at_the_answer_line_but_not_in_a_think_block(monkeypatch):
    kept = "<think>\nAnswer: Bob\n</think>\nAnswer: Eve\n"
    script = iter((kept + "And so on.").encode())
    monkeypatch.setattr(decoding, "_pick", lambda *_: [next(script)])
    ((_, reply),) = decoding.generate(tiny(), Letters(), requests()[:1], Sampling(0, 99))
    assert (reply.text, reply.cut_off) == (kept, False)


def test_a_prompt_beyond_the_window_is_refused():
    with pytest.raises(InputError, match="window of 40"):
        list(decoding.generate(tiny(max_position_embeddings=40), Letters(), requests(), Sampling()))


def test_a_real_model_agrees_with_the_plain_loop():
    study = guard.Study(guard.load_task("recall", 1), "M0,M3,M3W", sampling=Sampling(0, 8))
    model, tokenizer = models.load(models.ModelSpec(models.SMOL_135M, device="cpu"))
    plain = decoding.generate_plainly(model, tokenizer, list(study.requests), study.sampling)
    samples = study.run(guard.LocalModel(models.SMOL_135M, "cpu"))
    assert {s.prompt_hash: s.reply for s in samples} == {r.prompt_hash: y for r, y in plain}
