"""Whatever the server accepts as a trial can be listed, exported, read back and analysed."""

import io
import json
import zipfile

import pandas as pd
import pytest
import sqlalchemy as sa
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from popout import read_trials
from popout.storage.tables.trials import Trial
from popout.trials.query import study_trials
from popout_analysis.reading import NamedBytes
from popout_analysis.search.measurement import measure
from tests.backend.fixtures import on_sqlite
from tests.backend.participants import SIZE, TIMING, Participant

# Records are written as text, since no dictionary holds a key twice, or a number such as 1e999.
AWKWARD = ['"timing"', '"size"', r'",\"timing\":"', r'"\u0000"', r'"a\r\nb"', r'"\u2028"', '"=1"']
TEXTS = st.sampled_from(AWKWARD) | st.text(max_size=5).map(json.dumps)
HUGE = ["1e999", "-1e308", "5e-324", "NaN", str(2**63), str(2**64 - 1), "-0.0", "null"]
FINITE = st.floats(allow_nan=False, allow_infinity=False)


def objects(values):
    members = st.lists(st.tuples(TEXTS, values).map(":".join), max_size=3)
    return members.map(lambda own: "{" + ",\n".join(own + own[:1]) + "}")


def nested(levels):
    return '{"a":' + "[" * (levels - 1) + "]" * (levels - 1) + "}"


VALUES = st.recursive(
    TEXTS | st.sampled_from(HUGE),
    lambda inner: (
        objects(inner) | st.lists(inner, max_size=3).map(lambda own: f"[{','.join(own)}]")
    ),
    max_leaves=6,
)
SHOWN = objects(VALUES) | st.integers(60, 101).map(nested)
PHASE = st.fixed_dictionaries(
    {"name": st.sampled_from(["array", "fixation"]) | TEXTS.map(json.loads), "duration_ms": FINITE}
).map(lambda own: TIMING["phases"][0] | own)
CHANGES = st.fixed_dictionaries(
    {},
    optional={
        "right": st.booleans(),
        "rt_ms": st.sampled_from([0, 5e-324, 1e-9, 3.6e6]) | st.floats(0, 11_000),
        "spoiled": st.lists(st.sampled_from(["nan", "na", "true", "_"]), max_size=2),
        "timing": st.none()
        | st.builds(
            lambda phases, hz: TIMING | {"phases": phases, "refresh_hz": hz},
            st.lists(PHASE, max_size=3),
            st.floats(0, 100_000),
        ),
        "size": st.none()
        | st.builds(lambda how, by: SIZE | {"method": how, "scale": by}, st.text(), FINITE),
    },
)


def check_exports(client, db, study):
    url, analysed = f"/api/v1/studies/{study.id}", study_trials(db, study).frame
    client.get(f"{url}/trials").raise_for_status().json()
    files = {
        f"trials.{suffix}": client.get(f"{url}/exports/trials?format={suffix}").content
        for suffix in ("csv", "jsonl", "parquet")
    }
    bids = zipfile.ZipFile(io.BytesIO(client.get(f"{url}/exports/bids").content))
    files |= {name: bids.read(name) for name in bids.namelist() if name.endswith("_beh.tsv")}
    assert len(files) == 4
    for name, content in files.items():
        read = read_trials(NamedBytes(name, content), "search").frame
        pd.testing.assert_frame_equal(read[list(analysed)], analysed, obj=name)
    assert measure(analysed).table()["dissimilarity"].lt(float("inf")).all()


@on_sqlite
def test_whatever_is_accepted_is_exported_whole(anonymous, client, make_study, db):
    stored = []

    @settings(max_examples=12, derandomize=True, deadline=None, database=None,
              suppress_health_check=list(HealthCheck))  # fmt: skip
    @given(st.lists(st.tuples(SHOWN, CHANGES), min_size=12, max_size=12))
    @example([(nested(99), {}), (nested(100), {}), ('{"x":{},"timing":1}', {"rt_ms": 0})])
    @example([("{}", {"rt_ms": 0, "right": right}) for right in (True, False)])
    def check(records):
        study = make_study(items=4)
        person = Participant(anonymous, study)
        texts = [
            json.dumps(person.record(slot, **changes)).replace('"shown": {}', f'"shown": {shown}')
            for slot, (shown, changes) in enumerate(records)
        ]
        body = '{"trials": [' + ",".join(texts) + "]}"
        receipt = anonymous.post("/api/v1/session/trials", content=body, headers=person.headers)
        stored.append(len(records) - len(receipt.raise_for_status().json()["refused"]))
        assert len(study_trials(db, study).frame) == stored[-1]
        if stored[-1]:
            check_exports(client, db, study)

    check()
    assert stored[:2] == [3, 2]
    assert sum(stored) > 5 * len(stored)


@on_sqlite
def test_a_deep_record_that_is_already_stored_is_exported_as_it_came(
    anonymous,
    client,
    make_study,
    db,
):
    study = make_study()
    Participant(anonymous, study).finish()
    rest = json.dumps({"timing": TIMING, "size": SIZE}, separators=",:")
    details = f'{{"shown":{nested(99)},{rest[1:]}'
    db.execute(sa.update(Trial).where(Trial.seq == 2).values(details=details))
    db.commit()
    exported = pd.read_csv(
        io.StringIO(client.get(f"/api/v1/studies/{study.id}/exports/trials").text)
    )
    assert (exported["details"][2], exported["array_ms"].tolist()) == (details, [800.1] * 6)


@on_sqlite
@pytest.mark.parametrize("changes", [{"response": None, "rt_ms": None}, {"rt_ms": 0}])
def test_the_export_of_someone_who_never_answers_or_never_waits_is_read(
    anonymous, client, make_study, db, changes
):
    study = make_study("recognition", items=12)
    person = Participant(anonymous, study)
    person.send(*(person.record(slot, **changes) for slot in range(12)))
    content = client.get(f"/api/v1/studies/{study.id}/exports/trials").content
    analysed, read = (
        study_trials(db, study).frame,
        read_trials(NamedBytes("t.csv", content), "recognition"),
    )
    pd.testing.assert_frame_equal(read.frame[list(analysed)], analysed)
