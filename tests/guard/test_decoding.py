import pytest
import torch
import transformers

from memfront import guard
from memfront.core import models
from memfront.core.errors import InputError
from memfront.guard.backends import attention, decoding, int8
from memfront.guard.backends.sampling import Request, Sampling

PROMPTS = ["the cat sat", "the cat sat down", "the cat ran", "a dog", "the cat sat", "z" * 40]
FAMILIES = [
    ("llama", {}),
    ("mistral", {"sliding_window": 20}),
    ("phi3", {"sliding_window": 16}),
    ("qwen2", {}),
    ("qwen3", {"head_dim": 16}),
    ("smollm3", {"no_rope_layer_interval": 2}),
]


class Letters:
    """A tokenizer of bytes, with 0 for the end."""

    chat_template, eos_token_id = None, 0

    def encode(self, text, **_):
        return list(text.encode())

    def decode(self, tokens, **_):
        return "".join(chr(token) for token in tokens if token)


def tiny(family="llama", **settings):
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 48, "num_hidden_layers": 2, "vocab_size": 128}
    sizes |= {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.3}
    ids = {"pad_token_id": 0, "eos_token_id": 0, "bos_token_id": 1}
    config = transformers.AutoConfig.for_model(family, **sizes | ids | settings)
    return transformers.AutoModelForCausalLM.from_config(config).eval()


def jobs(sampling, samples=1):
    chats = [(("user", prompt),) for prompt in dict.fromkeys(PROMPTS)]
    return [(Request(chat, number), sampling) for chat in chats for number in range(samples)]


@pytest.mark.parametrize(("family", "settings"), [*FAMILIES, ("gpt2", {})])
@pytest.mark.parametrize("rows", [2, 48])
def test_greedy_replies_equal_the_plain_loops(family, settings, rows, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_ROWS", rows)
    arguments = (tiny(family, **settings), Letters(), jobs(Sampling(0, 12), 2))
    fast = dict(decoding.generate(*arguments))
    assert fast == dict(decoding.generate_plainly(*arguments))
    assert len({reply.text for reply in fast.values()}) > 2


def test_the_plain_loop_ignores_a_models_own_sampling_settings():
    model, asked = tiny(), jobs(Sampling(1.0, 6))
    free = list(decoding.generate_plainly(model, Letters(), asked))
    model.generation_config.update(do_sample=True, min_p=0.99, typical_p=0.1, top_k=1)
    assert list(decoding.generate_plainly(model, Letters(), asked)) == free


def test_rows_that_outgrow_the_memory_give_way_and_lose_nothing(monkeypatch):
    model, asked = tiny(), jobs(Sampling(1.0, 40), 2)
    roomy = dict(decoding.generate(model, Letters(), asked))
    monkeypatch.setattr(decoding, "GROWTH", 4)
    monkeypatch.setattr(decoding, "CACHE_BYTES", 150 * decoding._new_cache(model, 1).nbytes)
    step, held, reread = decoding._step, [], []

    def watched(model, rows):
        held.append(sum(row.cache.nbytes for row in rows))
        reread.extend(row for row in rows if len(row.tokens) - 1 > max(row.read, row.prompt_length))
        return step(model, rows)

    monkeypatch.setattr(decoding, "_step", watched)
    assert dict(decoding.generate(model, Letters(), asked)) == roomy
    assert reread and max(held) <= decoding.CACHE_BYTES


def test_a_long_row_does_not_change_the_rotation_of_short_ones():
    factors = {"short_factor": [1.0] * 8, "long_factor": [9.0] * 8}
    rope = {"rope_type": "longrope", "rope_theta": 100.0, **factors}
    lengths = {"original_max_position_embeddings": 48, "max_position_embeddings": 200}
    arguments = (tiny("phi3", rope_parameters=rope, **lengths), Letters(), jobs(Sampling(0, 12)))
    assert dict(decoding.generate(*arguments)) == dict(decoding.generate_plainly(*arguments))


@pytest.mark.parametrize("quantised", [False, True])
def test_a_sample_does_not_depend_on_its_company(quantised, tmp_path):
    model = int8.quantised(tiny, tmp_path) if quantised else tiny()
    mixed = jobs(Sampling(1.0, 10), 3) + jobs(Sampling(0, 7))
    together = dict(decoding.generate(model, Letters(), mixed))
    for job in mixed[::4]:
        assert list(decoding.generate(model, Letters(), [job])) == [(job, together[job])]
    assert len({reply.text for reply in together.values()}) > 10


@pytest.mark.parametrize(("family", "settings"), FAMILIES)
def test_compiled_attention_equals_the_plain_one(family, settings, tmp_path, monkeypatch):
    model, gaps = int8.quantised(lambda: tiny(family, **settings), tmp_path), []
    table, compiled = attention.table, attention.compiled

    def both(*arguments, spans, **options):
        fast, _ = compiled(*arguments, spans=table(spans), **options)
        gaps.append((fast - attention.plain(*arguments, spans=spans, **options)[0]).abs().max())
        return fast, None

    monkeypatch.setattr(attention, "table", lambda spans: spans)
    monkeypatch.setattr(attention, "compiled", both)
    list(decoding.generate(model, Letters(), jobs(Sampling(1.0, 12), 2)))
    assert len(gaps) >= 24 and max(gaps) < 1e-4


def test_samples_follow_the_models_distribution_and_share_the_prompt():
    model, read = tiny(), []
    many = [(Request((("user", "hi"),), number), Sampling(0.7, 1)) for number in range(1500)]
    prompt = Letters().encode("user: hi\n\nassistant:")
    wanted = (model(torch.tensor([prompt])).logits[0, -1] / 0.7).softmax(-1)
    model.get_input_embeddings().register_forward_hook(lambda _, x, y: read.append(x[0].numel()))
    texts = [reply.text for _, reply in decoding.generate(model, Letters(), many)]
    share = texts.count(Letters().decode([int(wanted.argmax())])) / len(texts)
    assert share == pytest.approx(wanted.max().item(), abs=0.04)
    assert sum(read) == len(prompt) + len(many) - 1


@pytest.mark.parametrize("stop", [True, False])
def test_it_stops_at_the_answer_line_but_not_in_a_think_block(monkeypatch, stop):
    kept, rest = "<think>\nAnswer: Bob\n</think>\nAnswer: Eve\n", "And so on."
    script = iter(f"{kept}{rest}\0".encode())
    monkeypatch.setattr(decoding, "_pick", lambda *_: [next(script)])
    job = (Request((("user", "?"),), stop=stop), Sampling(0, 99))
    ((_, reply),) = decoding.generate(tiny(), Letters(), [job])
    assert (reply.text, reply.cut_off) == (kept if stop else kept + rest, False)


def test_a_prompt_beyond_the_window_is_refused():
    with pytest.raises(InputError, match="window of 40"):
        list(decoding.generate(tiny(max_position_embeddings=40), Letters(), jobs(Sampling())))


def test_a_real_model_agrees_with_the_plain_loop():
    study = guard.Study(guard.load_task("recall", 1), "M0,M3,M3W", sampling=Sampling(0, 8))
    model, tokenizer = models.load(models.ModelSpec(models.SMOL_135M, device="cpu"))
    plain = decoding.generate_plainly(
        model, tokenizer, [(r, study.sampling) for r in study.requests]
    )
    samples = study.run(guard.LocalModel(models.SMOL_135M, "cpu"))
    assert {s.prompt_hash: s.reply for s in samples} == {j[0].prompt_hash: y for j, y in plain}
