"""Reading detections in COCO's results format, and ground truth in COCO's or PASCAL VOC's."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError

import pandas as pd
from defusedxml import DefusedXmlException, ElementTree

from popout_analysis.models.symmetry.scores import BOX_COLUMNS
from popout_stimuli import tables
from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.paths import in_order
from popout_stimuli.sets import is_hidden

MAX_XML_BYTES = 5_000_000
VOC_CLASSES = (
    "aeroplane bicycle bird boat bottle bus car cat chair cow diningtable dog horse motorbike "
    "person pottedplant sheep sofa train tvmonitor"
)
_OBJECT_COLUMNS = ["image", "category", *BOX_COLUMNS, "ignored"]


@dataclass(frozen=True, kw_only=True)
class GroundTruth:
    """`images` has `file`, `width` and `height` (0 if unknown) by id, and `categories` each name.

    `objects` has `image`, `category`, the box, and `ignored` for a crowd or a difficult object.
    """

    images: pd.DataFrame
    categories: dict[str, str]
    objects: pd.DataFrame
    voc: bool


def id_key(value: object) -> str:
    """One spelling for an id: 7, 7.0 and "000007" are one image, and so is VOC's 2008_000007."""
    text = str(value).strip().removesuffix(".0")
    digits = text.replace("_", "", 1) if text[4:5] == "_" and len(text) == 11 else text
    return digits.lstrip("0") or "0" if digits.isascii() and digits.isdecimal() else text


def read_detections(source: tables.Source) -> pd.DataFrame:
    """`image`, `category_id`, the box, `score`, the `record` as it was, and its `place`."""
    file = tables.load(source)
    document = _json(file)
    records = document.get("annotations") if isinstance(document, dict) else document
    rows = [
        (
            _id(record, "image_id", place),
            _id(record, "category_id", place),
            *_box(record, place),
            _number(record.get("score"), "score", place),
            record,
            place,
        )
        for record, place in _records(records, file.name, "detection")
    ]
    if not rows:
        raise InputError(f"{file.name} holds no detections.")
    columns = ["image", "category_id", *BOX_COLUMNS, "score", "record", "place"]
    return pd.DataFrame(rows, columns=columns)


def read_truth(source: tables.Source) -> GroundTruth:
    """A COCO annotation file, or a folder of VOC's XML files."""
    if isinstance(source, str | Path) and Path(source).is_dir():
        return _voc(Path(source))
    file = tables.load(source)
    document = _json(file)
    lists = document if isinstance(document, dict) else {}
    images, objects = {}, []
    categories: dict[str, str] = {}
    for record, place in _records(lists.get("images"), file.name, "image"):
        if (key := _id(record, "id", place)) in images:
            raise InputError(f"{place}: another image has the id {key} too.")
        size = (_number(record.get(side) or 0, side, place) for side in ("width", "height"))
        images[key] = (str(record.get("file_name") or key), *size)
    for record, place in _records(lists.get("categories"), file.name, "category"):
        key = _id(record, "id", place)
        name = str(record.get("name") or key)
        categories[key] = f"{name} ({key})" if name in categories.values() else name
    for record, place in _records(lists.get("annotations"), file.name, "annotation"):
        image, category = _id(record, "image_id", place), _id(record, "category_id", place)
        if image not in images or category not in categories:
            raise InputError(f"{place}: the file lists no image {image} or no category {category}.")
        crowd = _flag(record.get("iscrowd"))
        objects.append((image, categories[category], *_box(record, place), crowd))
    return _truth(images, categories, objects, voc=False)


def _voc(folder: Path) -> GroundTruth:
    """Detections may name a category, or number VOC's 20 from 1 in their usual order."""
    found = in_order(folder.rglob("*.[xX][mM][lL]"))
    paths = [path for path in found if not is_hidden(path.relative_to(folder).as_posix())]
    if not paths:
        raise InputError(f"{folder} holds no XML files.")
    images, objects = {}, []
    for path in paths:
        root, key = _xml(path), id_key(path.stem)
        if key in images:
            raise InputError(f"{path}: another file in {folder} is for the same image.")
        size = (root.findtext(f"size/{side}", "").strip() or 0 for side in ("width", "height"))
        images[key] = (path.stem, *(_number(side, "the size", str(path)) for side in size))
        for number, one in enumerate(root.findall("object"), 1):
            objects.append((key, *_voc_object(one, f"{path}, object {number}")))
    categories = {id_key(row[1]): row[1] for row in objects}
    if set(categories) <= set(VOC_CLASSES.split()):
        for number, name in enumerate(VOC_CLASSES.split(), 1):
            categories |= {str(number): name, name: name}
    return _truth(images, categories, objects, voc=True)


