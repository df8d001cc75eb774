"""Schemathesis, seeded, on every operation of the OpenAPI document.

POPOUT_FUZZ_EXAMPLES sets the number of requests for each operation, for a longer search.
"""

import os

import hypothesis
import pytest
import requests
import schemathesis
from hypothesis import strategies

from tests.backend.everything import populate
from tests.backend.fixtures import on_postgres

EXAMPLES = int(os.environ.get("POPOUT_FUZZ_EXAMPLES", "6"))
# What destroys things goes last, so that everything else finds something to work on.
ORDER = ["get", "post", "put", "patch", "delete"]
FIELDS_OF_AN_ERROR = {"code", "message", "fields"}


def fuzz(operation, send):
    cases = strategies.one_of(
        operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode
    )

    @hypothesis.settings(
        max_examples=EXAMPLES,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(cases, strategies.integers(0, 3))
    def run(case, chance):
        send(case, finds_its_target=chance < 3)

    run()


def is_in_shape(response):
    return response.status_code < 400 or set(response.json().get("error", ())) == FIELDS_OF_AN_ERROR


@on_postgres  # which is stricter than SQLite about text and numbers
@pytest.mark.timeout(100 * EXAMPLES)
def test_no_request_gets_a_server_error_or_an_error_of_another_shape(
    live_server, live_client, storage, make_account
):
    everything = populate(live_client, storage, make_account("other")[0].id)
    schema = schemathesis.openapi.from_dict(live_client.get("/openapi.json").json())
    operations = [result.ok() for result in schema.get_all_operations()]
    operations.sort(key=lambda each: (ORDER.index(each.method.lower()), each.label))
    successes, faults = set(), {}

    def send(case, finds_its_target):
        if finds_its_target:
            case.path_parameters = {
                name: everything.parameters[name] for name in case.path_parameters
            }
        headers = {"Authorization": live_client.headers["Authorization"]}
        if case.path.startswith("/api/v1/session/"):
            headers["Authorization"] = f"Bearer {everything.participant_token}"
        response = case.call(live_server, session, headers=headers)
        if response.status_code < 300:
            successes.add(case.operation.label)
        if response.status_code >= 500 or not is_in_shape(response):
            faults[case.operation.label] = f"{case.as_curl_command()}\n{response.text}"

    with requests.Session() as session:
        session.trust_env = False
        for operation in operations:
            fuzz(operation, send)
    assert not faults, "\n\n".join(faults.values())
    assert len(successes) > len(operations) / 2
