"""The text format, and circuit files as people save them."""

import gzip
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memfront import parity
from memfront.core.errors import InputError
from memfront.parity.machine import parser, syntax, tokens
from memfront.parity.machine.isa import OPCODES, PREDICATES

CLEAN = "1,2\nset 3,-5\nadd 3,1\ncmp 4,3,2,lt\nselect 5,4,1,3\n5,4\n"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "at least two lines"),
        ("1,2", 1, "at least two lines"),
        ("0,1;add 1,0;1", 1, "addresses run from 1"),  # address 0 was once read for free
        ("1\nadd 1,0\n1", 2, "addresses run from 1"),
        ("1\ncopy -2,1\n1", 2, "addresses run from 1"),
        (f"1\ncopy {2**64},1\n1", 2, "addresses run from 1"),
        ("1\n\n\nnand 1,1\n1", 4, "unknown opcode 'nand'"),
        ("1\nADD 1,1\n1", 2, "unknown opcode"),
        ("1\neq 1,1,1\n1", 2, "unknown opcode"),
        ("1\n# note\n1", 2, "unknown opcode"),
        ("1\nadd\t1,1\n1", 2, "a plain space"),
        ("1\ncmp 1,1,1,less\n1", 2, "unknown predicate"),
        ("1\ncmp 1,1,1,add\n1", 2, "unknown predicate"),
        ("1\ncmp 1,1,eq\n1", 2, "takes 4 operands"),
        ("1\nadd 1,1,1,1\n1", 2, "takes 2 or 3 operands"),
        ("1\ncopy 1,1,1\n1", 2, "takes 2 operands"),
        ("1\nset 1,2,3\n1", 2, "takes 2 operands"),
        ("1\nselect 1,1,1\n1", 2, "takes 4 operands"),
        ("1\nadd 1,1 1\n1", 2, "not a whole number"),
        ("1\nset 1,0x10\n1", 2, "not a whole number"),
        ("1\nset 1,256\n1", 2, "outside -128 to 255"),
        ("1\nset 1,-129\n1", 2, "outside -128 to 255"),
        ("\n3,1,3\n1", 2, "address 3 is listed as an input more than once"),
        ("1\r\n\r\nadd 2,1\r\n1", 3, "address 2 is read before it is written"),
        ("1\nnot 1,1\n\n1,7", 4, "output address 7 is never written"),
        ("1\nnot 1,1", 2, "last line must list the output"),
        ("not 1,1\n1", 1, "first line must list the input"),
        ("1\n1\nnot 1,1\n1", 2, "unknown opcode"),
        ("1\nset 2,0\ndiv 3,1,2\n1", 3, "division by zero"),
    ],
)
def test_rejections_name_the_line_and_the_cause(text, line, cause):
    with pytest.raises(InputError, match=cause) as caught:
        parity.parse(text)
    assert caught.value.line == line


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", ";").encode(),
        ("\n \n" + CLEAN.replace("\n", " \t\n\n  ").replace(",", " , ")).encode(),
        CLEAN.replace(",", ",,").replace("\n", ",\n").encode(),
        CLEAN.replace("3", "+0_3").replace("\n", "\xa0\n").encode(),
        CLEAN.replace("\n", "\f").encode(),
        gzip.compress(CLEAN.encode("utf-8-sig"), mtime=0),
    ],
)
def test_saved_forms_read_like_the_clean_file(tmp_path, content):
    (tmp_path / "c.ir").write_bytes(content)
    assert parity.load(tmp_path / "c.ir").text() == CLEAN


def test_every_word_has_its_own_slot():
    assert (tokens._WORDS[:, 0] > 0).sum() == len(OPCODES) + len(PREDICATES)


@settings(max_examples=600)
@given(
    st.sampled_from([*OPCODES, "eq", "selects", ""]),
    st.lists(st.sampled_from([*"12 ,,,-+\t_", "0", "255", "lt", "or", "9" * 19, ",1"]), max_size=9),
)
def test_fast_path_agrees_with_the_definition(opcode, operands):
    line = f"{opcode} {''.join(operands)}".strip() or "?"
    try:
        op, destination, sources, literal = syntax.instruction(line)
    except InputError:
        with pytest.raises(InputError, match="line 2"):
            parity.parse(f"1\n{line}\n1")
        return
    inputs = ",".join(map(str, {1, *sources}))
    circuit = parity.parse(f"{inputs}\n{line}\n1")
    assert syntax.instruction(circuit.text().split("\n")[1]) == (op, destination, sources, literal)


@given(data=st.data(), size=st.integers(1, 30))
def test_where_the_pieces_are_cut_does_not_matter(programs, data, size):
    text = data.draw(programs).replace("\n", "\r\n")
    cut = parser.parse_pieces([text[at : at + size] for at in range(0, len(text), size)], 1000)
    assert cut.text() == parity.parse(text).text()
    assert cut.lines.tolist() == list(range(1, cut.instructions + 3))


def test_many_far_addresses():
    cells = [2**40 * step for step in range(1, 40_001)]
    text = "1\n" + "".join(f"not {cell},1\n" for cell in cells) + f"{cells[0]},{cells[-1]}"
    circuit = parity.parse(text)
    assert len(circuit.addresses) == len(cells) + 1
    assert circuit.energy == len(cells) + 2**20 + 200 * 2**20


def test_the_cap_counts_both_address_lines():
    text = "1\n" + "not 1,1\n" * 8 + "1"
    assert parity.parse(text, cap=10).instructions == 8
    with pytest.raises(InputError, match="line 9: more lines than the cap of 9"):
        parity.parse(text, cap=9)


@pytest.mark.parametrize(
    ("filler", "cause"),
    [
        (b"not 1,1\n", "more lines than the cap"),
        (b"11111111", "longer than"),
        (b"\n" * 8, "more text"),
    ],
)
def test_a_file_that_expands_past_the_cap_is_never_held(tmp_path, filler, cause):
    path = tmp_path / "big.ir.gz"
    path.write_bytes(gzip.compress(b"1\n") + gzip.compress(filler * 2**20) * 128)  # 1 GiB
    parity.parse(CLEAN)
    tracemalloc.start()
    with pytest.raises(InputError, match=cause):
        parity.load(path, cap=1000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 64 * 2**20


@pytest.mark.parametrize(
    "content",
    [gzip.compress(CLEAN.encode(), mtime=0)[:-9], b"\x1f\x8bnot gzip", b"\x89PNG\xff\n\0\0"],
)
def test_damaged_files_are_named(tmp_path, content):
    (tmp_path / "bad.gz").write_bytes(content)
    with pytest.raises(InputError, match="bad.gz"):
        parity.load(tmp_path / "bad.gz")


@pytest.mark.parametrize("name", ["c.ir", "c.ir.gz"])
def test_save_and_load(tmp_path, name):
    parity.save(parity.parse(CLEAN), tmp_path / name)
    assert parity.load(tmp_path / name).text() == CLEAN
    assert (tmp_path / name).read_bytes().startswith(b"\x1f\x8b") == name.endswith(".gz")
