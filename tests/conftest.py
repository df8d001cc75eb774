import atexit
import gc
import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("popout", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("popout")

# With every library loaded, the collector's default takes nearly a tenth of the tests' time.
gc.set_threshold(20_000)
# Commands freeze what is loaded, and Triton would report its frozen part as a leak.
atexit.register(gc.unfreeze)


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("--slow"):
        pytest.skip("It runs only with --slow")
    if os.name == "nt" and (mark := item.get_closest_marker("not_on_windows")):
        pytest.skip(f"Not on Windows: {mark.args[0]}")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of public data with known answers, which the project may not carry."""
    folder = os.environ.get("POPOUT_REFERENCE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("POPOUT_REFERENCE_DATA does not name the folder of reference data")
    return Path(folder)


@pytest.fixture(scope="session")
def right_answers():
    """For that data: published, or computed independently. See docs/validation.md."""
    return json.loads(Path(__file__).with_name("expected.json").read_text())


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory):
    """No test reads the developer's own installation, or fills their cache."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("POPOUT_DATABASE_URL", "POPOUT_DATA_DIR", "POPOUT_PUBLIC_URL"):
            patch.delenv(name, raising=False)
        patch.setenv("POPOUT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield
