"""A study as a YAML or JSON file, to keep, share or edit."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any, cast

import orjson
import yaml
from sqlalchemy.orm import Session

from popout.accounts.tables import Account
from popout.errors import FieldError
from popout.studies.schemas import StudyIn
from popout.studies.service import create_study, definition
from popout.studies.tables import Study
from popout.web.schemas import validated
from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.tables import NamedBytes
from popout_stimuli.tables.sources import decode

MAX_BYTES = 32 * 2**20
MAX_DEPTH = 10


class SettingsFile(StudyIn):
    """Only the command line reads the paths, which are relative to the file."""

    images: str | None = None
    """A folder of images, to store as the study's stimulus set."""
    items: str | None = None
    """Their item table, if it is not the folder's `items.csv`."""
    background: str | None = None


def write_settings(study: Study) -> str:
    """Without the stimulus set's id, which means something else on another server."""
    values = definition(study).model_dump(
        mode="json", exclude={"preset", "stimulus_set_id", "status"}
    )
    return yaml.dump(
        values, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True, width=100
    )


def read_settings(file: NamedBytes) -> SettingsFile:
    if len(file.data) > MAX_BYTES:
        raise LimitError(f"{file.name} is over the limit of {MAX_BYTES // 2**20} MB for settings.")
    text = decode(file)
    try:
        values = orjson.loads(text) if text.lstrip().startswith("{") else _read_yaml(text)
    except orjson.JSONDecodeError as error:
        raise InputError(f"{file.name}, line {error.lineno}: {error.msg}.") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = " Indent with spaces, not tabs." if re.search(r"^ *\t", text, re.MULTILINE) else ""
        raise InputError(f"{file.name}, line {line}: {error.problem}.{hint}") from error
    except yaml.YAMLError as error:
        raise InputError(
            f"{file.name} holds a control character. Save it as plain text."
        ) from error
    if not isinstance(values, dict):
        raise InputError(f"{file.name} should hold settings as `name: value`, in YAML or JSON.")
    try:
        return validated(SettingsFile, values)
    except FieldError as error:
        raise InputError(f"{file.name}: {error}.") from None


def import_study(
    db: Session, account: Account, file: NamedBytes, stimulus_set_id: int | None
) -> Study:
    """A study from an uploaded file. The server never opens a path that such a file names."""
    wanted = read_settings(file)
    wanted.stimulus_set_id = stimulus_set_id or wanted.stimulus_set_id
    if wanted.images and wanted.stimulus_set_id is None:
        raise InputError(
            f"{file.name} names a folder of images, which only `popout study create` can read. "
            "Upload them as a stimulus set, and choose that."
        )
    return create_from_file(db, account, wanted, file.name)


def create_from_file(db: Session, account: Account, wanted: StudyIn, file_name: str) -> Study:
    try:
        return create_study(db, account, wanted)
    except FieldError as error:
        raise InputError(f"{file_name}: {error}.") from None


def _read_yaml(text: str) -> Any:
    events = yaml.parse(text, yaml.CSafeLoader)
    documents = [
        _value(next(events), events, 0) for e in events if isinstance(e, yaml.DocumentStartEvent)
    ]
    filled = [document for document in documents if document is not None]
    return filled[0] if len(filled) == 1 else None


def _value(event: yaml.Event, events: Iterator[yaml.Event], depth: int) -> Any:
    """Every scalar stays text until its setting gives it a type.

    YAML's own rules would read the item `007` as 7, the language `no` as false and `010` ms as 8,
    and would let a repeated key pass.
    """
    if isinstance(event, yaml.ScalarEvent):
        is_null = not event.style and event.value in ("", "~", "null", "Null", "NULL")
        return None if is_null else event.value
    if isinstance(event, yaml.AliasEvent):
        raise _fault(event, "aliases are not supported; write the value out")
    if depth == MAX_DEPTH:
        raise _fault(event, f"this is nested past the limit of {MAX_DEPTH} levels")
    members = takewhile(lambda each: not isinstance(each, yaml.CollectionEndEvent), events)
    if isinstance(event, yaml.SequenceStartEvent):
        return [_value(member, events, depth + 1) for member in members]
    mapping = {}
    for key in members:
        if not isinstance(key, yaml.ScalarEvent):
            raise _fault(key, "a setting's name should be plain text")
        if key.value in mapping:
            raise _fault(key, f'"{key.value}" is given twice')
        mapping[key.value] = _value(next(events), events, depth + 1)
    return mapping


def _fault(event: yaml.Event, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=cast(yaml.Mark, event.start_mark))
