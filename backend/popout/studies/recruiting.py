"""How people reach a study and what they are told. These may change while it runs."""

import math
import re
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from popout.studies.texts import check_text_names
from popout_stimuli.options import Options, option

Entry = Literal["open", "single_use", "laboratory", "prolific", "sona"]
Code = Annotated[
    str,
    StringConstraints(strip_whitespace=True, pattern=r"^[A-Za-z0-9_-]{0,100}$"),
    Field(json_schema_extra={"wanted": "only the code, such as C1A2B3D4, and not its address"}),
]
Text = Annotated[str, StringConstraints(max_length=50_000, pattern=r"^[^\x00]*$")]
Label = Annotated[str, StringConstraints(min_length=1, max_length=500, pattern=r"^[^\x00]*$")]

_SONA_URL = r"https?://[\w.:-]+/[!-~]*[?&]credit_token=[!-~]+"
LONG_TEXT = {"format": "textarea"}
_NUMBER = {"only_if": {"kind": "number"}}


class Consent(Options):
    version: Label = option(
        "1", "Stored with each session, beside the time and the text agreed to.", title="Version"
    )
    text: Text = option(
        "In this study you look at pictures and answer with the keyboard or mouse. Your answers, "
        "their timing and technical details of your screen and browser are stored for research. "
        "Your IP address is not.\n\nTaking part is voluntary. You can stop at any time, and if "
        "you withdraw your answers are erased.",
        "Replace this with the text that your ethics board approved. Blank lines make paragraphs.",
        title="Consent text",
        json_schema_extra=LONG_TEXT,
    )


class Question(Options):
    name: str = option(
        ...,
        "Names it in exports, such as `age`.",
        title="Name",
        pattern=r"^[a-z][a-z0-9_]{0,39}$",
        json_schema_extra={
            "wanted": "a short name of small letters, digits and _, such as age_years"
        },
    )
    prompt: Label = option(..., "As the participant reads it.", title="Question")
    kind: Literal["text", "number", "choice"] = option("text", "The kind of answer.", title="Kind")
    choices: list[Label] = option([], "For a choice.", title="Choices", max_length=300)
    minimum: float | None = option(
        None, "Left empty, there is no limit.", title="Smallest number", json_schema_extra=_NUMBER
    )
    maximum: float | None = option(
        None, "Left empty, there is no limit.", title="Largest number", json_schema_extra=_NUMBER
    )
    required: bool = option(False, "Whether it must be answered.", title="Required")

    @property
    def _limits(self) -> tuple[float, float]:
        return (
            -math.inf if self.minimum is None else self.minimum,
            math.inf if self.maximum is None else self.maximum,
        )

    @model_validator(mode="after")
    def _limits_leave_a_number(self) -> Self:
        least, most = self._limits
        if self.kind != "number" and (self.minimum, self.maximum) != (None, None):
            raise ValueError("only a question whose kind is number can have limits")
        if least > most:
            raise ValueError(f"no number is at least {least:g} and at most {most:g}")
        return self

    @model_validator(mode="after")
    def _a_choice_has_choices(self) -> Self:
        if self.kind == "choice" and len(self.choices) < 2:
            raise ValueError(
                f'the question "{self.name}" needs at least two choices, one on each line'
            )
        return self

    def fault(self, answer: str) -> str | None:
        """What is wrong with an answer, if anything."""
        if not answer:
            return "This is required" if self.required else None
        if self.kind == "choice" and answer not in map(str.strip, self.choices):
            return "This should be one of the choices"
        return self._number_fault(answer) if self.kind == "number" else None

    def _number_fault(self, answer: str) -> str | None:
        if not re.fullmatch(r"-?\d*\.?\d+([eE][-+]?\d+)?", answer):
            return "This should be a number"
        least, most = self._limits
        if float(answer) < least:
            return f"This should be at least {least:g}"
        return f"This should be at most {most:g}" if float(answer) > most else None


class Visits(Options):
    count: int = option(
        1,
        "The main blocks are shared out over this many visits. Practice is in the first.",
        title="Number of visits",
        ge=1,
        le=100,
    )
    gap_hours: float = option(
        24,
        "From the end of one visit to the start of the next.",
        title="Least gap (hours)",
        ge=0.01,
        le=20_000,
    )


