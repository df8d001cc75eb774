from typing import Literal

import pytest
from bs4 import BeautifulSoup
from starlette.datastructures import FormData

from popout.paradigms.registry import PARADIGMS
from popout.studies.recruiting import Question, RecruitingSettings
from popout.web.forms import Form
from popout.web.schemas import adapter
from popout.web.templates import environment
from popout_stimuli.errors import FieldError
from popout_stimuli.options import Options, option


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


def submit(page):
    """What a browser sends for a form that nobody has touched."""
    sent = []
    for control in page.select("input:not([type=file]), select, textarea"):
        if control.name == "select":
            sent.append((control["name"], (control.find(selected=True) or control.option)["value"]))
        elif control.name == "textarea":
            sent.append((control["name"], control.text.replace("\n", "\r\n")))
        elif control["type"] != "checkbox" or control.has_attr("checked"):
            sent.append((control["name"], control.get("value", "on")))
    return sent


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
    assert form.check(form.read(FormData(submit(page)))) == record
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


def test_emptying_a_rows_first_field_removes_it():
    form = Form(RecruitingSettings, omit=["texts"])
    posted = {"questions.0.name": " ", "questions.1.name": "age", "questions.1.prompt": "Age?"}
    assert form.check(form.read(FormData(posted))).questions == [
        Question(name="age", prompt="Age?")
    ]
