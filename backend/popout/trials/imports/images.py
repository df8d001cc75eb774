"""Images that come with imported trials: they become the study's, or must be the study's."""

import dataclasses
import hashlib
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

import pandas as pd
from sqlalchemy.orm import Session

from popout.stimulus_sets import image_store
from popout.storage.tables.stimulus_sets import StoredSet
from popout.studies.designs import catalogue_of
from popout.trials import import_store
from popout_analysis.reading import NamedBytes, TrialFormat, TrialTable, read_items
from popout_stimuli import images
from popout_stimuli.errors import InputError
from popout_stimuli.names import NameIndex
from popout_stimuli.sets import ImageFile, StimulusSet


def with_images(
    table: TrialTable,
    trial_format: TrialFormat,
    files: Mapping[str, ImageFile],
    item_tables: Sequence[NamedBytes],
) -> TrialTable:
    """The trials with the images that lay beside them, or a warning that says why not.

    The set is the folders that hold their items, so that a figure elsewhere is not in it.
    """
    if table.stimuli or not files:
        return table
    try:
        index = NameIndex(files, "the upload")
        found = filter(None, map(index.find, trial_format.item_names(table.frame)))
        folders = {PurePosixPath(name).parent for name in found}
        if not folders:
            raise InputError(f'No trial names any of the images, such as "{min(files)}".')
        own = {name: file for name, file in files.items() if PurePosixPath(name).parent in folders}
        stimuli = StimulusSet.from_files(own, place="the upload")
        stimuli.verify()
    except InputError as error:
        warning = f"The images will not be used. {error}"
        return dataclasses.replace(table, warnings=(*table.warnings, warning))
    if len(item_tables) > 1:
        first, second = (one.name for one in item_tables[:2])
        raise InputError(f"Both {first} and {second} look like the item table. Keep one.")
    if item_tables:
        stimuli = stimuli.with_items(read_items(item_tables[0]))
    return dataclasses.replace(table, stimuli=stimuli)


def check_same(db: Session, own: StoredSet, sent: StimulusSet, items: list[str]) -> None:
    """Refuse trials whose images are not the ones that models would be shown for them."""
    catalogue = catalogue_of(db, own)
    digests = dict(zip(catalogue.names, catalogue.digests or (), strict=True))
    ours, theirs = (
        NameIndex(digests, "the study's stimulus set"),
        NameIndex(sent.names, "the upload"),
    )
    for item in items:
        if (name := theirs.find(item)) is None:
            continue
        digest = digests.get(ours.find(item) or "")
        if digest and (digest == sent.digest(name) or _same_pixels(db, digest, sent, name)):
            continue
        fault = "has another image of that name" if digest else "does not have it"
        raise InputError(
            f'The upload has the image "{name}", but the study\'s stimulus set, "{own.name}", '
            f"{fault}. Import these trials into a study that has no set, which will take theirs."
        )


def _same_pixels(db: Session, digest: str, sent: StimulusSet, name: str) -> bool:
    def pixels(content: bytes) -> tuple[tuple[int, int], bytes]:
        with images.decoded(content, name) as image:
            return image.size, hashlib.sha256(image.convert("RGBA").tobytes()).digest()

    return pixels(image_store.read_image(db, digest)) == pixels(sent.read(name))


def keep(db: Session, import_id: int, stimuli: StimulusSet) -> None:
    """Store a previewed import's images until it is committed."""
    files = [(name, stimuli.read(name)) for name in stimuli.names]
    import_store.write_chunks(
        db, import_id, pd.DataFrame(files, columns=["item", "file"]), "images"
    )
    if stimuli.items is not None:
        import_store.write_chunks(db, import_id, stimuli.items, "items")


def kept(db: Session, import_id: int) -> StimulusSet | None:
    chunks = import_store.read_chunks(db, import_id, "images")
    files = {item: file for chunk in chunks for item, file in chunk.itertuples(index=False)}
    items = list(import_store.read_chunks(db, import_id, "items"))
    return (
        StimulusSet.from_files(files, items=pd.concat(items) if items else None) if files else None
    )
