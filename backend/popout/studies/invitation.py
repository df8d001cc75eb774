"""A study's recruiting settings, and the link that follows from them."""

from popout.storage.tables.studies import Study
from popout.studies.recruiting import Entry, RecruitingSettings

# What to add to the study's link when giving it to a recruiter, who fills in the placeholders.
LINK_QUERIES: dict[Entry, str] = {
    "prolific": (
        "?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
    ),
    "sona": "?survey_code=%SURVEY_CODE%",
}


def recruiting_of(study: Study) -> RecruitingSettings:
    return RecruitingSettings.model_validate(study.recruiting)


def page_url(study: Study, base_url: str) -> str:
    return f"{base_url}/s/{study.code}"


def public_link(study: Study, base_url: str) -> str | None:
    """The link to hand out, or None where each person needs their own."""
    entry = recruiting_of(study).entry
    return (
        None if entry == "single_use" else page_url(study, base_url) + LINK_QUERIES.get(entry, "")
    )
