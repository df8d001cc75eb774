from tests.backend.analyses.conftest import ask, study  # noqa: F401
