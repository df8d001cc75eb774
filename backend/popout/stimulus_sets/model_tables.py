"""A user's own distances and features, kept with the set whose items they describe."""

import hashlib
from collections.abc import Sequence
from pathlib import PurePosixPath

import sqlalchemy as sa
from sqlalchemy.orm import Session
from starlette.datastructures import UploadFile

from popout.accounts import audit
from popout.errors import ConflictError, NotFoundError
from popout.stimulus_sets import store
from popout.stimulus_sets.schemas import ModelTableIn
from popout.storage.database import lock
from popout.storage.tables.accounts import Account
from popout.storage.tables.stimulus_sets import StoredModelTable, StoredSet
from popout_analysis.model_tables import table_model
from popout_analysis.models.interface import ModelError
from popout_stimuli.errors import FieldError, InputError, LimitError
from popout_stimuli.tables import NamedBytes

MAX_TABLES = 100


def of_set(db: Session, stimulus_set_id: int | None) -> Sequence[StoredModelTable]:
    query = sa.select(StoredModelTable).filter_by(stimulus_set_id=stimulus_set_id)
    return db.scalars(query.order_by(StoredModelTable.id)).all()


def find(db: Session, stored: StoredSet, table_id: int) -> StoredModelTable:
    table = db.get(StoredModelTable, table_id)
    if table is None or table.stimulus_set_id != stored.id:
        raise NotFoundError(f'There is no table {table_id} in "{stored.name}".')
    return table


def add(
    db: Session, account: Account, stored: StoredSet, wanted: ModelTableIn, file: UploadFile | None
) -> StoredModelTable:
    """Keep the table if an analysis could read it. The same one again changes nothing."""
    if file is None:
        raise FieldError({"file": "Choose a file."})
    model = f"{wanted.kind}:{wanted.name}"
    file_name = "".join(filter(str.isprintable, PurePosixPath(file.filename or "table").name))
    upload = NamedBytes(file_name[-200:], file.file.read())
    names = store.item_table(db, stored)["item"].tolist()
    try:
        rows = table_model(model, wanted.kind, lambda: upload).rows_of(names)
    except (ModelError, InputError) as error:
        raise FieldError({"file": str(error)}) from error
    lock(db, stored)
    digest, others = hashlib.sha256(upload.data).hexdigest(), of_set(db, stored.id)
    if same := next((one for one in others if one.model == model), None):
        if same.digest == digest:
            return same
        raise ConflictError(f'The set already has "{model}". Delete it, or choose another name.')
    if len(others) >= MAX_TABLES:
        raise LimitError(f"The set has {MAX_TABLES} tables, which is the limit.")
    table = StoredModelTable(
        stimulus_set_id=stored.id,
        model=model,
        file_name=upload.name,
        digest=digest,
        item_count=int((rows >= 0).sum()),
        content=upload.data,
    )
    db.add(table)
    db.flush()
    audit.record(db, account, "model_table.add", stimulus_set=stored.name, model=model)
    return table


def delete(db: Session, account: Account, stored: StoredSet, table_id: int) -> None:
    """Results that used it stay, and are stale."""
    lock(db, stored)
    table = find(db, stored, table_id)
    audit.record(db, account, "model_table.delete", stimulus_set=stored.name, model=table.model)
    db.delete(table)
