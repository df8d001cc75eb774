import random

import pytest

from popout_stimuli.errors import InputError
from popout_stimuli.tables import delimited


def outcome(text):
    try:
        return delimited.parse_csv("a.csv", text, ["x", "y"]).to_dict("split")
    except InputError as error:
        return str(error)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("quoted", [False, True])
def test_where_a_block_ends_changes_nothing(ending, quoted, monkeypatch):
    rng = random.Random(0)
    values = ["a", "é", "", " b ", "long" * 9, *[f'"c{ending}d"', '"e,f"'] * quoted]
    for _ in range(12):
        rows = (",".join(rng.choices(values, k=rng.choice([1, 2, 2]))) for _ in range(12))
        text = ending.join(["x,y", *rows, rng.choice(["g,h", "g,h,i", '"g' * quoted])])
        monkeypatch.setattr(delimited, "_BLOCK_BYTES", 10_000)
        whole = outcome(text)
        for size in (9, 41, 42, 43, 44):
            monkeypatch.setattr(delimited, "_BLOCK_BYTES", size)
            assert outcome(text) == whole
