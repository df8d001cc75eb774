from dataclasses import dataclass

import numpy as np
import pytest

from popout_stimuli.errors import InputError
from popout_stimuli.options import Options, option


class Sample(Options):
    splits: int = option(1000, "How many.", ge=1)
    spearman: bool = option(False, "Whether to rank.")
    backbones: tuple[str, ...] = option((), "What to run.", names_model=True)
    model_observers: tuple[str, ...] = option((), "Names in the files.")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"splits": "100"}, "splits: Give this as 100, not as the text '100'"),
        ({"spearman": "no"}, "spearman: Give this as False, not as the text 'no'"),
        ({"splits": True}, "splits: This should be a number, not True"),
        ({"splits": 0}, "splits: This should be at least 1, not 0"),
        ({"splits": 2.5}, "splits: This should be a whole number"),
        ({"splits": None}, "splits: This should be a whole number"),
        ({"backbones": [3]}, "backbones.0: This should be a valid string"),
        ({"splts": 3}, "splts: There is no such field"),
    ],
)
def test_a_wrong_value_is_named(given, message):
    with pytest.raises(InputError, match=message):
        Sample(**given)


def test_values_from_a_notebook_are_taken():
    record = Sample(splits=np.int64(5), spearman=np.True_, backbones="vgg16")
    assert (record.splits, record.spearman, record.backbones) == (5, True, ("vgg16",))


def test_a_field_declares_that_it_names_a_model():
    record = Sample(backbones=["a", "b"], model_observers=["c"])
    assert record.model_names() == {"backbones": ("a", "b")}


def test_a_record_may_be_decorated_as_a_dataclass():
    @dataclass(frozen=True, kw_only=True)
    class Slow(Options):
        over_s: float = option(5.0, "The limit.", gt=0)

    assert (Slow().over_s, Slow(over_s=2).over_s) == (5, 2)
    assert Slow.model_validate({"over_s": "3"}).model_dump() == {"over_s": 3}
    with pytest.raises(InputError, match="over_s: This should be greater than 0, not 0"):
        Slow(over_s=0)