class Prolific(Options):
    """The study's completion codes, as set up on Prolific."""

    completed_code: Code = option("", "Given once the server holds every trial.", title="Completed")
    screened_out_code: Code = option(
        "", "For failing practice, or spoiling or not answering most trials.", title="Screened out"
    )
    unsuitable_device_code: Code = option(
        "", "Prolific's code for an incompatible device.", title="Unsuitable device"
    )
    no_consent_code: Code = option("", "For declining, or withdrawing.", title="No consent")
    visit_codes: list[Code] = option(
        [], "One for each visit before the last.", title="Earlier visits", max_length=99
    )

    @model_validator(mode="after")
    def _completion_code_is_its_own(self) -> Self:
        others = self.screened_out_code, self.unsuitable_device_code, self.no_consent_code
        if self.completed_code and self.completed_code in others:
            raise ValueError("the completed code must differ from the others, which anyone can get")
        every = [*others, self.completed_code, *self.visit_codes]
        if any(not code or every.count(code) > 1 for code in self.visit_codes):
            raise ValueError("each visit needs a code of its own")
        if self.unsuitable_device_code and self.unsuitable_device_code == self.screened_out_code:
            raise ValueError("the unsuitable device and screened out codes must differ")
        return self


class RecruitingSettings(Options):
    entry: Entry = option(
        "open",
        "One open link, a single-use link for each person, an ID typed in the laboratory, "
        "Prolific, or SONA.",
        title="Way in",
    )
    max_participants: int | None = option(
        None,
        "No more than this many get to finish. An exclusion or a screen-out frees a place.",
        title="Most participants",
        ge=1,
        le=10_000_000,
    )
    close_at: float | None = option(
        None,
        "The study closes itself there, and those under way can finish. For search, the accuracy "
        "of the estimates, such as 0.9. For recognition, the width of kappa's interval, such "
        "as 0.1.",
        title="Close at a target",
        gt=0,
        lt=1,
    )
    abandon_after_min: int = option(
        30,
        "A session silent for this long gives its place to the next person. "
        "It can be resumed while the study has room.",
        title="Give up after (minutes)",
        ge=1,
        le=100_000,
    )
    visits: Visits = option(
        Visits(), "For several sittings. It freezes with the settings.", title="Visits"
    )
    consent: Consent = option(Consent(), "Shown before anything is stored.", title="Consent")
    questions: list[Question] = option([], "Asked after consent.", title="Questions", max_length=50)
    prolific: Prolific = option(
        Prolific(), "The completion codes, if the way in is Prolific.", title="Prolific"
    )
    sona_credit_url: str = option(
        "",
        "The study's client-side completion URL from its page on SONA, if that is the way in.",
        title="SONA credit link",
        max_length=1000,
    )
    language: str = option(
        "en",
        "Of the texts, such as `de`.",
        title="Language",
        pattern=r"^[a-zA-Z]{2,3}(-[a-zA-Z0-9]{2,8})*$",
        json_schema_extra={"wanted": "a language's code, such as de or pt-BR"},
    )
    debrief: Text = option("", "Shown at the end.", title="Debrief", json_schema_extra=LONG_TEXT)
    texts: dict[Label, Text] = option(
        {},
        "Replacements for the page's own texts, by name. `category.dog` relabels a button.",
        title="Texts",
        max_length=500,
    )

    _known_texts = field_validator("texts")(check_text_names)

    @field_validator("sona_credit_url")
    @classmethod
    def _is_for_a_browser(cls, url: str) -> str:
        if url.strip() and not re.fullmatch(_SONA_URL, url.strip()):
            raise ValueError(
                "this should be SONA's client-side completion URL, which looks like "
                "https://…/webstudy_credit.aspx?experiment_id=…&credit_token=…&survey_code=XXXX"
            )
        return url.strip()

    def can_credit(self, entry: str) -> bool:
        """Whether someone who came in this way has a way to be paid."""
        if entry == "prolific":
            codes = self.prolific
            return bool(codes.completed_code) and len(codes.visit_codes) >= self.visits.count - 1
        return entry == "sona" and bool(self.sona_credit_url)

    @model_validator(mode="after")
    def _people_can_be_credited(self) -> Self:
        if self.entry == "prolific" and not self.prolific.completed_code:
            raise ValueError("recruiting on Prolific needs prolific.completed_code")
        if self.entry == "prolific" and not self.can_credit("prolific"):
            raise ValueError("each visit before the last needs a code in prolific.visit_codes")
        if self.entry == "sona" and not self.sona_credit_url:
            raise ValueError("recruiting on SONA needs sona_credit_url")
        if len({question.name for question in self.questions}) < len(self.questions):
            raise ValueError("two questions have the same name")
        return self
