"""Checking and scoring what a browser sends, against the session's own plan."""

import hashlib
import json
import reprlib
from typing import Any, NamedTuple

import orjson
from pydantic import TypeAdapter, ValidationError

from popout.paradigms.records import MAX_COUNT, Timing, TrialRecord
from popout.sessions.assignments import Assignment
from popout_analysis.too_fast import is_too_fast
from popout_stimuli.errors import FieldError, InputError

MAX_RECORD_BYTES = 16_384
MAX_NESTING = 100  # not far past this, a record could be stored but never read back
LATE_MS = 1000  # a display that stalls can outstay its time limit, but not by this much

_RECORD = TypeAdapter(TrialRecord)


class Scored(NamedTuple):
    row: dict[str, Any]  # of `Trial`
    settles: bool
    usable: bool
    timing: Timing | None


class Refused(NamedTuple):
    row: dict[str, Any]  # of `RefusedUpload`


def judge(assignment: Assignment, sent: object) -> Scored | Refused:
    """A trial, or the reason why this is not one. Nothing that was sent can make it raise."""
    try:
        record = _RECORD.validate_python(sent)
        if not (record["spoiled"] or (record["timing"] and record["size"])):
            raise InputError("only a spoiled trial may lack its timing and size")
        return score(assignment, record)
    except ValidationError as error:
        return refuse(assignment.session_id, sent, str(FieldError.from_details(error.errors())))
    except (InputError, orjson.JSONEncodeError) as error:
        return refuse(assignment.session_id, sent, str(error))


def score(assignment: Assignment, record: TrialRecord) -> Scored:
    design, attempt, rt_ms = assignment.design, record["attempt"], record["rt_ms"]
    if record["slot"] >= len(assignment.plan):
        raise InputError(f"the plan has no slot {record['slot']}")
    if not 1 <= attempt <= design.max_attempts:
        raise InputError(f"attempt {attempt} is not between 1 and {design.max_attempts}")
    if (rt_ms is None) != (record["response"] is None):
        raise InputError("a response and its time must come together")
    if rt_ms and rt_ms > design.longest_rt_ms + LATE_MS and not record["spoiled"]:
        raise InputError(f"a response after {rt_ms:.0f} ms is past the time limit")
    slot = assignment.plan[record["slot"]]
    verdict = design.score(slot, record)
    assert verdict.facts.keys() <= design.facts.keys()  # or exports would have no column for one
    # `shown` comes first, so that exports can read the rest without parsing it.
    details = orjson.dumps(
        {"shown": record["shown"], "timing": record["timing"], "size": record["size"]}
    )
    if len(details) > MAX_RECORD_BYTES:
        raise InputError(f"the record is over the limit of {MAX_RECORD_BYTES:,} bytes")
    if details.count(b"[") + details.count(b"{") > MAX_NESTING and _is_deep(record["shown"]):
        raise InputError(f"the record is nested past the limit of {MAX_NESTING} levels")
    row = {
        "session_id": assignment.session_id,
        "run": record["run"],
        "seq": record["seq"],
        "slot": record["slot"],
        "attempt": attempt,
        "block": slot.block,
        "phase": slot.phase,
        "facts": orjson.dumps(verdict.facts).decode(),
        "expected": verdict.expected,
        "response": record["response"],
        "correct": None if verdict.expected is None else record["response"] == verdict.expected,
        "rt_ms": rt_ms,
        "spoiled": " ".join(record["spoiled"]),
        "too_fast": rt_ms is not None and is_too_fast(rt_ms, design.settings.min_rt_ms),
        "details": details.decode(),
    }
    usable = slot.phase == "main" and verdict.usable and not record["spoiled"]
    # As in the runner, only a wrong or spoiled trial of the main phase comes back.
    failed = record["spoiled"] or (row["correct"] is False and not usable)
    settles = not failed or slot.phase != "main" or attempt == design.max_attempts
    return Scored(row, settles, usable, record["timing"])


def _is_deep(value: object, levels: int = MAX_NESTING) -> bool:
    if not isinstance(value, dict | list):
        return False
    members = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_is_deep(member, levels - 1) for member in members)


def refuse(session_id: int, sent: object, reason: str) -> Refused:
    """Everything is escaped to ASCII, which any database will store."""
    try:
        content = json.dumps(sent)
    except RecursionError:
        content = reprlib.repr(sent).encode("unicode_escape").decode()
    fields = sent if isinstance(sent, dict) else {}
    place = {
        name: value if type(value := fields.get(name)) is int and 0 <= value <= MAX_COUNT else None
        for name in ("run", "seq", "slot", "attempt")
    }
    return Refused(
        {
            "session_id": session_id,
            "digest": hashlib.sha256(content.encode()).hexdigest(),
            **place,
            "reason": reason[:500].encode("unicode_escape").decode(),
            "content": content[:MAX_RECORD_BYTES],
        }
    )
