import pytest


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("POPOUT_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"
