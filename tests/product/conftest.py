from tests.backend.fixtures import *  # noqa: F403
