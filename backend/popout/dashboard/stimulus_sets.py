"""Stimulus sets: the list, uploading or drawing one, and the gallery."""

from collections.abc import Iterable

import sqlalchemy as sa
from fastapi import APIRouter, Request, Response
from sqlalchemy.orm import Session

from popout.accounts.access import CurrentAccount
from popout.stimulus_sets import model_tables, service
from popout.stimulus_sets.access import OwnedSet, ReadableSet, owns, usable_sets, visible_sets
from popout.stimulus_sets.schemas import (
    ModelTableIn,
    SetName,
    StimulusSetOut,
    TwoPartIn,
    UploadOptions,
)
from popout.storage.tables.accounts import Account
from popout.storage.tables.stimulus_sets import StoredItem, StoredSet
from popout.web.dependencies import Database, Id
from popout.web.forms import Form, Posted, refused, uploaded
from popout.web.once import PageRoute
from popout.web.paging import Paging
from popout.web.schemas import SearchText
from popout.web.templates import redirect, render
from popout_stimuli.errors import PopoutError

router = APIRouter(prefix="/stimulus-sets", route_class=PageRoute)

UPLOAD, TWO_PART, NAME = Form(UploadOptions), Form(TwoPartIn), Form(SetName)
_UPLOAD, _TWO_PART = "stimulus_sets/upload.html", "stimulus_sets/draw.html"
TABLE, _TABLE = Form(ModelTableIn), "stimulus_sets/add_table.html"


def sample_items(db: Session, set_ids: Iterable[int | None], count: int) -> dict[int, list[int]]:
    """For each set, the ids of a few items spread through it, to stand for it as thumbnails."""
    samples = {}
    wanted = StoredSet.id.in_({set_id for set_id in set_ids if set_id})
    of_set = sa.select(StoredItem.id).where(StoredItem.stimulus_set_id == StoredSet.id)
    one_item = of_set.order_by(StoredItem.name).limit(1).scalar_subquery()
    for set_id, size, known in db.execute(
        sa.select(StoredSet.id, StoredSet.item_count, one_item).where(wanted)
    ):
        # Items are numbered as they are stored, so steps from one find others without a scan.
        step = max(1, (size - 1) // (count - 1))
        near = StoredItem.id.in_(range(known - size // step * step, known + size, step))
        found = sa.select(StoredItem.id).where(near, StoredItem.stimulus_set_id == set_id)
        samples[set_id] = sorted(db.scalars(found))[:count]
    return samples


def set_choices(db: Session, account: Account) -> list[tuple[int | None, str]]:
    """For a menu of the sets that a study could use, newest first."""
    sets = db.scalars(usable_sets(account).order_by(StoredSet.id.desc()))
    choices = [(stored.id, f"{stored.name} ({stored.item_count:,} images)") for stored in sets]
    return [*choices, (None, "None: only imported trials")]


@router.get("")
def stimulus_sets_page(
    account: CurrentAccount, paging: Paging, request: Request, db: Database
) -> Response:
    page = paging.fetch(
        db, visible_sets(account), StoredSet.id, StimulusSetOut.model_validate, newest_first=True
    )
    samples = sample_items(db, (stored.id for stored in page.items), 5)
    return render(request, "stimulus_sets/list.html", page=page, samples=samples)


@router.get("/new")
def upload_page(_: CurrentAccount, request: Request) -> Response:
    return render(request, _UPLOAD, form=UPLOAD.fields())


@router.post("/new")
def submit_upload(
    posted: Posted, account: CurrentAccount, request: Request, db: Database
) -> Response:
    values = UPLOAD.read(posted)
    table = next(iter(uploaded(posted, "items")), None)
    try:
        stored = service.upload_set(
            db, account, UPLOAD.check(values), uploaded(posted, "files"), table
        )
    except PopoutError as error:
        return refused(request, db, error, _UPLOAD, form=UPLOAD.fields(values))
    return redirect(f"/stimulus-sets/{stored.id}")


@router.get("/two-part")
def two_part_page(_: CurrentAccount, request: Request) -> Response:
    return render(request, _TWO_PART, form=TWO_PART.fields())


@router.post("/two-part")
def submit_two_part(
    posted: Posted, account: CurrentAccount, request: Request, db: Database
) -> Response:
    values = TWO_PART.read(posted)
    try:
        stored = service.generate_two_part(db, account, TWO_PART.check(values))
    except PopoutError as error:
        return refused(request, db, error, _TWO_PART, form=TWO_PART.fields(values))
    return redirect(f"/stimulus-sets/{stored.id}")


@router.get("/{stimulus_set_id}")
def gallery_page(
    stored: ReadableSet,
    account: CurrentAccount,
    paging: Paging,
    request: Request,
    db: Database,
    search: SearchText = "",
) -> Response:
    return render(
        request,
        "stimulus_sets/gallery.html",
        stored=stored,
        page=service.items(db, stored, paging, search),
        tables=model_tables.of_set(db, stored.id),
        name_form=NAME.fields({"name": stored.name}) if owns(account, stored) else None,
    )


@router.get("/{stimulus_set_id}/add-table")
def model_table_page(stored: OwnedSet, request: Request) -> Response:
    return render(request, _TABLE, stored=stored, form=TABLE.fields())


@router.post("/{stimulus_set_id}/add-table")
def submit_model_table(
    posted: Posted, stored: OwnedSet, account: CurrentAccount, request: Request, db: Database
) -> Response:
    values, file = TABLE.read(posted), next(iter(uploaded(posted, "file")), None)
    try:
        model_tables.add(db, account, stored, TABLE.check(values), file)
    except PopoutError as error:
        return refused(request, db, error, _TABLE, stored=stored, form=TABLE.fields(values))
    return redirect(f"/stimulus-sets/{stored.id}#tables")


@router.post("/{stimulus_set_id}/tables/{table_id}/delete")
def submit_model_table_deletion(
    stored: OwnedSet, table_id: Id, account: CurrentAccount, db: Database
) -> Response:
    model_tables.delete(db, account, stored, table_id)
    return redirect(f"/stimulus-sets/{stored.id}#tables")


@router.post("/{stimulus_set_id}/name")
def submit_set_name(posted: Posted, stored: OwnedSet) -> Response:
    stored.name = NAME.check(NAME.read(posted)).name
    return redirect(f"/stimulus-sets/{stored.id}?saved")


@router.post("/{stimulus_set_id}/delete")
def submit_set_deletion(stored: OwnedSet, account: CurrentAccount, db: Database) -> Response:
    service.delete_set(db, account, stored)
    return redirect("/stimulus-sets")
