import numpy as np
import pytest

from popout.paradigms.interface import Design, Paradigm, Preset, Verdict
from popout.paradigms.plans import NONE, SlotTable, block_of
from popout.paradigms.registry import PARADIGMS
from popout.paradigms.settings import ParadigmSettings
from popout.sessions.simulation import simulate_participants
from popout.storage.tables.studies import Study
from popout.trials.query import study_trials
from tests.backend.fixtures import on_sqlite
from tests.backend.participants import greys


class Detection(Design):
    """Each image once, and the answer is always yes."""

    unit_name, screens, chance, minutes, extent_deg, longest_rt_ms = "image", (), 0.5, 1, 5, 1000

    def __init__(self, settings, catalogue, seed):
        self.settings, self.names, self.notes = settings, catalogue.names, []
        self.trials = len(self.names)
        self.units = np.arange(self.trials)[:, None]

    def plan(self, share, rng):
        order = rng.permutation(self.trials)
        return SlotTable.of([block_of("main", order, order, NONE)])

    def runner_settings(self, stimuli):
        return {}

    def describe(self, slot, image, other):
        return {"image": image}

    def picture(self, stimuli, image):
        return stimuli.picture(self.names[image])

    def score(self, slot, record):
        return Verdict(self.names[slot.image], None, "yes", True)

    def analysis_frame(self, stored):
        return stored

    def simulator(self, stimuli):
        return lambda rng: lambda slot, attempt: ("yes" if slot.image else "no", 400.0)


@on_sqlite
def test_a_third_paradigm_needs_only_to_be_registered(client, make_set, storage, db, monkeypatch):
    detection = Paradigm(
        name="detection",
        title="Detection",
        description="Was it there?",
        settings_model=ParadigmSettings,
        presets={"paper": Preset("Plain", ParadigmSettings())},
        design=Detection,
        participant_column="participant",
    )
    monkeypatch.setitem(PARADIGMS, "detection", detection)
    wanted = {"name": "Third", "paradigm": "detection", "stimulus_set_id": make_set(greys(4)).id}
    study_id = client.post("/api/v1/studies", json=wanted).raise_for_status().json()["id"]
    simulate_participants(storage, study_id, 2)
    page = client.get(f"/studies/{study_id}/sessions").text
    assert "Coverage of 4 images" in page
    assert "75%" in page
    assert study_trials(db, db.get(Study, study_id), "simulated").frame["correct"].sum() == 6


@pytest.mark.parametrize("name", PARADIGMS)
def test_every_setting_is_explained_and_every_preset_survives_json(name):
    paradigm = PARADIGMS[name]
    schema = paradigm.settings_model.model_json_schema()
    for group in (schema, *schema["$defs"].values()):
        assert all(one["title"] and one["description"] for one in group["properties"].values())
    for preset in paradigm.presets.values():
        stored = preset.settings.model_dump_json()
        assert paradigm.settings_model.model_validate_json(stored) == preset.settings
