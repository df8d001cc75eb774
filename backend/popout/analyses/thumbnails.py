"""The small pictures beside the names of items in a result's tables.

An image that is in a stimulus set is only noted, and is drawn by the gallery's route when a page
shows it. Drawing them all beforehand would take a large study longer than its statistics do.
"""

from collections.abc import Collection

import orjson
import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.analyses.service import study_ids
from popout.jobs import service as jobs
from popout.storage.tables.jobs import FileRole, Job
from popout.storage.tables.stimulus_sets import StoredItem
from popout.storage.tables.studies import Study
from popout_analysis import plotting, report
from popout_stimuli.images import encode_png
from popout_stimuli.sets import StimulusSet

_DIGESTS = "digests.json"
_SIZE_PX = 80


def stored_form(db: Session, job: Job, stimuli: StimulusSet) -> dict[str, bytes]:
    """The files to keep with the result, from which `addresses` finds each item's picture."""
    in_sets = set(db.scalars(sa.select(StoredItem.digest).where(_in_sets_of(job))))
    noted = {item: digest for item, digest in stimuli.digests().items() if digest in in_sets}
    made = [item for item in stimuli.names if item not in noted]
    drawn = stimuli.map(lambda item: encode_png(plotting.thumbnail(stimuli, item, _SIZE_PX)), made)
    files = {_file_of(item): png for item, png in zip(made, drawn, strict=True)}
    return files | {_DIGESTS: orjson.dumps(noted)}


def addresses(db: Session, job: Job, items: Collection[str]) -> dict[str, str]:
    """For an `<img>`, by item. There is none for an image that the studies no longer have."""
    files = jobs.find_files(db, job.id, FileRole.OUTPUT, [_DIGESTS, *map(_file_of, items)])
    noted = orjson.loads(files.get(_DIGESTS, b"{}"))
    digests = {item: noted[item] for item in items if item in noted}
    columns = StoredItem.digest, StoredItem.stimulus_set_id, StoredItem.id
    wanted = sa.select(*columns).where(_in_sets_of(job), StoredItem.digest.in_(digests.values()))
    routes = {
        digest: f"/api/v1/stimulus-sets/{set_id}/items/{item_id}/thumbnail"
        for digest, set_id, item_id in db.execute(wanted)
    }
    drawn = {item: files[_file_of(item)] for item in items if _file_of(item) in files}
    found = {item: report.data_url(png, "image/png") for item, png in drawn.items()}
    return found | {item: routes[digest] for item, digest in digests.items() if digest in routes}


def _file_of(item: str) -> str:
    return f"thumbnails/{item}"


def _in_sets_of(job: Job) -> sa.ColumnElement[bool]:
    """Whoever may read the result may see these."""
    sets = sa.select(Study.stimulus_set_id).where(Study.id.in_(study_ids(job)))
    return StoredItem.stimulus_set_id.in_(sets)
