"""A plan: for each question, the participants, minutes, hours and cost, and the curve."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from popout_analysis import datasets
from popout_analysis.analysis import Dataset
from popout_analysis.parts import Headline, Plot, Table
from popout_analysis.planning.questions import FEWEST, MOST, PlanOptions, Question, Study, too_short
from popout_analysis.planning.recognition import RecognitionPlanOptions, RecognitionStudy
from popout_analysis.planning.search import SearchPlanOptions, SearchStudy
from popout_analysis.plotting import BLUE, GREY, ORANGE
from popout_analysis.provenance import input_provenance, stamped
from popout_analysis.reading import ReadOptions, Sources
from popout_analysis.result import Result
from popout_stimuli.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ENDLESS = 10**12  # time for more units than any study has
_OTHER_MINUTES = (10, 20, 30, 45, 60)


@dataclass(frozen=True)
class Planner:
    options: type[PlanOptions]
    study: Callable[[Any, Dataset | None], Study]


PLANNERS = {
    "search": Planner(SearchPlanOptions, SearchStudy),
    "recognition": Planner(RecognitionPlanOptions, RecognitionStudy),
}


def plan(
    paradigm: str,
    pilot: Sources | None = None,
    *,
    reading: ReadOptions | None = None,
    **options: Any,
) -> Result:
    """How many participants, of how many minutes, a "search" or "recognition" study needs.

    `pilot` is a table of trials, or files of them. Without one, typical values are assumed.
    `options` are the fields of `SearchPlanOptions` or `RecognitionPlanOptions`, such as `items`,
    `minutes` and `rate`. The tables are `plan`, `lengths` and `curves`.

    >>> popout.plan("search", items=50, minutes=20).table("plan")["question"].tolist()
    ['accuracy', 'reliability', 'models', 'asymmetry']
    """
    if paradigm not in PLANNERS:
        raise InputError(f'There is no plan for "{paradigm}", only for {" or ".join(PLANNERS)}.')
    chosen = PLANNERS[paradigm].options(**options)
    dataset = None if pilot is None else datasets.load(pilot, paradigm, reading=reading)
    return make_plan(paradigm, chosen, dataset)


def make_plan(paradigm: str, options: PlanOptions, pilot: Dataset | None) -> Result:
    study = PLANNERS[paradigm].study(options, pilot)
    if not (each := _each(study, options, options.minutes)):
        raise too_short(options, study.unit)
    answers, questions = list(_answers(study, options, each)), study.questions(each)
    sizes = {each, *(_each(study, options, minutes) for minutes in _OTHER_MINUTES)} - {0}
    lengths = [row for size in sorted(sizes) for row in _answers(study, options, size)]
    curves = pd.concat(map(_curve, questions, answers, strict=True), ignore_index=True)
    assumed = ", ".join(f"{name} {round(value, 2):,}" for name, value in study.assumed().items())
    source = "the pilot and the options" if pilot else "typical values and the options"
    result = Result(
        title=f"Plan for a {paradigm} study",
        summary={"answers": answers, "assumed": study.assumed()},
        headlines=(
            *map(partial(_headline, study), questions, answers, strict=True),
            Headline(
                label="Based on", value="a pilot" if pilot else "typical values", detail=assumed
            ),
        ),
        tables={
            "plan": _table("The plan", answers, f"From {source}. each is {study.unit} a person."),
            "lengths": _table("Other lengths of session", lengths, "Blank where none is enough."),
            "curves": Table(title="The curves", frame=curves),
        },
        figures={
            "curves": Plot(
                title="What more participants would give",
                caption="The dotted line is the target, and the dot the fewest who reach it.",
                draw=partial(_draw, questions, answers, curves),
                size_in=(2.4 * len(questions), 2.6),
            )
        },
        warnings=(*(pilot.warnings if pilot else ()), *study.caveats(each)),
        simulated=bool(pilot and np.any(pilot.trials.get("simulated", False))),
    )
    return stamped(result, "plan", options, input_provenance(pilot) if pilot else {})


def _each(study: Study, options: PlanOptions, minutes: float) -> int:
    most = int((minutes - options.setup_minutes) * 60 / study.unit_s + 1e-9)
    return study.each(most) if most > 0 else 0


def _answers(study: Study, options: PlanOptions, each: int) -> Iterator[dict[str, Any]]:
    minutes = options.setup_minutes + each * study.unit_s / 60
    for question in study.questions(each):
        people = question.participants()
        hours = None if people is None else people * minutes / 60
        yield {
            "question": question.name,
            "title": question.title,
            "measure": question.measure,
            "target": question.target,
            "participants": people,
            "minutes": minutes,
            "each": each,
            "hours": hours,
            "cost": None if hours is None else hours * options.rate,
            "reached": question.value(people or MOST),
        }


def _table(title: str, answers: list[dict[str, Any]], caption: str) -> Table:
    frame = pd.DataFrame(answers).drop(columns="title")
    kinds = {"participants": "Int64", "hours": "float", "cost": "float"}
    return Table(title=title, frame=frame.astype(kinds), caption=caption)


def _curve(question: Question, answer: dict[str, Any]) -> pd.DataFrame:
    needed = answer["participants"]
    counts = np.unique(np.linspace(FEWEST, max(2 * (needed or 100), 20), 60).round()).astype(int)
    counts = np.union1d(counts, [needed or FEWEST])
    columns = {"participants": counts, "hours": counts * answer["minutes"] / 60}
    values = [question.value(count) for count in counts.tolist()]
    return pd.DataFrame({"question": question.name, **columns, "value": values})


def _headline(study: Study, question: Question, answer: dict[str, Any]) -> Headline:
    label = f"{question.title}, {question.measure} {question.target:g}"
    if answer["participants"] is None:
        is_all = study.each(_ENDLESS) == answer["each"]
        remedy = "more images" if is_all else "more images, or longer sessions"
        limit = f"{MOST:,} participants would reach {answer['reached']:.2f}; it takes {remedy}"
        return Headline(label=label, value="out of reach", detail=limit)
    return Headline(
        label=label,
        value=f"{answer['participants']:,} participants",
        detail=f"{answer['minutes']:.0f} minutes and {answer['each']:,} {study.unit} each; "
        f"{answer['hours']:,.1f} hours; cost {answer['cost']:,.0f}",
    )


def _draw(
    questions: list[Question], answers: list[dict[str, Any]], curves: pd.DataFrame, figure: Figure
) -> None:
    panels = figure.subplots(1, len(questions), squeeze=False)[0]
    for axes, question, answer in zip(panels, questions, answers, strict=True):
        own = curves[curves["question"] == question.name]
        axes.plot(own["participants"], own["value"], color=BLUE)
        axes.axhline(question.target, color=GREY, linewidth=0.8, linestyle=":")
        if answer["participants"]:
            axes.plot(answer["participants"], answer["reached"], "o", color=ORANGE)
        axes.set(xlabel=f"participants of {answer['minutes']:.0f} min", ylabel=question.measure)
        axes.set_title(question.title, fontsize=9)
        axes.set_ylim(0, None if question.falls else 1)
