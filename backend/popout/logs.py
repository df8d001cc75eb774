"""What the server and the worker write to standard error: never anything about a person.

An exception's own text may quote a trial, an email address or a token, so the log gets its type,
its code and its stack instead. Programs get a JSON object a line, and a terminal gets text.
"""

import json
import logging
import sqlite3
import sys
import threading
import traceback
import warnings
from datetime import UTC, datetime
from typing import Any

import psycopg

FIELDS = ("job", "worker", "method", "route", "status", "ms")
"""What a call may add to its entry with `extra`."""

log = logging.getLogger("popout")


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(TextFormatter() if sys.stderr.isatty() else JsonFormatter())
    logging.basicConfig(handlers=[handler])
    logging.raiseExceptions = False  # a failure to log would print the values unfiltered
    log.setLevel(logging.INFO)
    logging.getLogger("dbos").addHandler(logging.NullHandler())  # or it adds a format of its own
    sys.excepthook = lambda _, error, __: log.critical("The process failed", exc_info=error)
    threading.excepthook = lambda hook: log.error("A thread failed", exc_info=hook.exc_value)
    warnings.showwarning = _log_warning


def _log_warning(
    message: object, category: type[Warning], filename: str, lineno: int, *_: Any, **__: Any
) -> None:
    log.warning("%s at %s:%d", category.__name__, filename, lineno)


def describe(error: BaseException) -> str:
    """An exception without its text, unless that is known to be about the machine alone."""
    error = getattr(error, "orig", None) or error  # SQLAlchemy's wrapper adds only the statement
    match error:
        case psycopg.OperationalError():
            detail = str(error).partition("\n")[0]
        case sqlite3.Error():
            detail = getattr(error, "sqlite_errorname", "")
        case OSError():
            detail = error.strerror or ""
        case _:
            detail = ""
    return f"{type(error).__name__}: {detail}" if detail else type(error).__name__


def _entry(record: logging.LogRecord) -> dict[str, Any]:
    values = record.args
    if isinstance(values, tuple):
        values = tuple(describe(v) if isinstance(v, BaseException) else v for v in values)
    message = describe(record.msg) if isinstance(record.msg, BaseException) else str(record.msg)
    entry: dict[str, Any] = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname.lower(),
        "logger": record.name,
        "process": record.process,
        # Libraries put whole tracebacks, and the values in them, on a message's later lines.
        "message": (message % values if values else message).strip().partition("\n")[0],
    }
    entry |= {name: getattr(record, name) for name in FIELDS if hasattr(record, name)}
    if record.exc_info and record.exc_info[1]:
        entry["traceback"] = _traceback(record.exc_info[1])
    return entry


def _traceback(error: BaseException) -> list[str]:
    """The error and its frames, outermost first, and then whatever led to it."""
    lines, errors = [], [error]
    for each in errors:
        frames = traceback.extract_tb(each.__traceback__)
        lines += [describe(each), *(f"  {f.filename}:{f.lineno} in {f.name}" for f in frames)]
        causes = (each.__cause__ or each.__context__, *getattr(each, "exceptions", ()))
        errors += [cause for cause in causes if cause is not None and cause not in errors]
    return lines


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(_entry(record), default=str)


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = _entry(record)
        line = f"{self.formatTime(record)} {record.levelname} {record.name}: {entry['message']}"
        return "\n  ".join([line, *entry.get("traceback", ())])
