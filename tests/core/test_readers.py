import csv
import datetime
import gzip
import io
import json
import tracemalloc

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from memfront import InputError
from memfront.core import files, readers

COLUMNS = ["question", "structure_kind"]
CLEAN = [
    {"question": "Café, or tea?", "structure_kind": "none"},
    {"question": "Two\nlines", "structure_kind": "facts"},
]
CSV = 'question,structure_kind\n"Café, or tea?",none\n"Two\nlines",facts\n'
JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in CLEAN)


@pytest.fixture
def read(tmp_path):
    def rows(content, name="rows.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return readers.read_rows(tmp_path / name, COLUMNS)

    return rows


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("text", [CSV, JSONL], ids=["csv", "jsonl"])
def test_encodings_and_line_ends(read, text, encoding, end):
    assert [row.fields for row in read(text.replace("\n", end).encode(encoding))] == CLEAN


@pytest.mark.parametrize(
    "text",
    [
        'Question;Structure Kind\nCafé, or tea?;none\n"Two\nlines";facts',
        ' QUESTION \tstructure-kind\t\nCafé, or tea?\tnone\t\n"Two\nlines"\tfacts\t\n',
        "sep=,\nMy problems,\n,\n" + CSV + ",\n\n",
        "Question\n\n" + CSV,
        CSV.replace('\n"Two', '\n\nquestion,structure_kind\n"Two'),
        json.dumps(CLEAN, indent=2),
        "\n" + JSONL.replace("\n", "\n\n").replace("question", "Question"),
    ],
)
def test_layouts(read, text):
    assert [row.fields for row in read(text)] == CLEAN


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Gdzie leży Wawel?,Kraków\nKtóre miasto włókiennicze?,Łódź\n", "cp1250"),
        ("Boğaz nerede?,İstanbul\nTürkiye'nin başkenti neresidir?,Ankara\n", "cp1254"),
        ("Where is Café Müller?,Zürich\n", "mac-roman"),
        ("Какой город стоит на Неве?,Петербург\n", "cp1251"),
    ],
)
def test_other_code_pages(text, encoding):
    text = f"question,expected\n{text}"
    assert readers.decode(text.encode(encoding)) == text


def test_nan_in_json_is_an_empty_cell(read):
    (row,) = read('{"question": "NaN", "gap": NaN, "far": Infinity, "list": ["a", NaN]}')
    assert [row.text(name, "") for name in ("question", "gap", "far")] == ["NaN", "", "Infinity"]
    with pytest.raises(InputError, match="'list' must hold text"):
        row.items("list")


@pytest.mark.parametrize(
    ("headers", "options"),
    [
        ("id,question,A,B,C,D,n,answer", "A,B,C,D"),
        ("question,Option B,Option A", "Option A,Option B"),
        ("question,choice_1,choice_2,choice_3", "choice_1,choice_2,choice_3"),
        ("question,opa,opb,opc,opd", "opa,opb,opc,opd"),
        ("question,a,b,answer", ""),
        ("question,answer 1,answer 2,answer 3", ""),
    ],
)
def test_columns_that_hold_options(headers, options):
    assert ",".join(readers.option_columns(headers.split(","))) == options


