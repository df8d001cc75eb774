"""The lists of models on an analysis's form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session
from starlette.datastructures import FormData

from popout.stimulus_sets import model_tables
from popout.storage.tables.stimulus_sets import StoredSet
from popout.storage.tables.studies import Study
from popout_analysis.analysis import Analysis
from popout_analysis.models import offers
from popout_analysis.models.lookup import GROUPS
from popout_analysis.models.offers import Offer
from popout_analysis.models.tables import COLUMN, FEATURES, table_kind
from popout_stimuli.options import Use

_MAIN = "models"
_SCORE_THE_ENSEMBLE = ("search", "evaluation")  # the others need a distance for every pair


@dataclass(frozen=True, kw_only=True)
class Menu:
    """One option's choices, by heading. Any name that is `chosen` and not offered is `typed`."""

    name: str
    label: str
    help: str
    is_main: bool
    sections: Mapping[str, Sequence[Offer]]
    chosen: Sequence[str]

    @property
    def typed(self) -> list[str]:
        offered = {offer.name for own in self.sections.values() for offer in own}
        return [name for name in self.chosen if name not in offered]


def field_names(kind: Analysis[Any]) -> list[str]:
    """The analysis's options that name models."""
    return [name for name, one in kind.options.model_fields.items() if Use.of(one).names_model]


def read(kind: Analysis[Any], posted: FormData) -> dict[str, list[str]]:
    """The ticked and the typed names of each of those options."""
    texts = {name: posted.getlist(f"options.{name}") for name in field_names(kind)}
    lines = {name: "\n".join(map(str, own)).splitlines() for name, own in texts.items()}
    return {
        name: [*dict.fromkeys(filter(None, map(str.strip, own)))] for name, own in lines.items()
    }


def menus(db: Session, study: Study, kind: Analysis[Any], options: Mapping[str, Any]) -> list[Menu]:
    """A study with no stimulus set has nothing to run a model on, and so no choices."""
    sections = _sections(db, study, kind)
    several = (*GROUPS, offers.ENSEMBLE.name)
    single = {h: [one for one in own if one.name not in several] for h, own in sections.items()}
    return [
        Menu(
            name=f"options.{name}",
            label=kind.options.model_fields[name].title or name.capitalize(),
            help="" if name == _MAIN else kind.options.model_fields[name].description or "",
            is_main=name == _MAIN,
            sections=sections if name == _MAIN else single,
            chosen=options.get(name, ()),
        )
        for name in field_names(kind)
    ]


def _sections(db: Session, study: Study, kind: Analysis[Any]) -> dict[str, Sequence[Offer]]:
    if study.stimulus_set_id is None:
        return {}
    stored = db.get_one(StoredSet, study.stimulus_set_id)
    own = [
        Offer(one.model, f"From {one.file_name}, for {one.item_count:,} of the items")
        for one in model_tables.of_set(db, stored.id)
    ]
    own += [
        Offer(f"{COLUMN}:{one}", "How two items differ in this column") for one in stored.columns
    ]
    if kind.paradigm != "search":  # where a model must answer, which takes features
        own = [offer for offer in own if table_kind(offer.name) == FEATURES]
    fitted = [offers.ENSEMBLE] if kind.name in _SCORE_THE_ENSEMBLE else []
    sections = {
        "Your tables": own,
        "Networks": [*offers.NETWORKS, *fitted],
        "Classical models, with nothing to download": offers.CLASSICAL,
        "More networks": offers.MORE_NETWORKS,
    }
    return {heading: listed for heading, listed in sections.items() if listed}
