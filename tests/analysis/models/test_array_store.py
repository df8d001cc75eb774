import numpy as np
import pytest

from popout_analysis.models.array_store import ArrayStore
from popout_analysis.models.interface import ModelError


def test_arrays_come_back_as_they_were_from_memory_and_from_reused_places(tmp_path, monkeypatch):
    monkeypatch.setenv("POPOUT_CACHE_DIR", str(tmp_path))
    rng, store, expected = np.random.default_rng(0), ArrayStore(200), {}
    for key in range(200):
        shape, dtype = rng.integers(4, size=2), rng.choice(["uint8", "float32", "int32"])
        expected[key] = rng.integers(100, size=shape).astype(dtype).T
        store.put(key, expected[key])
        store.drop(dropped := int(rng.integers(key + 1)))
        expected[dropped] = None
    for key, array in expected.items():
        np.testing.assert_array_equal(store.get(key), array, strict=True)


def test_nowhere_to_spill_is_an_error_that_says_what_to_do(tmp_path, monkeypatch):
    (tmp_path / "a file").touch()
    monkeypatch.setenv("POPOUT_CACHE_DIR", str(tmp_path / "a file"))
    with pytest.raises(ModelError, match=r"cannot keep its work in .* set POPOUT_CACHE_DIR"):
        ArrayStore(0).put("key", np.ones(1))
