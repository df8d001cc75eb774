"""The REST API from Python: tables as DataFrames, and waiting on jobs."""

import dataclasses
import io
import json
import os
import tempfile
import time
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import httpx
import pandas as pd

from popout.cli.progress import progress_bar
from popout_stimuli.errors import InputError, PopoutError

Record = dict[str, Any]
Paths = str | Path | Sequence[str | Path]


class ServerError(PopoutError):
    """The server refused a request or could not be reached, or a job failed."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Client:
    """A connection to a Popout server. The token defaults to `POPOUT_TOKEN`.

    Single things come back as dictionaries, as `/docs` describes them, and lists as DataFrames.
    """

    def __init__(self, url: str = "http://127.0.0.1:8000", token: str | None = None) -> None:
        token = token or os.environ.get("POPOUT_TOKEN")
        if not token:
            raise InputError(
                "Give an API token, or set POPOUT_TOKEN. `popout token create` makes one."
            )
        self._http = httpx.Client(
            base_url=f"{url.rstrip('/')}/api/v1",
            headers={"Authorization": f"Bearer {token.strip()}"},
            timeout=httpx.Timeout(600, connect=10),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def request(self, method: str, path: str, **arguments: Any) -> httpx.Response:
        """Call any route under `/api/v1`. `arguments` go to httpx: `json`, `params`, `files`."""
        try:
            response = self._http.request(method, path, **arguments)
        except httpx.TransportError as error:
            raise ServerError(f"Cannot reach {self._http.base_url}: {error}") from error
        if response.is_success:
            return response
        try:
            message = response.json()["error"]["message"]
        except (ValueError, KeyError, TypeError):  # a proxy's answer, and not Popout's
            message = f"{response.url} answered {response.status_code} {response.reason_phrase}."
        raise ServerError(message, response.status_code)

    def listing(self, path: str, **filters: Any) -> pd.DataFrame:
        """Every page of a list."""
        rows, asked = [], {"limit": 1000, **filters}
        while True:
            page = self._json("GET", path, params=asked)
            rows += page["items"]
            if page["next_cursor"] is None:
                return pd.DataFrame(rows)
            asked["cursor"] = page["next_cursor"]

    def frame(self, path: str, **filters: Any) -> pd.DataFrame:
        """A table that the server streams. It travels as Parquet, so `007` stays text."""
        response = self.request("GET", path, params={"format": "parquet", **filters})
        return pd.read_parquet(io.BytesIO(response.content))

    def studies(self, **filters: Any) -> pd.DataFrame:
        return self.listing("/studies", **filters)

    def sessions(self, study_id: int, **filters: Any) -> pd.DataFrame:
        return self.listing(f"/studies/{study_id}/sessions", **filters)

    def trials(self, study_id: int, **filters: Any) -> pd.DataFrame:
        """The study's trials, which `popout.analyze` reads as they are."""
        return self.frame(f"/studies/{study_id}/exports/trials", **filters)

    def upload_stimuli(
        self,
        name: str,
        images: Paths,
        *,
        items: str | Path | None = None,
        background: str | None = None,
    ) -> Record:
        """Store a folder, zip or list of images as a stimulus set."""
        data = {"name": name} | ({"background": background} if background else {})
        with _uploads(files=images, items=items or ()) as files:
            return self._json("POST", "/stimulus-sets", data=data, files=files)

    def render(
        self, name: str, meshes: Paths = (), *, variants: int = 11, **options: Any
    ) -> Record:
        """Render a folder of meshes, or the built-in objects, and wait for the stimulus set."""
        settings = json.dumps({"name": name, "variants": variants, "options": options})
        with _uploads(meshes=meshes) as files:
            job = self._json("POST", "/renders", data={"settings": settings}, files=files)
        return self.wait(f"/renders/{job['id']}")

    def create_study(self, name: str, paradigm: str, **fields: Any) -> Record:
        """`fields` may be `stimulus_set_id`, `settings`, `recruiting`, `status` and so on."""
        return self._json("POST", "/studies", json={"name": name, "paradigm": paradigm, **fields})

    def import_trials(self, study_id: int, trials: Paths | pd.DataFrame, **reading: Any) -> Record:
        """Add trials to a study, all or none. `reading` holds fields of `ReadOptions`."""
        data = {"options": json.dumps(reading), "commit": "true"}
        with _uploads(files=trials) as files:
            return self._json("POST", f"/studies/{study_id}/imports", data=data, files=files)

    def analyze(
        self,
        study_id: int,
        name: str,
        *,
        participants: str = "real",
        other_study_ids: Sequence[int] = (),
        **options: Any,
    ) -> "RemoteResult":
        """Have the server's worker run an analysis, and wait for it."""
        scope = {"participants": participants, "other_study_ids": list(map(int, other_study_ids))}
        wanted = {"name": name, "options": options, **scope}
        job = self._json("POST", f"/studies/{study_id}/analyses", json=wanted)
        return self.result(study_id, job["id"])

    def result(self, study_id: int, analysis_id: int) -> "RemoteResult":
        """An analysis that was asked for earlier, once it is done."""
        path = f"/studies/{study_id}/analyses/{analysis_id}"
        return RemoteResult(self, path, self.wait(path))

    def wait(self, path: str) -> Record:
        """Follow the job at this path with a progress bar. Raise its reason if it is not done."""
        with progress_bar("Waiting for a worker") as show:
            while (job := self._json("GET", path))["status"] in ("queued", "running"):
                show(job["progress"], job["message"] or "Waiting for a worker")
                time.sleep(0.25)
        if job["status"] != "done":
            raise ServerError(f"Job {job['id']} is {job['status']}. {job['message']}")
        return job

    def _json(self, method: str, path: str, **arguments: Any) -> Record:
        record: Record = self.request(method, path, **arguments).json()
        return record


