from typing import Annotated, Literal

from fastapi import APIRouter, File, Form, Response, UploadFile

from popout.accounts.access import CurrentAccount
from popout.stimulus_sets import model_tables, service, store
from popout.stimulus_sets.access import OwnedSet, ReadableSet, visible_sets
from popout.stimulus_sets.schemas import (
    ItemOut,
    ModelTableIn,
    ModelTableOut,
    SetName,
    StimulusSetOut,
    TwoPartIn,
    UploadOptions,
)
from popout.storage.search import contains
from popout.storage.tables.stimulus_sets import StoredSet
from popout.web.dependencies import Database, Id
from popout.web.downloads import download, file_response
from popout.web.paging import Page, Paging
from popout.web.schemas import SearchText, validated
from popout_stimuli.tables import csv_bytes

router = APIRouter(prefix="/stimulus-sets", tags=["Stimulus sets"])


@router.get("")
def list_stimulus_sets(
    account: CurrentAccount, paging: Paging, db: Database, search: SearchText = ""
) -> Page[StimulusSetOut]:
    """Your own sets and those of your studies, newest first. `search` matches part of the name."""
    query = visible_sets(account).where(contains(StoredSet.name, search))
    return paging.fetch(db, query, StoredSet.id, StimulusSetOut.model_validate, newest_first=True)


@router.post("", status_code=201)
def upload_stimulus_set(
    account: CurrentAccount,
    db: Database,
    name: Annotated[str, Form(examples=["Letters"])],
    files: Annotated[list[UploadFile], File(description="Images, or zip archives of them.")],
    items: Annotated[UploadFile | None, File(description="The item table.")] = None,
    background: Annotated[str | None, Form(examples=["black"])] = None,
) -> StimulusSetOut:
    """Store a set, or nothing at all if one image is bad.

    An `items.csv` among the files serves as the item table. With a table, the set is the images
    that it lists. The background defaults to the commonest colour along the images' borders.
    """
    options = validated(UploadOptions, {"name": name, "background": background})
    return StimulusSetOut.model_validate(service.upload_set(db, account, options, files, items))


@router.post("/two-part", status_code=201)
def generate_two_part_set(
    account: CurrentAccount, wanted: TwoPartIn, db: Database
) -> StimulusSetOut:
    """Draw 49 objects: every pairing of seven parts, at the two ends of a stem."""
    return StimulusSetOut.model_validate(service.generate_two_part(db, account, wanted))


@router.get("/{stimulus_set_id}")
def get_stimulus_set(stored: ReadableSet) -> StimulusSetOut:
    return StimulusSetOut.model_validate(stored)


@router.patch("/{stimulus_set_id}")
def rename_stimulus_set(stored: OwnedSet, change: SetName) -> StimulusSetOut:
    """Its images and its item table never change."""
    stored.name = change.name
    return StimulusSetOut.model_validate(stored)


@router.delete("/{stimulus_set_id}", status_code=204)
def delete_stimulus_set(stored: OwnedSet, account: CurrentAccount, db: Database) -> None:
    """Refused while a study uses the set."""
    service.delete_set(db, account, stored)


@router.get("/{stimulus_set_id}/items")
def list_items(
    stored: ReadableSet, paging: Paging, db: Database, search: SearchText = ""
) -> Page[ItemOut]:
    """`search` matches part of the name."""
    return service.items(db, stored, paging, search)


@router.get("/{stimulus_set_id}/items.csv", **file_response("text/csv"))
def download_item_table(stored: ReadableSet, db: Database) -> Response:
    return download(csv_bytes(store.item_table(db, stored)), "items.csv", "text/csv")


@router.get("/{stimulus_set_id}/items/{item_id}/image", **file_response("image/png"))
def get_item_image(stored: ReadableSet, item_id: Id, db: Database) -> Response:
    """The image at its own size, upright and on the set's background."""
    return _png(service.picture(db, stored, item_id))


@router.get("/{stimulus_set_id}/items/{item_id}/thumbnail", **file_response("image/png"))
def get_item_thumbnail(stored: ReadableSet, item_id: Id, db: Database) -> Response:
    """A small square, without the margins that all the set's images share."""
    return _png(service.thumbnail(db, stored, item_id))


@router.get("/{stimulus_set_id}/tables")
def list_model_tables(stored: ReadableSet, db: Database) -> list[ModelTableOut]:
    """The distances and features that analyses of this set's studies can name as models."""
    return [ModelTableOut.model_validate(one) for one in model_tables.of_set(db, stored.id)]


@router.post("/{stimulus_set_id}/tables", status_code=201)
def upload_model_table(
    stored: OwnedSet,
    account: CurrentAccount,
    db: Database,
    name: Annotated[str, Form(examples=["IT cortex"])],
    kind: Annotated[Literal["distances", "features"], Form()],
    file: UploadFile,
) -> ModelTableOut:
    """Add a matrix or a table of pairs, or a row of features for each item, as `KIND:NAME`.

    A table never changes. To replace one, delete it: results that used it are then stale.
    """
    wanted = validated(ModelTableIn, {"name": name, "kind": kind})
    return ModelTableOut.model_validate(model_tables.add(db, account, stored, wanted, file))


@router.get("/{stimulus_set_id}/tables/{table_id}", **file_response("application/octet-stream"))
def download_model_table(stored: ReadableSet, table_id: Id, db: Database) -> Response:
    """The file as it was uploaded."""
    table = model_tables.find(db, stored, table_id)
    return download(table.content, table.file_name, "application/octet-stream")


@router.delete("/{stimulus_set_id}/tables/{table_id}", status_code=204)
def delete_model_table(
    stored: OwnedSet, table_id: Id, account: CurrentAccount, db: Database
) -> None:
    """Results that used it stay, and are stale."""
    model_tables.delete(db, account, stored, table_id)


def _png(content: bytes) -> Response:
    headers = {"Cache-Control": "private, max-age=600"}
    return Response(content, media_type="image/png", headers=headers)
