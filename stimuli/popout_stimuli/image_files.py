"""An image's file, wherever it is kept, and what has been learnt of it."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from popout_stimuli import ground, images
from popout_stimuli.errors import InputError

# A file's path, its bytes, or a function that fetches them (from any thread).
Content = Path | bytes | Callable[[], bytes]


@dataclass
class KnownFile:
    """Sets that are made from one another share these, so that nothing is found out twice.

    Give `sha256` and `sound` for a file that was checked when it was stored.
    """

    content: Content
    sha256: str | None = None
    sound: bool = False
    _perimeter_px: int | None = None
    _border: ground.Border | None = None
    _stamp: tuple[int, int, int] | None = None

    def read(self) -> bytes:
        if isinstance(self.content, Path):
            try:
                return self.content.read_bytes()
            except OSError as error:
                raise InputError(f"{self.content} cannot be read: {error.strerror}.") from error
        return self.content if isinstance(self.content, bytes) else self.content()

    def digest(self) -> str:
        self.sha256 = self.sha256 or hashlib.sha256(self.read()).hexdigest()
        return self.sha256

    def perimeter_px(self, name: str) -> int:
        """How many pixels `border` counts, from the header alone."""
        if self._perimeter_px is None:
            self._perimeter_px = 2 * sum(images.open_header(self.read(), name).size)
        return self._perimeter_px

    def border(self, name: str) -> ground.Border:
        if self._border is None:
            with self.decoded(name) as image:
                self._border = ground.border(image)
        return self._border

    def object_box(self, name: str, background: images.Colour) -> ground.Box | None:
        with self.decoded(name) as image:
            return ground.object_box(image, background)

    def decode(self, name: str) -> Image.Image:
        return self._noted(images.decode(self.read(), name))

    @contextmanager
    def decoded(self, name: str) -> Iterator[Image.Image]:
        """The image for as long as the block lasts, as from `images.decoded`."""
        with images.decoded(self.read(), name) as image:
            yield self._noted(image)

    def _noted(self, image: Image.Image) -> Image.Image:
        self.sound, self._perimeter_px = True, 2 * sum(image.size)
        return image

    def verify(self, name: str, *, by_checksums: bool) -> None:
        """Raise the loader's error if the file is corrupt. Only PNG files have checksums."""
        self._forget_if_changed()
        if by_checksums and not self.sound:
            # What an analysis goes on to ask is found from the same reading.
            read = KnownFile(self.read())
            self.sound = images.checksums_hold(read.read(), name)
            self.sha256, self._perimeter_px = read.digest(), read.perimeter_px(name)
        if not self.sound:
            self.border(name)

    def _forget_if_changed(self) -> None:
        """A notebook keeps its set from one analysis to the next, while the files may be edited."""
        if not isinstance(self.content, Path):
            return
        known, self._stamp = self._stamp, None
        with suppress(OSError):  # Reading it will say what is wrong.
            status = self.content.stat()
            self._stamp = status.st_size, status.st_mtime_ns, status.st_ctime_ns
        if known is None or known != self._stamp:
            self.sha256, self.sound, self._perimeter_px, self._border = None, False, None, None
