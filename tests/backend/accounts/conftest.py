import pytest
from argon2 import PasswordHasher, profiles

from popout.accounts import passwords


@pytest.fixture(autouse=True)
def cheap_hashes(monkeypatch):
    """The browser's journey uses the real cost."""
    monkeypatch.setattr(passwords, "_hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))
