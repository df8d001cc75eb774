from typing import Literal

import pytest
from bs4 import BeautifulSoup
from starlette.datastructures import FormData

from popout.paradigms.registry import PARADIGMS
from popout.studies.recruiting import Question, RecruitingSettings
from popout.web.alerts import alerts_of
from popout.web.forms import Form
from popout.web.schemas import adapter
from popout.web.templates import environment
from popout_stimuli.errors import FieldError
from popout_stimuli.options import Options, option
from tests.backend.dashboard.filling import untouched


class Sample(Options):
    size_px: int = option(8, "A size.", ge=4)
    bits: Literal[8, 16] = option(8, "A depth.")
    axes: tuple[Literal["x", "y"], ...] = option(("x",), "Some axes.")
    angles: tuple[float, ...] = option((0.0, 22.5), "Some angles.")
    lit: bool = option(True, "A switch.")
    note: str | None = option(None, "Some `<b>` text.")


def draw(form, values):
    macros = environment.get_template("shared/forms.html").module
    return BeautifulSoup(macros.fields(form.fields(values), {}), "html.parser")


RECORDS = [
    *(preset.settings for paradigm in PARADIGMS.values() for preset in paradigm.presets.values()),
    Sample(),
    Sample(bits=16, axes=(), angles=(1 / 3,), lit=False, note='"><script>007'),
    RecruitingSettings(
        debrief="Two\n\n</textarea> paragraphs",
        questions=[Question(name="hand", prompt="Hand?", kind="choice", choices=["left", "007"])],
    ),
]


@pytest.mark.parametrize("record", RECORDS, ids=lambda record: type(record).__name__)
def test_an_untouched_form_gives_back_what_it_showed(record):
    form = Form(type(record), omit=["texts"])
    page = draw(form, adapter(type(record)).dump_python(record, mode="json"))
    assert form.check(form.read(FormData(untouched(page)))) == record
    assert not page.select("script, b")


def test_fields_are_labelled_explained_and_limited():
    page = draw(Form(Sample), {})
    assert page.select_one("label[for=field-size_px]").text == "Size (px)"
    assert page.select_one("#notes-size_px").text.strip() == "A size."
    assert page.select_one("#notes-note code").text == "<b>"
    assert page.select_one("#field-size_px")["min"] == "4"


def test_a_fault_names_its_field_and_quotes_the_value():
    form = Form(PARADIGMS["search"].settings_model)
    with pytest.raises(FieldError) as refusal:
        form.check(form.read(FormData({"jitter_deg": "0,45", "display.distance_cm": "5"})))
    assert refusal.value.fields == {
        "jitter_deg": "This should be a valid number, not '0,45'",
        "display.distance_cm": "This should be at least 20, not '5'",
    }


def test_a_hidden_setting_returns_to_its_default():
    form = Form(PARADIGMS["search"].settings_model)
    posted = {"pairs.choose": "all", "pairs.sample_size": "15"}
    assert form.check(form.read(FormData(posted))).pairs.sample_size is None


def test_a_row_goes_only_if_it_is_blank_or_marked_for_removal():
    form = Form(RecruitingSettings, omit=["texts"])
    rows = [
        {"name": " ", "kind": "text"},
        {"name": "age", "prompt": "Age?", "remove": "on"},
        {"name": "", "prompt": "Hand?"},
        {"name": "sight", "prompt": "Sight?"},
    ]
    posted = {f"questions.{at}.{key}": row[key] for at, row in enumerate(rows) for key in row}
    assert [row["prompt"] for row in form.read(FormData(posted))["questions"]] == [
        "Hand?",
        "Sight?",
    ]


def test_lines_count_from_one_and_a_field_drawn_by_hand_keeps_its_own_fault():
    class Wanted(Options):
        options: Sample = option(Sample(), "Some options.")

    faults = {"options.angles.1": "Too wide", "options.models.0": "Unknown", "study_id": "Gone"}
    assert alerts_of(faults, Form(Wanted).fields()) == [
        ("options.angles", "Angles", "Line 2: Too wide"),
        ("options.models", "Models · 1", "Unknown"),
        ("study_id", "Study", "Gone"),
    ]
