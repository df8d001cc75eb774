import pytest

from popout.paradigms.registry import PARADIGMS


@pytest.mark.parametrize("name", PARADIGMS)
def test_every_setting_is_explained_and_every_preset_survives_json(name):
    paradigm = PARADIGMS[name]
    schema = paradigm.settings_model.model_json_schema()
    for group in (schema, *schema["$defs"].values()):
        assert all(one["title"] and one["description"] for one in group["properties"].values())
    for preset in paradigm.presets.values():
        stored = preset.settings.model_dump_json()
        assert paradigm.settings_model.model_validate_json(stored) == preset.settings