def _voc_object(one: Element, place: str) -> tuple[Any, ...]:
    """VOC counts pixels from 1, and a box includes its last."""
    if not (name := one.findtext("name", "").strip()):
        raise InputError(f"{place} has no name.")
    left, top, right, bottom = (
        _number(one.findtext(f"bndbox/{side}"), side, place)
        for side in ("xmin", "ymin", "xmax", "ymax")
    )
    if right < left or bottom < top:
        raise InputError(f"{place}: the box ends before it begins.")
    box = left - 1, top - 1, right - left + 1, bottom - top + 1
    return name, *box, _flag(one.findtext("difficult"))


def _truth(
    images: dict[str, Any], categories: dict[str, str], objects: list[Any], *, voc: bool
) -> GroundTruth:
    files = pd.DataFrame(images.values(), index=list(images), columns=["file", "width", "height"])
    frame = pd.DataFrame(objects, columns=_OBJECT_COLUMNS)
    return GroundTruth(images=files, categories=categories, objects=frame, voc=voc)


def _json(file: tables.NamedBytes) -> Any:
    try:
        return json.loads(file.data)
    except RecursionError:
        raise LimitError(f"{file.name} is nested too deeply.") from None
    except ValueError as error:
        raise InputError(f"{file.name} is not JSON: {error}.") from None


def _xml(path: Path) -> Element:
    if path.stat().st_size > MAX_XML_BYTES:
        raise LimitError(f"{path} is larger than the limit of {MAX_XML_BYTES // 10**6} MB.")
    try:
        root: Element = ElementTree.fromstring(path.read_bytes().lstrip())
    except DefusedXmlException:
        raise InputError(f"{path} declares XML entities, which Popout does not expand.") from None
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path} is not XML: {error}.") from None
    if root.tag != "annotation":
        raise InputError(f"{path} is not a VOC annotation: it begins with <{root.tag[:50]}>.")
    return root


def _records(found: object, name: str, noun: str) -> Iterator[tuple[dict[str, Any], str]]:
    if not isinstance(found, list):
        raise InputError(f"{name} is not in COCO's format: it has no list of {noun} records.")
    if len(found) > tables.MAX_ROWS:
        raise LimitError(f"{name} has more than {tables.MAX_ROWS:,} records, which is the limit.")
    for number, record in enumerate(found, 1):
        place = f"{name}, {noun} {number}"
        if not isinstance(record, dict):
            raise InputError(f"{place} is not a JSON object.")
        yield record, place


def _id(record: dict[str, Any], field: str, place: str) -> str:
    if not isinstance(record.get(field), str | int | float):
        raise InputError(f"{place} has no {field}.")
    return id_key(record[field])


def _box(record: dict[str, Any], place: str) -> list[float]:
    box = record.get("bbox")
    if not isinstance(box, list) or len(box) != len(BOX_COLUMNS):
        raise InputError(f"{place}: bbox must be [x, y, width, height].")
    numbers = [_number(value, "bbox", place) for value in box]
    if min(numbers[2:]) < 0:
        raise InputError(f"{place}: bbox {box} has a negative width or height.")
    return numbers


def _number(value: Any, field: str, place: str) -> float:
    if value is None:
        raise InputError(f"{place} has no {field}.")
    try:
        if abs(number := float(value)) < 1e12 and math.isfinite(number):
            return number
    except TypeError, ValueError, OverflowError:
        pass
    raise InputError(f'{place}: {field} "{str(value)[:50]}" is not a usable number.')


def _flag(value: object) -> bool:
    return str(value).strip().lower() in ("1", "1.0", "true")
