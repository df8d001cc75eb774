"""The REST API from Python: tables as DataFrames, and waiting on jobs."""

import dataclasses
import io
import json
import os
import tempfile
import time
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import httpx
import pandas as pd

from popout.cli.progress import progress_bar
from popout_analysis.arguments import check_type
from popout_analysis.model_objects import with_names
from popout_analysis.option_tables import with_rows
from popout_analysis.registry import ANALYSES
from popout_analysis.result import Headline, Plot, Result, Table
from popout_stimuli.errors import InputError, PopoutError
from popout_stimuli.paths import in_order

Record = dict[str, Any]
Paths = str | Path | Sequence[str | Path]


class ServerError(PopoutError):
    """The server refused a request or could not be reached, or a job failed."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Client:
    """A connection to a Popout server.

    Single things come back as dictionaries, as `/docs` describes them, and lists as DataFrames.
    Whatever the server refuses raises `PopoutError`, with its message.

    Args:
        url: The server's address.
        token: An API token. By default, the variable `POPOUT_TOKEN`.

    Example:
        >>> with popout.Client(url) as client:
        ...     study = client.create_study("Shapes", "search")
        ...     imported = client.import_trials(study["id"], "trials.csv")
        ...     result = client.analyze(study["id"], "search")
        >>> result.title
        'Visual search'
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
        except TypeError as error:
            raise InputError(f"This cannot be sent to a server: {error}.") from error
        except httpx.TransportError as error:
            raise ServerError(f"Cannot reach {self._http.base_url}: {error}") from error
        if response.is_success:
            return response
        try:
            message = response.json()["error"]["message"]
        except ValueError, KeyError, TypeError:  # a proxy's answer, and not Popout's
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
        same_items: bool = False,
        **options: Any,
    ) -> RemoteResult:
        """Have the server's worker run an analysis, and wait for its `Result`.

        Args:
            study_id: The study whose trials it reads.
            name: The analysis, such as "search".
            participants: Whose trials: "real", "simulated" or "all".
            other_study_ids: Further studies of the same paradigm, each as one experiment.
            same_items: Whether a name means one item in all those studies, where no image shows it.
            **options: The analysis's own, as `help(popout.analyze.search)` lists them.
        """
        scope = {"participants": participants, "other_study_ids": list(map(int, other_study_ids))}
        if name in ANALYSES:  # A table among the options is read here, and sent as its rows.
            options = with_rows(ANALYSES[name].options, options)
            options, tables = with_names(ANALYSES[name].options, options)
            if tables:
                raise InputError(
                    "A server's models are tables of the stimulus set. Add yours on its page, and "
                    'name it as "distances:NAME" or "features:NAME".'
                )
        options = {key: _listed(value) for key, value in options.items()}
        wanted = {"name": name, "options": options, "same_items": same_items, **scope}
        job = self._json("POST", f"/studies/{study_id}/analyses", json=wanted)
        return self.result(study_id, job["id"])

    def result(self, study_id: int, analysis_id: int) -> RemoteResult:
        """An analysis that was asked for earlier, once it is done."""
        return RemoteResult.fetch(self, f"/studies/{study_id}/analyses/{analysis_id}")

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


def _listed(value: Any) -> Any:
    """NumPy's and pandas' numbers and arrays as Python's own, which JSON can hold."""
    return value.tolist() if hasattr(value, "tolist") else value


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class _ServersPlot(Plot):
    """A figure that the server drew, of which only the files travel."""

    files: tuple[bytes, bytes]

    def svg_and_pdf(self) -> tuple[bytes, bytes]:
        return self.files


def _drawn_elsewhere(_: object) -> None:
    raise PopoutError(
        "The server drew this figure, so it can be shown and saved, but not changed. For a "
        "matplotlib figure, give client.trials(study_id) to popout.analyze."
    )


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class RemoteResult(Result):
    """A result that was fetched whole from a server. `analysis` is the record at `path`."""

    client: Client
    path: str
    analysis: Record
    report: bytes

    @classmethod
    def fetch(cls, client: Client, path: str) -> Self:
        """Wait for the analysis at this path, and download everything that it made."""
        analysis = client.wait(path)
        found, summary = analysis["result"], analysis["result"]["summary"]
        files = {
            name: client.request("GET", f"{path}/files/{quote(name, safe='')}").content
            for name in found["files"]
            if name != "summary.json"
        }
        tables = {
            one["name"]: Table(
                title=one["title"],
                caption=one["caption"],
                item_columns=tuple(one["item_columns"]),
                frame=client.frame(f"{path}/tables/{quote(one['name'], safe='')}/download"),
            )
            for one in found["tables"]
        }
        figures = {
            one["name"]: _ServersPlot(
                title=one["title"],
                caption=one["caption"],
                draw=_drawn_elsewhere,
                files=(files.pop(f"{one['name']}.svg"), files.pop(f"{one['name']}.pdf")),
            )
            for one in found["figures"]
        }
        return cls(
            title=found["title"],
            summary=summary,
            headlines=tuple(Headline(**line) for line in found["headlines"]),
            tables=tables,
            figures=figures,
            warnings=tuple(summary["warnings"]),
            errors=tuple(summary["errors"]),
            provenance=summary["provenance"],
            simulated=summary["simulated"],
            report=files.pop("report.html"),
            files=files,
            client=client,
            path=path,
            analysis=analysis,
        )

    def _report(self, files: Mapping[str, bytes]) -> bytes:
        return self.report  # which has the thumbnails


@contextmanager
def _uploads(**fields: Paths | pd.DataFrame) -> Iterator[list[tuple[str, Any]]]:
    """httpx's `files` for each field. A folder goes as a zip, which keeps its subfolders."""
    with ExitStack() as stack:
        files: list[tuple[str, Any]] = []
        for field, given in fields.items():
            if isinstance(given, pd.DataFrame):
                files.append((field, ("trials.parquet", given.to_parquet())))
                continue
            for path in _paths(given):
                if not path.is_dir():
                    files.append((field, (path.name, stack.enter_context(path.open("rb")))))
                    continue
                packed = stack.enter_context(tempfile.TemporaryFile())
                with zipfile.ZipFile(packed, "w", strict_timestamps=False) as archive:
                    for inner in in_order(path.rglob("*")):
                        archive.write(inner, inner.relative_to(path))
                files.append((field, ("folder.zip", packed)))
        yield files


def _paths(given: Any) -> list[Path]:
    paths = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for path in paths:
        check_type("An upload", path, str | os.PathLike, "a file, a folder or a list of them")
    return list(map(Path, paths))
