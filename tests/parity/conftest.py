import pytest
from hypothesis import strategies as st

ADDRESSES = st.sampled_from([*range(1, 9), 70, 65_535, 65_536, 10**17, 10**18, 2**63, 2**64 - 1])
LITERALS = st.sampled_from([0, 1, -1, 2, 255]) | st.integers(-128, 255)


@st.composite
def _programs(draw):
    """Valid programs over every opcode and form, whose divisors are odd."""
    inputs = draw(st.lists(ADDRESSES, min_size=1, max_size=4, unique=True))
    written, lines = list(inputs), [",".join(map(str, inputs))]

    def read():
        return draw(st.sampled_from(written[-5:]) | st.sampled_from(written))

    for _ in range(draw(st.integers(0, 40))):
        op = draw(
            st.sampled_from(
                [
                    "set",
                    "copy",
                    "not",
                    "abs",
                    "add",
                    "sub",
                    "mul",
                    "div",
                    "and",
                    "or",
                    "xor",
                    "cmp",
                    "select",
                ]
            )
        )
        d = draw(ADDRESSES)
        if op == "set":
            lines.append(f"set {d},{draw(LITERALS)}")
        elif op == "div":
            lines += ["set 9,1", f"or 9,{read()}", f"div {d},{read()},9"]
        elif op == "cmp":
            predicate = draw(st.sampled_from(["eq", "ne", "lt", "le", "gt", "ge"]))
            lines.append(f"cmp {d},{read()},{read()},{predicate}")
        else:
            count = {"copy": 1, "not": 1, "abs": 1, "select": 3}.get(op, 2)
            count -= count == 2 and d in written and draw(st.booleans())
            lines.append(f"{op} {d}," + ",".join(str(read()) for _ in range(count)))
        written.append(d)
    return "\n".join([*lines, ",".join(map(str, [*written[-6:], read()]))])


@pytest.fixture(scope="session")
def programs():
    return _programs()
