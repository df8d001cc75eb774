"""Finding the file, or the row of an item table, that a name in a user's table means."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from popout_stimuli.errors import InputError
from popout_stimuli.images import SUFFIXES


class NameIndex:
    """Matches a name to one of `names`, whatever its folders, suffix or letter case.

    The closest spelling wins, so `a.png` and `A.png` stay two items. Two equally close names are
    an error, never a guess. Failing all else `7` finds `007.png`, as spreadsheets drop the zeros.
    """

    def __init__(self, names: Iterable[str], place: str) -> None:
        self._names = dict.fromkeys(names)
        self._place = place

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for name in self._names:
            index[bare_name(name)].append(name)
        return index

    def find(self, name: str) -> str | None:
        """The name meant, or None."""
        if name in self._names:
            return name
        if whole := re.fullmatch(r"(\d+)\.0+", name):  # as SPSS and pandas write a whole number
            name = name if name.lstrip("0") in self._by_stem else whole[1]
        candidates = self._by_stem.get(bare_name(name), [])
        for matches in (
            [other for other in candidates if _same_file(name, other, fold=False)],
            [other for other in candidates if _same_file(name, other, fold=True)],
            candidates if re.fullmatch(r"[1-9]\d*", name) else [],
        ):
            if len(matches) > 1:
                raise InputError(
                    f'"{name}" is ambiguous in {self._place}: it could be "{matches[0]}" or '
                    f'"{matches[1]}". Give its folder and suffix too.'
                )
            if matches:
                return matches[0]
        return None

    def found(self, names: Iterable[str]) -> dict[str, str]:
        """The name meant by each of these that means one, and only one."""
        found = {}
        for name in names:
            with suppress(InputError):
                if own := self.find(name):
                    found[name] = own
        return found

    def require(self, name: str) -> str:
        """The name meant, or an error that offers the nearest."""
        found = self.find(name)
        if found is None:
            nearest = difflib.get_close_matches(name, self._names, n=1)
            hint = f' The nearest name is "{nearest[0]}".' if nearest else ""
            raise InputError(f'"{name}" is not in {self._place}.{hint}')
        return found


def bare_name(name: str) -> str:
    """What all the spellings of a name share: no folders, suffix, case or leading zeros."""
    return _split(name)[0][-1].casefold().lstrip("0")


def stem_and_suffix(name: str) -> tuple[str, str]:
    """A name with plain slashes and without its image suffix, and that suffix."""
    parts, suffix = _split(name)
    if len(parts) > 1:
        parts = [part for part in parts if part not in ("", ".")]
    return "/".join(parts), suffix


def _split(name: str) -> tuple[list[str], str]:
    """Folders and stem, and the image suffix if there is one. macOS decomposes accents."""
    spelled = unicodedata.normalize("NFC", name).replace("\\", "/")
    stem, dot, ending = spelled.rpartition(".")
    suffix = dot + ending if stem and (dot + ending).lower() in SUFFIXES else ""
    return spelled.removesuffix(suffix).split("/"), suffix


def _same_file(one: str, other: str, fold: bool) -> bool:
    """Whether one path ends with the other, and their suffixes do not contradict."""
    if fold:
        one, other = one.casefold(), other.casefold()
    (parts, suffix), (other_parts, other_suffix) = _split(one), _split(other)
    shared = min(len(parts), len(other_parts))
    return parts[-shared:] == other_parts[-shared:] and (
        suffix == other_suffix or not suffix or not other_suffix
    )
