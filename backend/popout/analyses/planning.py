"""A plan for a draft study: what its settings and stimuli fix, and applying a chosen design."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Json
from sqlalchemy.orm import Session

from popout.errors import ConflictError
from popout.paradigms.factors.settings import FactorSettings
from popout.paradigms.interface import Design
from popout.paradigms.registry import get_paradigm
from popout.paradigms.settings import ParadigmSettings
from popout.storage.database import lock
from popout.storage.tables.accounts import Account
from popout.storage.tables.studies import Role, Status, Study
from popout.studies.access import authorise
from popout.studies.designs import catalogue_of, design_digest
from popout.studies.schemas import StudyChange
from popout.studies.service import change_study
from popout.studies.settings import changed, settings_of
from popout.trials import query
from popout.trials.import_store import imported_count
from popout.web.schemas import In, validated
from popout_analysis.analysis import Dataset
from popout_analysis.parts import Headline
from popout_analysis.planning.plans import PLANNERS, make_plan
from popout_analysis.result import Result
from popout_stimuli.errors import FieldError, InputError, LimitError

MAX_PILOT_TRIALS = 100_000  # since the page reads them itself
SET_BY_THE_STUDY = (
    *("setup_minutes", "items", "pairs", "trials_per_pair", "pause_s"),
    *("images", "trial_s"),
)
SET_BY_FACTORS = (*SET_BY_THE_STUDY, "minutes", "levels", "kappa_width")
_TOO_VARIED = (
    "Of studies with factors, lists or a table of trials, only recognition can be planned, with "
    "factors whose levels everyone sees. For another, plan one condition: duplicate the study, and "
    "clear those settings in the copy."
)

Values = dict[str, Any]
Trying = Callable[[Values], Design]  # the design that these changes to the settings would give


@dataclass(frozen=True)
class _Frame:
    """The options that a study sets, and the changes to its settings that carry out an answer."""

    options: Values
    changes: Callable[[Mapping[str, Any]], Values]
    only: str | None = None  # the one question that can be answered, if not all can


@dataclass(frozen=True)
class Offer:
    """An answer of a plan, and the changes to the settings; None if it is out of reach."""

    answer: Mapping[str, Any]
    headline: Headline
    changes: Values | None


def _search(settings: ParadigmSettings, trying: Trying, minutes: float) -> _Frame:
    design, own = trying({"pairs": {"per_participant": 1, "anchors": 0}}), dict(settings)
    pairs, breaks_s = len(design.units), 30 / max(own["block_trials"], 50)

    def changes(answer: Mapping[str, Any]) -> Values:
        shares = math.ceil(pairs / answer["each"])
        sharing = {"per_participant": answer["each"] if shares > 1 else None, "sharing": "even"}
        quota = math.ceil(answer["participants"] / shares)
        return {"pairs": sharing | {"anchors": 0, "quota": quota}}

    options = {
        "items": len(np.unique(design.units)),
        "pairs": pairs,
        "trials_per_pair": design.trials_per_unit,
        "pause_s": (own["cue_ms"] + own["fixation_ms"] + settings.intertrial_ms) / 1000 + breaks_s,
        "setup_minutes": design.minutes,
    }
    return _Frame(options, changes)


def _recognition(settings: ParadigmSettings, trying: Trying, minutes: float) -> _Frame:
    """The most whole blocks that fit in the time, and that the set has images for."""
    blocks, design = 1, trying({"test_blocks": 1})
    if design.shares > 1:
        raise InputError(_TOO_VARIED)
    if design.minutes > minutes:
        shortest = f"With its practice, one test block takes {math.ceil(design.minutes)} minutes"
        raise FieldError({"minutes": shortest})
    for step in (32, 16, 8, 4, 2, 1):
        try:
            longer = trying({"test_blocks": blocks + step})
        except LimitError:
            continue
        spare = (blocks + step - 1) * dict(settings)["block_trials"] >= len(longer.units)
        if longer.minutes <= minutes and not spare:
            blocks, design = blocks + step, longer
    options = _timing(settings, design, len(design.units))
    return _Frame(options, lambda answer: {"test_blocks": blocks})


def _timing(settings: ParadigmSettings, design: Design, trials: int) -> Values:
    trial_minutes = (design.minutes - settings.minutes(0, 0, 1)) / design.trials
    setup = design.minutes - trials * trial_minutes
    return {"images": trials, "trial_s": 60 * trial_minutes, "setup_minutes": setup}


def _with_factors(study: Study, settings: ParadigmSettings, design: Design) -> _Frame:
    """Its session stays as it is. The factor with the most levels has the fewest trials at each.

    Kappa is not asked about, as lists and cells leave people few trials in common.
    """
    assert design.schedule is not None
    cells, factors = design.cell_trials, design.schedule.factors
    levels = max((len(factor.levels) for factor in factors), default=0)
    between = any(factor.vary == "between_participants" for factor in factors)
    if study.paradigm != "recognition" or levels < 2 or between or sum(cells) > design.trials:
        raise InputError(_TOO_VARIED)
    options = _timing(settings, design, min(cells) * len(cells))
    return _Frame(options | {"minutes": design.minutes, "levels": levels}, lambda _: {}, "effect")


_FRAMES = {"search": _search, "recognition": _recognition}


class Choice(In):
    """One answer of a plan, and the design of the study for which it was made."""

    participants: int
    settings: Json[Values]
    design: str


def plan_study(
    db: Session, account: Account, study: Study, wanted: Mapping[str, Any], pilot_id: int | None
) -> tuple[Result, list[Offer]]:
    """The plan, and those of its answers that hold for the study."""
    check_plannable(study)
    assert study.stimulus_set is not None
    record, settings = PLANNERS[study.paradigm].options, settings_of(study)
    paradigm, catalogue = get_paradigm(study.paradigm), catalogue_of(db, study.stimulus_set)

    def trying(changes: Values) -> Design:
        return paradigm.design(changed(settings, changes), catalogue, study.seed)

    if has_factors(study):
        frame = _with_factors(study, settings, trying({}))
    else:
        frame = _FRAMES[study.paradigm](settings, trying, validated(record, wanted).minutes)
    pilot = None if pilot_id is None else _pilot(db, account, study, pilot_id)
    result = make_plan(study.paradigm, validated(record, {**wanted, **frame.options}), pilot)
    return result, [
        Offer(answer, headline, frame.changes(answer) if answer["participants"] else None)
        for answer, headline in zip(result.summary["answers"], result.headlines, strict=False)
        if frame.only in (None, answer["question"])
    ]


def has_factors(study: Study) -> bool:
    """Whether it has factors, or a table of trials."""
    settings = settings_of(study)
    return isinstance(settings, FactorSettings) and settings.differs_in()


def check_plannable(study: Study) -> None:
    if study.paradigm not in _FRAMES:
        raise ConflictError(f"There is no planning for {study.paradigm} studies.")
    if study.status is not Status.DRAFT:
        raise ConflictError("Only a draft can be planned. Duplicate the study to plan another.")
    if study.stimulus_set is None:
        raise ConflictError("Choose the study's stimulus set first, under Settings.")


def _pilot(db: Session, account: Account, study: Study, pilot_id: int) -> Dataset:
    pilot = authorise(db, pilot_id, account, Role.ANALYST)[0]
    if pilot.paradigm != study.paradigm:
        raise FieldError({"pilot": f"That is a {pilot.paradigm} study"})
    if query.count_trials(db, pilot, "real") + imported_count(db, pilot.id) > MAX_PILOT_TRIALS:
        limit = f"It has over {MAX_PILOT_TRIALS:,} trials. Export them, and use `popout plan`"
        raise FieldError({"pilot": limit})
    if (trials := query.study_trials(db, pilot, "real").frame).empty:
        raise FieldError({"pilot": "That study has no trials of real participants"})
    return Dataset(trials=trials)


def apply(db: Session, account: Account, study: Study, choice: Choice) -> None:
    """Set the sessions' length and the most participants. A second click changes nothing."""
    lock(db, study)
    check_plannable(study)
    settings = settings_of(study)
    if choice.design != design_digest(study):
        same_people = study.recruiting.get("max_participants") == choice.participants
        if same_people and changed(settings, choice.settings) == settings:
            return
        raise ConflictError("The study's settings have changed since this plan. Plan it again.")
    recruiting = {"max_participants": choice.participants}
    change_study(db, account, study, StudyChange(settings=choice.settings, recruiting=recruiting))
