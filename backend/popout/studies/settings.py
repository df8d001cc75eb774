"""A study's settings: combining changes with them, and what they come to on its stimuli."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel
from sqlalchemy.orm import Session

from popout.paradigms.interface import Design, Paradigm
from popout.paradigms.registry import PARADIGMS, get_paradigm
from popout.paradigms.settings import ParadigmSettings
from popout.storage.database import dump_json
from popout.storage.tables.studies import Study
from popout.studies.designs import design_of
from popout.studies.schemas import CellOut, DesignOut, ParadigmOut, PresetOut
from popout.web.schemas import validated
from popout_stimuli.errors import FieldError


def describe_paradigms() -> list[ParadigmOut]:
    return [
        ParadigmOut(
            name=paradigm.name,
            title=paradigm.title,
            description=paradigm.description,
            presets={
                name: PresetOut(
                    title=preset.title, settings=preset.settings.model_dump(mode="json")
                )
                for name, preset in paradigm.presets.items()
            },
            settings_schema=paradigm.settings_model.model_json_schema(),
        )
        for paradigm in PARADIGMS.values()
    ]


def preset_settings(paradigm: Paradigm, preset: str) -> ParadigmSettings:
    if preset not in paradigm.presets:
        raise FieldError({"preset": f"Choose from {', '.join(paradigm.presets)}, not {preset!r}"})
    return paradigm.presets[preset].settings


def settings_of(study: Study) -> ParadigmSettings:
    return get_paradigm(study.paradigm).settings_model.model_validate(study.settings)


def changed[Model: BaseModel](base: Model, changes: Mapping[str, Any], *prefix: str) -> Model:
    """The settings with only the named ones replaced, at any depth, and all checked together."""
    settings = validated(type(base), merged(base, changes), *prefix)
    dump_json(settings.model_dump())  # refuses a number too large to store
    return settings


def merged(base: BaseModel, changes: Mapping[str, Any]) -> dict[str, Any]:
    """Groups of settings are merged. Anything else, such as a list, is replaced whole."""
    values = base.model_dump()
    for name, value in changes.items():
        group = dict(base).get(name)
        if isinstance(group, BaseModel) and isinstance(value, Mapping):
            values[name] = merged(group, value)
        else:
            values[name] = value
    # A number that served only the old choice goes with it. A list is too much work to drop.
    for name, field in type(base).model_fields.items():
        extra: Any = field.json_schema_extra or {}
        needs = extra.get("only_if", {}).items()
        moot = any(key in changes and changes[key] != wanted for key, wanted in needs)
        if moot and name not in changes and field.default is None:
            values[name] = None
    return values


def describe_design(db: Session, study: Study) -> DesignOut:
    design = design_of(db, study)
    cells, notes = describe_cells(design), list(design.notes)
    if thin := [cell.trials for cell in cells if cell.thin]:
        notes.append(
            f"Thin cells: {len(thin)} of {len(cells)} give a participant fewer than "
            f"{design.least_cell_trials} trials, and the thinnest {min(thin)}. "
            f"{design.thin_cell_harm}"
        )
    return DesignOut(
        unit=design.unit_name,
        units=len(design.units),
        trials=design.trials,
        minutes=design.minutes,
        shares=design.shares,
        cells=cells,
        notes=notes,
    )


def describe_cells(design: Design) -> list[CellOut]:
    if not (design.schedule and design.schedule.factors):
        return []
    names = [factor.name for factor in design.schedule.factors]
    return [
        CellOut(
            levels=dict(zip(names, levels, strict=True)),
            trials=trials,
            thin=trials < design.least_cell_trials,
        )
        for levels, trials in zip(design.schedule.cells, design.cell_trials, strict=True)
    ]
