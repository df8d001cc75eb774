import json
import logging
import subprocess
import sys

import pytest
import sqlalchemy as sa

from popout.logs import JsonFormatter, TextFormatter

SECRET = "ada@example.org"


def formatted(formatter, message, *values, error=None):
    info = error and (type(error), error, error.__traceback__)
    return formatter().format(logging.LogRecord("popout", 40, "", 0, message, values, info))


@pytest.mark.parametrize("formatter", [JsonFormatter, TextFormatter])
def test_a_database_error_is_logged_without_the_row_that_it_quotes(db, formatter):
    insert = sa.text("INSERT INTO workers VALUES (:id, '[]', current_timestamp)")
    with pytest.raises(sa.exc.IntegrityError) as caught:
        db.execute(insert, [{"id": SECRET}] * 2)
    assert (SECRET in str(caught.value)) == (db.bind.dialect.name == "postgresql")
    line = formatted(formatter, "It failed: %s", caught.value.orig, error=caught.value)
    assert SECRET not in line
    assert "UniqueViolation" in line or "SQLITE_CONSTRAINT_PRIMARYKEY" in line
    assert "test_logs.py:" in line


def test_causes_and_groups_keep_their_types_and_lose_their_text():
    error = ExceptionGroup(SECRET, [KeyError(SECRET), FileNotFoundError(2, "No such file", SECRET)])
    error.__cause__ = ValueError(SECRET)
    error.__cause__.__context__ = error
    entry = json.loads(formatted(JsonFormatter, f"It failed\nValueError: {SECRET}", error=error))
    assert entry["message"] == "It failed"
    assert entry["traceback"] == [
        "ExceptionGroup", "ValueError", "KeyError", "FileNotFoundError: No such file"
    ]  # fmt: skip


EVERY_WAY_OUT = """
import logging, sys, threading, warnings
from popout.logs import start_logging
start_logging()
secret = sys.argv[1]
logging.getLogger("popout.jobs").info("Job %d", 7, extra={"job": 7, "email": secret})
warnings.warn(secret)
thread = threading.Thread(target=int, args=[secret])
thread.start()
thread.join()
float(secret)
"""


def test_all_that_a_process_writes_is_json_with_no_value_in_it():
    command = [sys.executable, "-c", EVERY_WAY_OUT, SECRET]
    written = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    assert SECRET not in written
    entries = [json.loads(line) for line in written.splitlines()]
    assert [entry["level"] for entry in entries] == ["info", "warning", "error", "critical"]
    assert entries[0]["job"] == 7
    assert entries[3]["traceback"] == ["ValueError", "  <string>:11 in <module>"]
