"""A methods paragraph, from what a study was set to do and who took part."""

from importlib.metadata import version

from sqlalchemy.orm import Session

from popout.monitoring.counts import count_participants
from popout.paradigms.registry import get_paradigm
from popout.storage.tables.studies import Study
from popout.studies.designs import design_of
from popout.studies.invitation import recruiting_of
from popout.studies.schemas import MethodsOut
from popout.web.templates import environment
from popout_stimuli.errors import PopoutError

# The paragraph is plain text. Whichever page shows it does the escaping.
_text = environment.overlay(autoescape=False, trim_blocks=False, cache_size=20)


def describe_methods(db: Session, study: Study) -> MethodsOut:
    """A paradigm describes its own procedure in `templates/methods/<name>.txt`, if it has one."""
    counts = count_participants(db, [study.id])[study.id]
    try:
        design = design_of(db, study)
    except PopoutError:
        design = None
    text = _text.select_template([f"methods/{study.paradigm}.txt", "methods/study.txt"]).render(
        task=get_paradigm(study.paradigm).title.lower(),
        design=design,
        settings=design and design.settings,
        counts=counts,
        visits=recruiting_of(study).visits,
        version=version("popout"),
    )
    return MethodsOut(text=" ".join(text.split()), counts=counts)
