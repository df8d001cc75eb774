"""The same work through the library, the command and the REST API, for `analyses` to compare."""

import hashlib
import json
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, chdir
from functools import partial
from pathlib import Path
from typing import Any

import popout
from benchmarks.inputs import Inputs
from benchmarks.measuring import Cost, command_cost, measured
from benchmarks.pages.servers import served
from popout.settings import Settings
from popout.stimulus_sets.store import load_set
from popout_stimuli.distortions import DistortionOptions, write_distorted
from popout_stimuli.sets import StimulusSet

Summary = dict[str, Any]
Options = Mapping[str, Any]
Outcome = tuple[Summary | None, Cost]  # with no summary, there is nothing to compare


class Interface(ABC):
    """Whatever it opens lasts as long as `stack`."""

    def __init__(self, inputs: Inputs, stack: ExitStack) -> None:
        self.inputs = inputs
        self.scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))

    @abstractmethod
    def analyze(self, name: str, trials: str, options: Options) -> Outcome:
        """`trials` is a field of `Inputs`. Tables are named as files in the inputs' folder."""

    @abstractmethod
    def plan(self) -> Outcome:
        """Plan a search study, with the search trials as its pilot."""

    @abstractmethod
    def distort(self, options: Options) -> Outcome:
        """Distort every image."""

    def images(self, trials: str) -> Path | None:
        return None if trials == "recognition" else self.inputs.images


class Library(Interface):
    def analyze(self, name: str, trials: str, options: Options) -> Outcome:
        file, images = getattr(self.inputs, trials), self.images(trials)
        with chdir(file.parent):
            result, cost = measured(partial(popout.analyze, name, file, images=images, **options))
        return result.document(), cost

    def plan(self) -> Outcome:
        result, cost = measured(partial(popout.plan, "search", self.inputs.search))
        return result.document(), cost

    def distort(self, options: Options) -> Outcome:
        out, levels = self.scratch / "distorted", DistortionOptions(**options)
        source = StimulusSet.from_folder(self.inputs.images)
        _, cost = measured(partial(write_distorted, source, out, levels, lambda *_: None))
        return _contents(StimulusSet.from_folder(out)), cost


class Command(Interface):
    def analyze(self, name: str, trials: str, options: Options) -> Outcome:
        file, images = getattr(self.inputs, trials), self.images(trials)
        flags = _flags({**options, "images": [images] if images else []})
        with chdir(file.parent):
            return self._report("analyze", name, file, *flags)

    def plan(self) -> Outcome:
        return self._report("plan", "search", self.inputs.search)

    def distort(self, options: Options) -> Outcome:
        out = self.scratch / "distorted"
        cost = command_cost(
            "stimuli", "distort", self.inputs.images, *_flags(options), "--out", out
        )
        return _contents(StimulusSet.from_folder(out)), cost

    def _report(self, *arguments: object) -> Outcome:
        out = Path(tempfile.mkdtemp(dir=self.scratch))
        cost = command_cost(*arguments, "--out", out)
        return json.loads((out / "summary.json").read_text()), cost


class Rest(Interface):
    def __init__(self, inputs: Inputs, stack: ExitStack) -> None:
        super().__init__(inputs, stack)
        settings = Settings(data_dir=self.scratch, database_url=None)
        self._http, self._storage, _ = stack.enter_context(served(settings))
        token = self._http.headers["Authorization"].removeprefix("Bearer ")
        self._client = stack.enter_context(popout.Client(str(self._http.base_url), token))
        self._set = self._client.upload_stimuli("Simulated", inputs.images)["id"]
        self._sample_size = 10 * len(list(inputs.images.iterdir()))
        self._studies: dict[str, int] = {}
        for file in (inputs.features, inputs.distances):
            self._client.request(
                "POST",
                f"/stimulus-sets/{self._set}/tables",
                data={"name": file.name, "kind": file.stem},
                files={"file": (file.name, file.read_bytes())},
            )

    def analyze(self, name: str, trials: str, options: Options) -> Outcome:
        if trials not in self._studies:
            self._studies[trials] = self._new_study(searches=bool(self.images(trials)))
            self._client.import_trials(self._studies[trials], getattr(self.inputs, trials))
        study = self._studies[trials]
        work = partial(self._client.analyze, study, name, participants="all", **options)
        result, cost = measured(work, children_only=True)
        return dict(result.summary), cost

    def plan(self) -> Outcome:
        """From typical values: the server plans only on a page, and takes no simulated pilot."""
        pairs = {"choose": "sample", "sample_size": self._sample_size, "per_participant": 300}
        address = f"/studies/{self._new_study(searches=True, settings={'pairs': pairs})}/plan"
        page, cost = measured(partial(self._http.get, address), children_only=True)
        page.raise_for_status()
        return None, cost

    def distort(self, options: Options) -> Outcome:
        def work() -> int:
            address = f"/stimulus-sets/{self._set}/distortions"
            job = self._client.request("POST", address, json={"options": options}).json()
            return int(self._client.wait(f"/distortions/{job['id']}")["stimulus_set_id"])

        made, cost = measured(work, children_only=True)
        return _contents(load_set(self._storage, made)), cost

    def _new_study(self, *, searches: bool, **fields: Any) -> int:
        paradigm, own = ("search", self._set) if searches else ("recognition", None)
        study = self._client.create_study("Simulated", paradigm, stimulus_set_id=own, **fields)
        return int(study["id"])


INTERFACES: dict[str, type[Library | Command | Rest]] = {
    "command": Command,
    "rest": Rest,
    "library": Library,
}


def _flags(options: Options) -> Iterator[str]:
    """Each option is a list, or False."""
    for name, values in options.items():
        flag = "model" if name == "models" else name.replace("_", "-")
        yield from [f"--no-{flag}"] if values is False else (f"--{flag}={one}" for one in values)


def _contents(stimuli: StimulusSet) -> Summary:
    return {"images": hashlib.sha256(repr(stimuli.digests()).encode()).hexdigest()}
