from dataclasses import replace

import numpy as np
import pytest
import sqlalchemy as sa
from bs4 import BeautifulSoup

from popout.demo import filling, pages, stimuli, studies
from popout.storage.tables.jobs import Job
from popout.storage.tables.studies import Study
from popout.worker.execution import execute
from popout_stimuli.render import RotationOptions, builtin_objects, item_table
from tests.backend.fixtures import on_sqlite
from tests.backend.participants import Participant

SMALL = replace(
    studies.SEARCH,
    settings=lambda _: {"pairs": {"sample_size": 6}, "practice_trials": 0},
    simulated=3,
    analyses={"search": {"models": [studies.NETWORK, "pixels"], "splits": 2, "resamples": 50}},
)


@on_sqlite
def test_a_newcomer_sees_their_own_searches_beside_a_models(
    app,
    anonymous,
    client,
    storage,
    db,
    make_study,
    monkeypatch,
):
    monkeypatch.setattr(filling, "has_network", lambda: False)
    said = []
    for _ in range(2):  # as when the demo starts again
        filling.fill(storage, SMALL, said.append, lambda: None)
    assert len(said) == 2
    assert "goes without resnet18" in said[1]
    study, job = db.scalars(sa.select(Study)).one(), db.scalars(sa.select(Job)).one()
    app.include_router(pages.router_for([study.id]))

    def result(person):
        return anonymous.get("/demo/result", headers=person.headers)

    person, other = Participant(anonymous, study), Participant(anonymous, study)
    assert "no finished session" in result(person).text
    other.finish(rt_ms=3000.0)
    assert "data-waiting" in result(other).text
    execute(storage, job.id)
    person.send(*(person.record(slot, rt_ms=700.0 + 90 * slot) for slot in range(12)))
    person.close()

    trials = client.get(f"/api/v1/studies/{study.id}/sessions/4/trials").json()["items"]
    times = {}
    for trial in trials:
        times.setdefault(frozenset([trial["item"], trial["foil"]]), []).append(trial["rt_ms"])
    table = f"/api/v1/studies/{study.id}/analyses/{job.id}/tables/distances"
    rows = client.get(table).json()["items"]
    own = [1000 / np.mean(times[frozenset([row["item_a"], row["item_b"]])]) for row in rows]
    r = np.corrcoef(own, [row["pixels output"] for row in rows])[0, 1]
    page = BeautifulSoup(result(person).text, "html.parser")
    assert page.select_one("td").text == f"r = {r:.2f}"
    assert [float(one.text.split()[0]) for one in page.select(".gallery li")] == pytest.approx(
        sorted((1 / one for one in own), reverse=True), abs=0.006
    )

    hasty = Participant(anonymous, study)
    hasty.finish(rt_ms=60.0)
    assert "Too few of your answers" in result(hasty).text

    stranger = Participant(anonymous, make_study())
    stranger.finish()
    assert result(stranger).status_code == 404
    assert anonymous.get("/demo/result").status_code == 401


def test_each_view_of_each_category_is_shown_once_at_each_exposure():
    items = item_table(builtin_objects(stimuli.CATEGORIES, 4), RotationOptions(angles=(0, 45, 90)))
    items["exposure"] = [int(row["exposure_ms"]) for row in stimuli.at_each_exposure(items)]
    seen = items.groupby(["category", "axis", "angle"])["exposure"].agg(
        lambda ms: tuple(sorted(ms))
    )
    assert set(seen) == {stimuli.EXPOSURES_MS}
