"""A stimulus set: named images, the colour behind them, and what is known about each."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import batched
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from popout_stimuli import ground, images
from popout_stimuli.errors import InputError
from popout_stimuli.image_files import Content, KnownFile
from popout_stimuli.images import Colour
from popout_stimuli.names import NameIndex
from popout_stimuli.paths import write_files

ImageFile = Content | KnownFile

ITEM_TABLE = "items.csv"
THREADS = min(os.process_cpu_count() or 1, 16)
_FEW = 100  # images that are decoded in no time
_hashing = threading.Lock()  # Networks that start together would each hash every file.


def is_hidden(name: str) -> bool:
    """Whether a relative path is something that an operating system or Office left behind."""
    return any(part.startswith((".", "~$", "__MACOSX")) for part in PurePosixPath(name).parts)


def is_image_name(name: str) -> bool:
    """Whether a relative path names an image."""
    return PurePosixPath(name).suffix.lower() in images.SUFFIXES and not is_hidden(name)


def find_images(folder: Path) -> dict[str, Path]:
    """Every image under a folder, by its relative path, in order of name."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    found = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
    files = {name: found[name] for name in sorted(found) if is_image_name(name)}
    if not files:
        raise InputError(f"{folder} holds no PNG, JPEG, WebP, BMP, GIF or TIFF image.")
    return files


