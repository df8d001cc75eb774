import numpy as np
import pandas as pd
import pytest

from popout.client import Client
from popout_stimuli.errors import InputError


def test_options_are_taken_as_a_notebook_holds_them(monkeypatch):
    sent = {}
    monkeypatch.setattr(Client, "_json", lambda *_, json: sent.update(json) or {"id": 1})
    monkeypatch.setattr(Client, "result", lambda *_: None)
    with Client(token="unused") as client:
        client.analyze(1, "search", splits=np.int64(5), models=pd.Series(["hog"]), mistyped=1)
        assert sent["options"] == {"splits": 5, "models": ("hog",), "mistyped": 1}
        assert type(sent["options"]["splits"]) is int
        with pytest.raises(InputError, match="tables of the stimulus set"):
            client.analyze(1, "search", models={"IT": pd.DataFrame(np.eye(3))})
