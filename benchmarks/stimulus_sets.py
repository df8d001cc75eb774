"""Storing, browsing, loading and deleting a stimulus set, at each size.

    python -m benchmarks.stimulus_sets [--size SIZE...] [--image-px N] [--database postgresql]

It starts `popout serve` on loopback, with room for an upload of 4,096 MB. During slow work a
simulated participant saves trials, and their longest wait is given. Each set is deleted before the
next is stored, since an image that the database already holds costs less.
"""

import argparse
import io
import os
import shutil
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.inputs import written
from benchmarks.measuring import add_sizes, command_cost, measured, print_row, timed
from benchmarks.pages.servers import empty_installation
from benchmarks.pages.visitor import Visitor, visiting
from popout.settings import Settings
from popout.stimulus_sets.store import load_set
from popout.web.dependencies import FORM_LIMITS
from popout_stimuli.sets import StimulusSet

API = "/api/v1/stimulus-sets"


def upload(visitor: Visitor, address: str, files: list[Path], table: bytes) -> None:
    # Streams, since httpx takes time that grows with the square of a part's size to send bytes.
    parts = [("files", (file.name, io.BytesIO(file.read_bytes()))) for file in files]
    parts.append(("items", ("items.csv", io.BytesIO(table))))
    answer = visitor.client.post(address, data={"name": "Simulated"}, files=parts)
    if answer.is_error:
        raise SystemExit(answer.text)


def browse(visitor: Visitor, own: str) -> None:
    last = visitor.call("GET", f"{own}/items?limit=1000")["items"][-1]["id"]
    for address in (
        "/stimulus-sets",
        own.removeprefix("/api/v1"),
        own.removeprefix("/api/v1") + "?search=99",
        API,
        f"{own}/items?limit=1000",
        f"{own}/items?limit=1000&cursor={last}",
        f"{own}/items?search=absent",
        f"{own}/items.csv",
        f"{own}/items/{last}/thumbnail",
        f"{own}/items/{last}/image",
    ):
        ask = partial(visitor.client.get, address)
        answers, times_s = zip(*(timed(ask) for _ in range(3)), strict=True)
        answers[0].raise_for_status()
        print(f"{1000 * times_s[0]:8.0f}{1000 * min(times_s[1:]):8.0f} ms  {address}")


def load(visitor: Visitor, stimulus_set_id: int, original: StimulusSet) -> None:
    """As a worker does, and then every file, which must be as it was uploaded."""
    loaded, cost = measured(partial(load_set, visitor.storage, stimulus_set_id))
    print_row("loading the set", cost)
    sizes, cost = measured(lambda: list(loaded.map(lambda name: len(loaded.read(name)))))
    print_row("fetching every image", cost, f"{sum(sizes) / 1e6:,.0f} MB")
    sample = original.names[:: len(original) // 40]
    if loaded.names != original.names or any(loaded.read(n) != original.read(n) for n in sample):
        raise SystemExit("The stored set is not the one that was uploaded.")


def through_the_server(visitor: Visitor, images: Path, scratch: Path) -> None:
    original = StimulusSet.from_folder(images)
    items = pd.DataFrame({"item": original.names}).assign(group=lambda rows: rows.index % 16)
    table = items.to_csv(index=False).encode()
    ways = {"REST, a zip": (API, [Path(shutil.make_archive(str(scratch / "set"), "zip", images))])}
    if len(original) < FORM_LIMITS["max_files"]:
        ways["the page, separate files"] = "/stimulus-sets/new", sorted(images.iterdir())
    for label, (address, files) in ways.items():
        work = partial(upload, visitor, address, files, table)
        visitor.beside_a_participant(f"uploading: {label}", work)
        stimulus_set_id = visitor.call("GET", API)["items"][0]["id"]
        own = f"{API}/{stimulus_set_id}"
        if address == API:
            browse(visitor, own)
            load(visitor, stimulus_set_id, original)
        visitor.beside_a_participant("deleting it", partial(visitor.call, "DELETE", own))


def through_the_command(settings: Settings, images: Path, scratch: Path) -> None:
    file = scratch / "study.yaml"
    file.write_text("name: Simulated\nparadigm: search\nstatus: draft\n")
    os.environ["POPOUT_DATABASE_URL"] = settings.database.render_as_string(hide_password=False)
    cost = command_cost("study", "create", file, "--images", images, "--data-dir", scratch)
    del os.environ["POPOUT_DATABASE_URL"]
    print_row("popout study create --images", cost)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_sizes(parser)
    parser.add_argument("--image-px", type=int, default=512)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--inputs", type=Path, help="keep the images here between runs")
    chosen = parser.parse_args()
    os.environ["POPOUT_MAX_UPLOAD_MB"] = "4096"
    with tempfile.TemporaryDirectory() as folder:
        print_row("popout stimuli two-part", command_cost("stimuli", "two-part", "--out", folder))
    for size in chosen.size:
        with ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            images = written(chosen.inputs or scratch, size, chosen.image_px).images
            print(f"\n{size}: {len(list(images.iterdir())):,} images of {chosen.image_px} px")
            settings = stack.enter_context(empty_installation(chosen.database))
            with visiting(settings) as visitor:
                through_the_server(visitor, images, scratch)
            through_the_command(settings, images, scratch)


if __name__ == "__main__":
    main()