def test_rows_know_their_lines(read):
    assert [row.line for row in read("Title\n" + CSV + "\nlast,none")] == [3, 4, 7]
    assert [row.line for row in read(json.dumps(CLEAN, indent=1))] == [2, 6]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CSV + "a,b,c\n", "line 5: 3 cells under 2 headers"),
        (CSV + '"open,none\nnext,none\n', "line 5: a quotation mark"),
        ("question,Question\na,b\n", "given twice"),
        ("prompt,answer\na,b\n", "no header names any of: question"),
        ("question,structure_kind\n", "no rows"),
        ("", "no rows"),
        (JSONL + '{"question": }\n', "line 3: not valid JSON"),
        (JSONL + "[1]\n", "line 3: expected a JSON object"),
        ('[{"question": "a"},', "before its list is closed"),
        ('{"a":' * 40 + "1" + "}" * 40, "nested more than 32"),
        ('{"a":' + "[" * 200_000, "nested more than 32"),
        (CSV.encode() + b"a\0b\n\0\0", "save it as UTF-8"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_files_name_the_cause(read, content, message):
    with pytest.raises(InputError, match=f"rows.csv.*{message}"):
        read(content)


def test_missing_and_oversized_files(tmp_path):
    with pytest.raises(InputError, match="cannot read it"):
        readers.read_text(tmp_path / "absent")
    with (tmp_path / "big").open("wb") as file:
        file.truncate(readers.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 256 MiB"):
        readers.read_text(tmp_path / "big")


def test_a_small_file_takes_little_memory(read):
    tracemalloc.start()
    read(CSV)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 2**20


def test_fields_as_text_and_lists():
    row = readers.Row({"n": 0, "cell": "a | b|c", "list": '["a|b", 2]', "deep": {}}, "f", 3)
    assert (row.text("n"), row.items("cell"), row.items("list")) == ("0", list("abc"), ["a|b", "2"])
    for name in ("deep", "absent"):
        with pytest.raises(InputError, match=f"f, line 3: '{name}'"):
            row.text(name)


@pytest.mark.parametrize(
    ("cell", "items"),
    [
        ("x+1\n|x|\n", ["x+1", "|x|"]),
        ("['a|b', \"it's\"]", ["a|b", "it's"]),
        ("['a' 'b'\n 'c']", ["a", "b", "c"]),
        ("[sic] a|b [sic]", ["[sic] a", "b [sic]"]),
    ],
)
def test_lists_as_people_and_pandas_write_them(cell, items):
    assert readers.Row({"cell": cell}, "f", 1).items("cell") == items


@pytest.mark.parametrize("name", ["r.xlsx", "r.parquet", "r.jsonl.gz", "R.CSV.GZ"])
def test_other_containers_read_like_text_and_are_limited_unpacked(tmp_path, name):
    path, frame = tmp_path / name, pd.DataFrame(CLEAN).assign(n=[42, 7], pad="x" * 9000)
    write = {
        "r.xlsx": lambda: frame.to_excel(path, index=False, startrow=2),
        "r.parquet": lambda: frame.to_parquet(path),
        "r.jsonl.gz": lambda: frame.to_json(path, orient="records", lines=True),
        "R.CSV.GZ": lambda: path.write_bytes(gzip.compress(frame.to_csv(index=False).encode())),
    }
    write[name]()
    rows = readers.read_rows(path, COLUMNS)
    assert [{name: row.text(name) for name in COLUMNS} for row in rows] == CLEAN
    assert [row.text("n") for row in rows] == ["42", "7"]
    with pytest.raises(InputError, match="limit"):
        readers.read_rows(path, COLUMNS, max_bytes=10_000)
    path.write_bytes(path.read_bytes()[:90])
    with pytest.raises(InputError, match=f"{name}: cannot read it"):
        readers.read_rows(path, COLUMNS)


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\x1a\ufeff")), st.booleans())
def test_utf8_is_never_taken_for_another_encoding(text, marked):
    assert readers.decode(text.encode("utf-8-sig" if marked else "utf-8")) == text


@given(st.text("'=-1a ", max_size=5))
def test_a_cell_made_inert_is_revived(cell):
    assert files.revived(files.inert(cell)) == cell


CELL = st.text(st.sampled_from("ab é,;|\t\n\"'{\u2028"), max_size=8).map("x{}".format)


@given(st.lists(st.tuples(CELL, CELL), min_size=1), st.sampled_from(readers.SEPARATORS))
def test_whatever_a_csv_writer_wrote_reads_back(rows, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([COLUMNS, *rows])
    found = readers.parse_rows(readers.decode(text.getvalue().encode()), COLUMNS, "f.csv")
    assert [tuple(row.fields.values()) for row in found] == rows


@given(st.sampled_from([b"", b"question,", b'{"question":', b"\xff\xfe"]), st.binary(max_size=60))
def test_any_bytes_give_rows_or_a_message(start, rest):
    try:
        assert readers.parse_rows(readers.decode(start + rest, "f"), COLUMNS, "f")
    except InputError as error:
        assert error.path == "f"


@given(st.text("{}[] ask\n1~+-<", max_size=30))
@example("{{ ask }}\n{{ ask ")
def test_plain_ascii_is_never_refused(text):
    assert readers.decode(text.encode()) == text


SYMBOLS = st.text(st.sampled_from("√→≤π²é中文 ab8,\n"), min_size=1, max_size=12)


@given(SYMBOLS, st.integers(0, 5000))
def test_a_few_symbols_in_much_english_stay_as_they_are(symbols, lines):
    text = "question,expected\n" + "Simplify the root,2\n" * lines + symbols
    assert readers.decode(text.encode()) == text


def test_half_an_emoji_is_replaced(read):
    (row,) = read(r'{"question": "\ud83d x \ud83d\ude00 \\ud83d"}')
    assert row.text("question") == "\ufffd x \U0001f600 \\ud83d"


def test_a_column_can_be_named(tmp_path):
    (path := tmp_path / "r.csv").write_text("Title\nUser Input;question\na;b")
    (row,) = readers.read_rows(path, COLUMNS, renamed=readers.renames(["Question=user_input"]))
    assert row.fields == {"question": "a", "own question": "b"}
    for flag, cause in {
        "question=x": "no column 'x'",
        "key=question": "unknown name in --column 'key'",
        "question": "as NAME=HEADER",
    }.items():
        with pytest.raises(InputError, match=cause):
            readers.read_rows(path, COLUMNS, renamed=readers.renames([flag]))


@pytest.fixture
def sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active.append([*COLUMNS, "notes"])
    book.active.read = lambda: book.save(path) or readers.read_rows(path, COLUMNS)
    path = tmp_path / "r.xlsx"
    return book.active


@pytest.mark.parametrize(
    ("value", "form", "text"),
    [
        (0.2, "0%", "20%"),
        (0.075, "0.0%", "7.5%"),
        (2134, "00000", "02134"),
        (3.5, "0.00", "3.50"),
        (1250, '"$"#,##0', "1250"),
        (-4.25, '_("$"* #,##0.00_);[Red]\\(#,##0.00\\)', "-4.25"),
        (datetime.time(21, 30), "h:mm AM/PM", "21:30:00"),
        (datetime.date(2021, 3, 4), "d mmm yyyy", "2021-03-04"),
        (datetime.datetime(2021, 3, 4, 9, 30), "m/d/yy h:mm", "2021-03-04 09:30:00"),
    ],
)
def test_a_cell_reads_as_what_it_shows(sheet, value, form, text):
    sheet.append([value])
    sheet["A2"].number_format = form
    assert sheet.read()[0].text("question") == text


@pytest.mark.parametrize(
    ("value", "form"),
    [
        (1 / 3, "0%"),
        (10 / 3, "0.0"),
        (12.3456, '"$"#,##0.00'),
        (1_250_000, '0.00,,"M"'),
        (0.5, "# ?/?"),
        (datetime.time(0, 3, 45), "mm:ss"),
        (datetime.timedelta(hours=26.5), "[h]:mm"),
        (datetime.date(2021, 3, 1), "mmmm yyyy"),
        (datetime.date(2026, 7, 4), "d-mmm"),
        (datetime.datetime(2021, 3, 4, 9, 30), "yyyy-mm-dd"),
    ],
)
def test_a_cell_that_shows_another_value_than_it_holds_is_refused(sheet, value, form):
    sheet.append([value])
    sheet["A2"].number_format = form
    with pytest.raises(InputError, match="line 2: cell A2 holds .*; save the sheet as CSV"):
        sheet.read()


def test_two_sheets_of_rows_are_refused(sheet):
    sheet.append(["a"])
    sheet.parent.copy_worksheet(sheet)
    with pytest.raises(InputError, match="'Sheet' and 'Sheet Copy' have the same columns"):
        sheet.read()


@pytest.mark.parametrize(("value", "cause"), [("=1+1", "is a formula"), ("#N/A", "holds the err")])
def test_a_cell_without_a_value_is_named(sheet, caplog, value, cause):
    sheet.append(["a", "b", value])
    assert sheet.read() and f"cell C2 {cause}" in caplog.text
    sheet.append([value])
    with pytest.raises(InputError, match=f"line 3: cell A3 {cause}"):
        sheet.read()


def test_merged_cells_hidden_sheets_and_a_far_cell(sheet):
    sheet.append(["a", "both"]), sheet.append(["b"]), sheet.merge_cells("B2:B3")
    hidden = sheet.parent.create_sheet("old", 0)
    hidden.append(COLUMNS), hidden.append(["stale", "stale"])
    hidden.sheet_state, sheet.parent.active = "hidden", sheet
    assert [row.text("structure_kind") for row in sheet.read()] == ["both", "both"]
    sheet["XFD600"] = 1
    with pytest.raises(InputError, match="reaches XFD600, past the limit"):
        sheet.read()


def test_parquet_reads_as_a_clean_csv(tmp_path):
    cells = {"date": pd.Timestamp("2021-03-03"), "year": 1999.0, "raw": b"q1", "share": 0.1}
    pd.DataFrame([cells, {}]).astype({"share": "float32"}).to_parquet(
        path := tmp_path / "r.parquet"
    )
    row, empty = readers.read_rows(path, ())
    assert [*map(row.text, cells)] == ["2021-03-03", "1999", "q1", "0.1"]
    assert not any(map(empty.has, cells))


@pytest.mark.parametrize("nested", [False, True])
def test_repeated_text_in_parquet_counts_towards_the_limit(tmp_path, nested):
    column = pa.DictionaryArray.from_arrays([0] * 3000, ["x" * 100_000])
    column = pa.ListArray.from_arrays([0, 3000], column) if nested else column
    pq.write_table(pa.table({"q": column}), tmp_path / "r.parquet", store_schema=False)
    with pytest.raises(InputError, match="limit of 256 MiB"):
        readers.read_rows(tmp_path / "r.parquet", ())
