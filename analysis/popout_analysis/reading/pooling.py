"""Several files' trials as one set."""

import dataclasses
import itertools
from pathlib import PurePath

from popout_analysis.reading.blocks import TrialBlocks
from popout_analysis.reading.ready_made import GROUP
from popout_analysis.reading.table import constant, merged
from popout_stimuli.errors import InputError
from popout_stimuli.tables.sources import check_shape


def pooled(parts: list[TrialBlocks]) -> TrialBlocks:
    """The files' trials, with a copy of one counted once, if they can stand in one table."""
    if len(parts) == 1:
        return parts[0]
    check_shape("The set of files", sum(part.rows for part in parts), 1)
    ready = [part for part in parts if "dissimilarity" in part.kinds]
    if ready and (timed := [part for part in parts if "dissimilarity" not in part.kinds]):
        raise InputError(
            f"{timed[0].files[0]} holds response times and {ready[0].files[0]} ready-made "
            "dissimilarities. They are on different scales, so give one kind or the other."
        )
    parts = _without_copies(parts)
    if len(own := [part.files[0] for part in parts if part.stimuli]) > 1:
        raise InputError(f"{own[0]} and {own[1]} each number their own images. Give one at a time.")
    if sum(map(_is_group, parts)) > 1:
        parts = [_as_participant(part) if _is_group(part) else part for part in parts]
    _check_file_names(parts)
    return TrialBlocks.of(itertools.chain(*parts), parts[0].spool, merged(parts))


def _without_copies(parts: list[TrialBlocks]) -> list[TrialBlocks]:
    kept: dict[str, TrialBlocks] = {}
    for part in parts:
        first = kept.setdefault(part.digest if part.rows else part.files[0], part)
        if first is not part and part.rows:
            note = f"{part.files[0]} has the same trials as {first.files[0]}; they count once."
            kept[part.digest] = first.warned(note)
    return list(kept.values())


def _check_file_names(parts: list[TrialBlocks]) -> None:
    seen: dict[str, TrialBlocks] = {}
    for part in parts:
        if part.named_after and (first := seen.setdefault(part.named_after, part)) is not part:
            raise InputError(
                f"{first.files[0]} and {part.files[0]} would both be participant "
                f'"{part.named_after}". Give the files different names, or a participant column.'
            )


def _is_group(part: TrialBlocks) -> bool:
    return "dissimilarity" in part.kinds and part.names("participant") == [GROUP]


def _as_participant(part: TrialBlocks) -> TrialBlocks:
    stem = PurePath(part.files[0]).stem
    named = part.changed(lambda block: block.assign(participant=constant(stem, len(block))))
    note = "Each file of dissimilarities is taken for one participant, named after it."
    return dataclasses.replace(named, named_after=stem).warned(note)
