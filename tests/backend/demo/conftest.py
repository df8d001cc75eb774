from tests.backend.participants import make_study  # noqa: F401
