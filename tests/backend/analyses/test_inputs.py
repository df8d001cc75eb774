"""Pooling studies."""

import pytest

from popout.analyses import inputs
from popout_analysis import running
from popout_analysis.search.analysis import ANALYSIS as SEARCH
from popout_analysis.search.format import FORMAT
from popout_analysis.steps import Steps
from popout_stimuli.sets import StimulusSet
from tests.backend.fixtures import on_sqlite
from tests.backend.samples import shape
from tests.backend.trials.imports.studies import HEADER, new_study, number, upload

pytestmark = on_sqlite


@pytest.fixture
def pool(client, storage, make_set):
    """Pools studies A, B, ..., each of two items. An item is a name, or a name and its image."""

    def pool(*studies, **choices):
        ids = []
        for name, items in zip("ABC", studies, strict=False):
            stored = make_set(StimulusSet.from_files(items)) if isinstance(items, dict) else None
            study = new_study(client, name=name, stimulus_set_id=stored and stored.id)
            upload(client, study, f"{HEADER}s01,{','.join(items)},1\n").raise_for_status()
            ids.append(number(study))
        with storage.snapshot() as db:
            tables = inputs.read(db, ids, "real")
        return inputs.dataset(storage, ids, "real", tables, **choices)

    return pool


def test_without_images_items_of_one_name_stay_apart_unless_they_are_said_to_be_the_same(pool):
    apart = pool(["1.png", "2.png"], ["1.png", "3.png"])
    assert FORMAT.item_names(apart.trials) == ["2.png", "3.png", "A/1.png", "B/1.png"]
    assert 'such as "1.png"' in apart.warnings[0]
    same = pool(["1.png", "2.png"], ["1", "2.png"], same_items=True)
    assert FORMAT.item_names(same.trials) == ["1.png", "2.png"]


def test_items_are_shared_where_their_images_are(pool):
    first, other = ({"1.png": shape(n), "2.png": shape(2)} for n in (0, 1))
    pooled = pool(first, other, other)
    assert pooled.trials["target"].tolist() == ["1.png", "B/1.png", "B/1.png"]
    assert (pooled.stimuli.read("B/1.png"), len(pooled.stimuli)) == (shape(1), 3)


def test_a_study_without_images_does_not_take_anothers(pool):
    pooled = pool({"1.png": shape(0), "2.png": shape(1)}, ["1.png", "2.png"])
    assert (pooled.trials["target"].tolist(), pooled.stimuli) == (["1.png", "B/1.png"], None)


@pytest.mark.parametrize(("same", "people"), [(False, 2), (True, 1)])
def test_two_studies_s01_are_two_people_unless_they_are_said_to_be_one(pool, same, people):
    pooled = pool(["1.png", "2.png"], ["3.png", "4.png"])
    options = SEARCH.options(same_participants=same)
    assert running.run(SEARCH, pooled, options, Steps()).summary["participants"] == people


def test_two_studies_may_spell_one_image_differently(pool):
    pooled = pool({"1": shape(0), "2": shape(1)}, {"img/1.png": shape(0), "img/2.png": shape(1)})
    assert FORMAT.item_names(pooled.trials) == ["1", "2"]