@dataclasses.dataclass(frozen=True)
class RemoteResult:
    """A finished analysis on the server."""

    client: Client = dataclasses.field(repr=False)
    path: str
    analysis: Record = dataclasses.field(repr=False)

    @property
    def summary(self) -> Record:
        """As in `summary.json`. Its `errors` name any image or model that was at fault."""
        summary: Record = self.analysis["result"]["summary"]
        return summary

    def table(self, name: str) -> pd.DataFrame:
        return self.client.frame(f"{self.path}/tables/{quote(name, safe='')}/download")

    def save(self, folder: str | Path) -> Path:
        """Write what `popout analyze --out` would, and return the report's path."""
        result = self.analysis["result"]
        routes = {name: f"files/{name}" for name in result["files"]}
        routes |= {f"{t['name']}.csv": f"tables/{t['name']}/download" for t in result["tables"]}
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, route in routes.items():
            content = self.client.request("GET", f"{self.path}/{route}").content
            Path(folder, Path(name).name).write_bytes(content)
        return Path(folder, "report.html")


@contextmanager
def _uploads(**fields: Paths | pd.DataFrame) -> Iterator[list[tuple[str, Any]]]:
    """httpx's `files` for each field. A folder goes as a zip, which keeps its subfolders."""
    with ExitStack() as stack:
        files: list[tuple[str, Any]] = []
        for field, given in fields.items():
            if isinstance(given, pd.DataFrame):
                files.append((field, ("trials.parquet", given.to_parquet())))
                continue
            for path in map(Path, [given] if isinstance(given, str | Path) else given):
                if not path.is_dir():
                    files.append((field, (path.name, stack.enter_context(path.open("rb")))))
                    continue
                packed = stack.enter_context(tempfile.TemporaryFile())
                with zipfile.ZipFile(packed, "w", strict_timestamps=False) as archive:
                    for inner in sorted(path.rglob("*")):
                        archive.write(inner, inner.relative_to(path))
                files.append((field, ("folder.zip", packed)))
        yield files
