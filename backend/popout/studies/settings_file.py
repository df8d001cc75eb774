"""A study as a YAML or JSON file, to keep, share or edit."""

import hashlib
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import chain, takewhile
from typing import Any, cast

import orjson
import yaml
from pydantic import Field
from sqlalchemy.orm import Session

from popout.stimulus_sets.access import find_set, visible_sets
from popout.stimulus_sets.store import MAX_ITEMS
from popout.storage.tables.accounts import Account
from popout.storage.tables.stimulus_sets import StoredSet
from popout.storage.tables.studies import Study
from popout.studies.designs import catalogue_of
from popout.studies.schemas import StudyIn
from popout.studies.service import create_study, definition
from popout.web.schemas import In, validated
from popout_stimuli.errors import FieldError, InputError, LimitError
from popout_stimuli.tables import NamedBytes, read_text

MAX_BYTES = 32 * 2**20
MAX_DEPTH = 10

_MAPPING_START, _MAPPING_END = yaml.MappingStartEvent(None, None, True), yaml.MappingEndEvent()
_SEQUENCE_START, _SEQUENCE_END = yaml.SequenceStartEvent(None, None, True), yaml.SequenceEndEvent()
_RESOLVER = yaml.resolver.Resolver()


class SetContent(In):
    """A stimulus set, known by what it holds, since its id means nothing on another server."""

    name: str
    images: int = Field(ge=1, le=MAX_ITEMS)
    sha256: str
    """Of every image's name and file."""

    @classmethod
    def of(cls, db: Session, stored: StoredSet) -> SetContent:
        catalogue = catalogue_of(db, stored)
        files = sorted(zip(catalogue.names, catalogue.digests or (), strict=True))
        sha256 = hashlib.sha256(orjson.dumps(files)).hexdigest()
        return cls(name=stored.name, images=stored.item_count, sha256=sha256)


class SettingsFile(StudyIn):
    """Only the command line reads the paths, which are relative to the file."""

    images: str | None = None
    """A folder of images, to store as the study's stimulus set."""
    items: str | None = None
    """Their item table, if it is not the folder's `items.csv`."""
    background: str | None = None
    stimulus_set: SetContent | None = None
    """The images that these settings were used with."""


def write_settings(db: Session, study: Study) -> str:
    values = definition(study).model_dump(
        mode="json", exclude={"preset", "stimulus_set_id", "status"}
    )
    if study.stimulus_set:
        values["stimulus_set"] = SetContent.of(db, study.stimulus_set).model_dump()
    start = yaml.StreamStartEvent(), yaml.DocumentStartEvent()
    end = yaml.DocumentEndEvent(), yaml.StreamEndEvent()
    events: list[yaml.Event] = [*start]
    _add_events(values, events, lru_cache(None, typed=True)(_scalar))
    return str(yaml.emit([*events, *end], Dumper=yaml.CSafeDumper, allow_unicode=True, width=100))


def _add_events(value: Any, events: list[yaml.Event], scalar: Callable[[Any], yaml.Event]) -> None:
    """As `yaml.dump` would, in a quarter of its time where thousands of pairs are listed."""
    if isinstance(value, dict):
        events.append(_MAPPING_START)
        for member in chain.from_iterable(value.items()):
            _add_events(member, events, scalar)
        events.append(_MAPPING_END)
    elif isinstance(value, list):
        events.append(_SEQUENCE_START)
        for member in value:
            _add_events(member, events, scalar)
        events.append(_SEQUENCE_END)
    else:
        events.append(scalar(value))


def _scalar(value: object) -> yaml.Event:
    """Quoted wherever YAML would take it for something of another type."""
    node = yaml.representer.SafeRepresenter().represent_data(value)
    is_plain = node.tag == _RESOLVER.resolve(yaml.ScalarNode, node.value, (True, False))
    return yaml.ScalarEvent(None, None, (is_plain, True), node.value)


def read_settings(file: NamedBytes) -> SettingsFile:
    if len(file.data) > MAX_BYTES:
        raise LimitError(f"{file.name} is over the limit of {MAX_BYTES // 2**20} MB for settings.")
    text = read_text(file)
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


def create_from_file(db: Session, account: Account, wanted: SettingsFile, file_name: str) -> Study:
    if named := wanted.stimulus_set:
        wanted.stimulus_set_id = _named_set(db, account, named, wanted.stimulus_set_id, file_name)
    try:
        return create_study(db, account, wanted)
    except FieldError as error:
        raise InputError(f"{file_name}: {error}.") from None


def _named_set(
    db: Session, account: Account, named: SetContent, chosen_id: int | None, file_name: str
) -> int | None:
    """The chosen set, which must be the one that the file names; or else any that is."""
    if chosen_id is None:
        alike = db.scalars(visible_sets(account).where(StoredSet.item_count == named.images)).all()
        return next(
            (one.id for one in alike if SetContent.of(db, one).sha256 == named.sha256), None
        )
    chosen = SetContent.of(db, find_set(db, account, chosen_id))
    if chosen.sha256 != named.sha256:
        raise InputError(
            f'{file_name} is for the stimulus set "{named.name}" ({named.images:,} images), but '
            f'"{chosen.name}" ({chosen.images:,} images) has other images or names. '
            "To use these settings with it all the same, delete `stimulus_set` from the file."
        )
    return chosen_id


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
