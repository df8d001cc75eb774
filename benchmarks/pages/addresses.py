"""What to ask a server for: every route that reads, and the costly corners of the paged ones."""

import re
from typing import Any

import httpx
from fastapi.routing import APIRoute

from popout.api.routers import ROUTERS as ROUTES
from popout.dashboard.routers import ROUTERS as PAGES

WHOSE = "kind=simulated&participants=simulated"
# Exports have a benchmark of their own. The other two are timed from the request to the figure.
_ELSEWHERE = r"/(exports|reliability|precision)"


def addresses(client: httpx.Client, study_id: int, analysis_id: int) -> dict[str, str]:
    """By a label. The analysis must be done."""
    api = f"/api/v1/studies/{study_id}"
    study = client.get(api).json()
    result = client.get(f"{api}/analyses/{analysis_id}").json()["result"]
    table = max(result["tables"], key=lambda table: table["rows"] * len(table["columns"]))
    sessions = client.get(f"{api}/sessions?{WHOSE}&limit=1").json()["items"]
    imports = client.get(f"{api}/imports").json()["items"]
    known = {
        "study_id": study_id,
        "code": study["link"].rpartition("/")[2],
        "stimulus_set_id": study["stimulus_set_id"],
        "item_id": 1,
        "analysis_id": analysis_id,
        "table": table["name"],
    }
    known |= {
        key: rows[0]["id"]
        for key, rows in [("session_id", sessions), ("import_id", imports)]
        if rows
    }
    patterns = [*_routes(), *_corners(study, result, table)]
    return {
        pattern: f"{pattern.format(**known)}{'&' if '?' in pattern else '?'}{WHOSE}"
        for pattern in patterns
        if set(re.findall(r"{(\w+)}", pattern)) <= known.keys()
    }


def _routes() -> list[str]:
    return [
        prefix + route.path
        for prefix, routers in [("", PAGES), ("/api/v1", ROUTES)]
        for router in routers
        for route in router.routes
        if isinstance(route, APIRoute)
        and route.methods == {"GET"}
        and not re.search(_ELSEWHERE, route.path)
    ]


def _corners(study: dict[str, Any], result: dict[str, Any], table: dict[str, Any]) -> list[str]:
    """The largest and the last pages, sorted ones, filters that nothing passes, and files."""
    own = "/studies/{study_id}"
    api, analysis = f"/api/v1{own}", f"{own}/analyses/{{analysis_id}}"
    late = f"descending=true&cursor={max(0, table['rows'] - 50)}"
    files = ["report.html", *(f"{figure['name']}.svg" for figure in result["figures"])]
    return [
        "/openapi.json",
        f"{own}/analyses/new/{study['paradigm']}",
        f"{own}/sessions?cursor=10",
        f"{own}/sessions/{{session_id}}?limit=1000",
        f"{api}/sessions?limit=1000",
        f"{api}/trials?limit=1000",
        f"{api}/trials?limit=1000&correct=false",
        f"{api}/trials?phase=baseline",
        f"{api}/trials?cursor={250 * 10**10}",
        *(f"{analysis}/tables/{{table}}?sort={table['columns'][n]}&{late}" for n in (0, -1)),
        f"/api/v1{analysis}/tables/{{table}}?sort={table['columns'][0]}&limit=1000",
        *(f"/api/v1{analysis}/files/{name}" for name in files),
        "/stimulus-sets/{stimulus_set_id}?cursor=2700",
        "/stimulus-sets/{stimulus_set_id}?search=nothing",
        "/api/v1/stimulus-sets/{stimulus_set_id}/items?limit=1000",
    ]
