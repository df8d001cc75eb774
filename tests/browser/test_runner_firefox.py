import pytest

from tests.browser import firefox
from tests.browser.conftest import require
from tests.browser.lab import category_of, squares
from tests.browser.participant import Participant


@pytest.fixture(scope="module")
def person(tmp_path_factory):
    require(firefox.find(), "firefox")
    with firefox.tab(tmp_path_factory.mktemp("firefox")) as tab:
        yield Participant(tab)


def test_search_runs_and_resumes_in_firefox(lab, person):
    study = lab.study("search", squares(3), fixation_ms=100, display={"fullscreen": True})
    person.begin(lab.link(study))
    seen = [person.search()]
    person.proceed()
    person.begin(lab.link(study))
    seen += person.finish()
    answered = [trial for trial in lab.trials(study) if trial["response"]]
    assert [(t["target"], t["distractor"], t["response"], t["correct"]) for t in answered] == [
        (array.target, array.distractor, array.side, True) for array in seen
    ]
    assert lab.sessions(study)[0]["status"] == "complete"
    assert "Firefox" in lab.runs(study)[0]["environment"]["user_agent"]


def test_recognition_runs_in_firefox(lab, person):
    study = lab.study("recognition", squares(4), image_ms=800, fixation_ms=100)
    person.begin(lab.link(study))
    seen = person.finish()
    pairs = [(item, trial) for item, trial in zip(seen, lab.trials(study), strict=True) if item]
    assert pairs
    for item, trial in pairs:
        assert (trial["item"], trial["response"]) == (item, category_of(item))
        assert [phase["name"] for phase in trial["timing"]["phases"]][1:3] == ["image", "mask"]
        assert trial["rt_ms"] > 950
    assert lab.sessions(study)[0]["status"] == "complete"
