"""The models that an analysis names. On a server none is a file: tables come from the set."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from sqlalchemy.orm import Session

from popout.stimulus_sets import model_tables
from popout.storage.database import Storage
from popout.storage.tables.stimulus_sets import StoredModelTable, StoredSet
from popout.storage.tables.studies import Study
from popout_analysis.model_tables import table_model
from popout_analysis.models.interface import ModelError
from popout_analysis.models.remote_names import check_remote_name
from popout_analysis.models.tables import COLUMN, DISTANCES, FEATURES, TableModel, table_kind
from popout_stimuli.errors import FieldError, InputError
from popout_stimuli.options import Options
from popout_stimuli.tables import NamedBytes, column_key


def names_in(options: Options) -> list[str]:
    return [name for names in options.model_names().values() for name in names]


def check(db: Session, studies: Sequence[Study], options: Options) -> None:
    """Refuse at once a name that the worker could only fail on."""
    for field, names in options.model_names().items():
        try:
            for name in names:
                if table_kind(name):
                    _check_table(db, studies, name)
                else:
                    check_remote_name(name)
        except ModelError as error:
            raise FieldError({f"options.{field}": str(error)}) from error


def _check_table(db: Session, studies: Sequence[Study], name: str) -> None:
    sets = [db.get(StoredSet, one.stimulus_set_id) for one in studies if one.stimulus_set_id]
    if len(sets) < len(studies):
        raise ModelError(
            f'"{name[:100]}" would come from the study\'s stimulus set, and there is none. Give '
            "the study a set in its settings, and upload the table on that set's page."
        )
    if table_kind(name) == COLUMN:
        known = [f"{COLUMN}:{column}" for one in sets if one for column in one.columns]
        name = f"{COLUMN}:{column_key(name.partition(':')[2])}"
    elif len(set(sets)) > 1:
        raise ModelError(
            f'"{name[:100]}" belongs to one stimulus set, and these studies use several.'
        )
    else:
        known = [one.model for one in model_tables.of_set(db, studies[0].stimulus_set_id)]
    if name not in known:
        offer = f"It has {', '.join(known[:20])}." if known else "Tables are uploaded on its page."
        raise ModelError(f'The stimulus set has no "{name[:100]}". {offer}')


def digests(db: Session, study_ids: Sequence[int], names: Iterable[str]) -> dict[str, str | None]:
    """What each uploaded table among these names holds now; None if it is gone."""
    return _digests(_stored(db, study_ids, names))


@dataclass(frozen=True)
class Tables:
    """The uploaded tables that an analysis names, and their `digests` when it began."""

    models: dict[str, TableModel]
    digests: dict[str, str | None]

    @classmethod
    def of(cls, storage: Storage, study_ids: Sequence[int], options: Options) -> Tables:
        with storage.session() as db:
            stored = _stored(db, study_ids, names_in(options))
        models = {
            name: table_model(name, name.partition(":")[0], partial(_file, storage, one))
            for name, one in stored.items()
        }
        return cls(models, _digests(stored))


def _digests(stored: dict[str, StoredModelTable | None]) -> dict[str, str | None]:
    return {name: one.digest if one else None for name, one in stored.items()}


def _stored(
    db: Session, study_ids: Sequence[int], names: Iterable[str]
) -> dict[str, StoredModelTable | None]:
    if not (wanted := [name for name in names if table_kind(name) in (DISTANCES, FEATURES)]):
        return {}
    studies = (db.get(Study, n) for n in study_ids)
    sets = {study.stimulus_set_id if study else None for study in studies}
    known = {one.model: one for one in model_tables.of_set(db, sets.pop()) if not sets}
    return {name: known.get(name) for name in wanted}


def _file(storage: Storage, table: StoredModelTable | None) -> NamedBytes:
    with storage.session() as db:
        if found := table and db.get(StoredModelTable, table.id):
            return NamedBytes(found.file_name, found.content)
    raise InputError("It is no longer among the stimulus set's tables.")