def match_items(items: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """The item table with one row for each name, in order; blank where it has none."""
    index = NameIndex(items["item"], "the item table")
    names = list(names)
    rows = items.set_index("item").reindex([index.find(name) for name in names]).fillna("")
    return rows.set_axis(pd.Index(names, name="item")).reset_index()


class StimulusSet:
    """Images by item name. Nothing is decoded until it is asked for, and no picture is kept.

    `items` is None, or a table of text with `item` first and one row for each name, in order.
    Make one with `from_folder`, or with `from_files` from each name's path or bytes.

    Example:
        >>> stimuli = popout.StimulusSet.from_folder("images")
        >>> len(stimuli), stimuli.picture(stimuli.names[0]).size
        (12, (80, 80))
    """

    def __init__(
        self,
        files: Mapping[str, ImageFile],
        items: pd.DataFrame | None,
        background: Colour | None,
        place: str,
    ) -> None:
        self._files = {
            name: file if isinstance(file, KnownFile) else KnownFile(file)
            for name, file in files.items()
        }
        self._chosen_background = background
        self._place = place
        self.names = tuple(files)
        self.items = None if items is None else match_items(items, self.names)

    @classmethod
    def from_files(
        cls,
        files: Mapping[str, ImageFile],
        *,
        items: pd.DataFrame | None = None,
        background: Colour | None = None,
        place: str = "the stimulus set",
    ) -> StimulusSet:
        """A set of these files or, given an item table, of those that it lists."""
        if not files:
            raise InputError(f"There are no images in {place}.")
        if items is not None:
            index = NameIndex(files, place)
            files = {name: files[index.require(name)] for name in items["item"]}
        return cls(files, items, background, place)

    @classmethod
    def from_folder(
        cls,
        folder: str | Path,
        *,
        items: pd.DataFrame | None = None,
        background: Colour | None = None,
    ) -> StimulusSet:
        """The images under a folder or, if it has an `items.csv`, those that the table lists."""
        folder = Path(folder)
        files = find_images(folder)
        if items is None and (folder / ITEM_TABLE).is_file():
            from popout_stimuli.tables import read_csv  # images alone need no file parsers
            from popout_stimuli.tables.items import ITEM_COLUMNS, item_table

            path = folder / ITEM_TABLE
            items = item_table(str(path), read_csv(path, ITEM_COLUMNS))
        return cls.from_files(files, items=items, background=background, place=f"{folder}/")

    def select(self, names: Iterable[str], where: Mapping[str, str] | None = None) -> StimulusSet:
        """The set of just these items, under the names as they are spelled here.

        `where` gives the place at which each name was read, for the error if it is missing.
        """
        index = NameIndex(self.names, self._place)
        own = {}
        for name in names:
            try:
                own[name] = index.require(name)
            except InputError as error:
                place = f"{where[name]}: " if where and name in where else ""
                raise InputError(f"{place}image {error}") from None
        items = self.items
        if items is not None:
            items = match_items(items, own.values()).assign(item=list(own))
        files = {name: self._files[found] for name, found in own.items()}
        return StimulusSet(files, items, self._chosen_background, self._place)

    def with_background(self, background: Colour) -> StimulusSet:
        """The same images on another background."""
        return StimulusSet(self._files, self.items, background, self._place)

    def with_items(self, items: pd.DataFrame | None) -> StimulusSet:
        """The same images with another item table."""
        return StimulusSet(self._files, items, self._chosen_background, self._place)

    def __len__(self) -> int:
        return len(self.names)

    def read(self, name: str) -> bytes:
        """The item's file, as it was given."""
        return self._files[name].read()

    def digest(self, name: str) -> str:
        """The SHA-256 of the item's file."""
        return self._files[name].digest()

    def digests(self) -> dict[str, str]:
        """Every item's digest."""
        with _hashing:
            self._skim(self.digest)
        return {name: self.digest(name) for name in self.names}

    def decode(self, name: str) -> Image.Image:
        """The item's image, with its transparency."""
        return self._files[name].decode(name)

    def picture(self, name: str) -> Image.Image:
        """The item in RGB at its own size, on the background."""
        image = self.decode(name)
        return images.flatten(image, self.background if image.mode == "RGBA" else (0, 0, 0))

    def square(self, name: str, size_px: int) -> NDArray[np.uint8]:
        """The item as a model sees it: padded to a square and resized; height x width x RGB."""
        image = self.decode(name)
        # Finding the background decodes the whole set, so it is left alone where it cannot show.
        background = self.background if images.shows_background(image) else (0, 0, 0)
        return np.asarray(images.square(image, size_px, background))

    def cropped(self, name: str, within_px: int | None = None) -> Image.Image:
        """The item inside the set's common bounding box, which keeps relative sizes.

        Given `within_px`, it is shrunk to fit that, and a huge image costs bounded memory.
        """
        box, background = self.bounding_box, self.background
        with self._files[name].decoded(name) as image:
            return ground.crop(image, box, background, within_px)

    def preview(self, name: str) -> Image.Image:
        """As `cropped`, but without decoding a large set for the sake of a few thumbnails.

        The box is that of a sample of the set, widened where it would cut this item.
        """
        picture = self.picture(name)
        box = ground.enclosing([self._sampled_box, ground.object_box(picture, self.background)])
        return ground.crop(picture, box, self.background)

    def map[T](self, work: Callable[[str], T], names: Iterable[str] | None = None) -> Iterator[T]:
        """`work(name)` for each item, in order, in threads that stay a bounded way ahead."""
        with ThreadPoolExecutor(THREADS) as pool:
            yield from pool.map(
                work, self.names if names is None else names, buffersize=8 * THREADS
            )

    def _skim(self, work: Callable[[str], object]) -> None:
        """Do work that is less, for one item, than handing it to a thread: each takes a share."""
        shares = batched(self.names, -(-len(self) // THREADS) or 1, strict=False)
        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(lambda share: list(map(work, share)), shares))

    def verify(self) -> None:
        """Check every image, so that a corrupt one is named now and not in mid-analysis."""
        self._skim(lambda name: self._files[name].verify(name, by_checksums=len(self) > _FEW))

    @cached_property
    def _border_colour(self) -> Colour:
        total_px = sum(file.perimeter_px(name) for name, file in self._files.items())
        return ground.background_of(self.map(lambda name: self._files[name].border(name)), total_px)

    @property
    def background(self) -> Colour:
        """The chosen colour, or else the commonest along the images' borders."""
        return self._chosen_background or self._border_colour

    @cached_property
    def bounding_box(self) -> ground.Box:
        """The smallest box, about the images' centres, that holds every object."""
        return self._box_of(self.names)

    @cached_property
    def _sampled_box(self) -> ground.Box:
        return self._box_of(self.names[:: -(-len(self) // _FEW)])

    def _box_of(self, names: Iterable[str]) -> ground.Box:
        background = self.background
        return ground.enclosing(
            self.map(lambda name: self._files[name].object_box(name, background), names)
        )

    def save(self, folder: str | Path) -> None:
        """Write the image files, and the item table if there is one."""
        write_files(Path(folder), ((name, self.read(name)) for name in self.names))
        if self.items is not None:
            from popout_stimuli.tables import csv_bytes

            Path(folder, ITEM_TABLE).write_bytes(csv_bytes(self.items))
