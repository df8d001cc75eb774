import json

import numpy as np
import pytest

from popout_analysis.symmetry.annotations import id_key, read_detections, read_truth
from popout_analysis.symmetry.detector import augment_detector
from popout_analysis.symmetry.matching import hits
from popout_analysis.symmetry.options import DetectorOptions
from popout_stimuli.errors import InputError
from popout_stimuli.sets import StimulusSet
from popout_stimuli.tables import NamedBytes
from tests.analysis.symmetry.detected import VOC_CAT, detection, voc_xml, write_detected

BOX = [0, 0, 10, 10]


def as_file(document, encoding="utf-8"):
    return NamedBytes("file.json", json.dumps(document).encode(encoding))


def augmented(folder, detections, truth="coco.json"):
    found, images = read_detections(as_file(detections)), StimulusSet.from_folder(folder / "images")
    return augment_detector(found, read_truth(folder / truth), images, DetectorOptions(folds=3))


def outcomes(detections, truth):
    return hits(read_detections(as_file(detections)).assign(category="cat"), truth, 0.5)


def test_a_planted_cue_gains_alike_with_either_ground_truth(tmp_path):
    detections = write_detected(tmp_path)
    detections += [detection(BOX, 0.1), detection([50, 0, 5, 5]), detection([1, 1, 0, 5])]
    coco, voc = (augmented(tmp_path, detections, truth).summary for truth in ("coco.json", "voc"))
    assert (coco["hits"], coco["false_alarms"]) == (30, 30)
    assert list(coco["left_out"].values()) == [1, 0, 2]
    assert coco["accuracy"]["augmented"] == 1
    assert coco["gain"]["low"] > 0.2
    assert voc["categories"] == coco["categories"]


def test_coco_gives_an_object_to_the_most_confident_and_ignores_crowds():
    objects = [detection(BOX), detection([2, 0, 10, 10]), detection([50, 50, 90, 90])]
    objects[2]["iscrowd"] = 1
    lists = {"images": [{"id": 1}], "categories": [{"id": VOC_CAT, "name": "cat"}]}
    truth = read_truth(as_file({**lists, "annotations": objects}))
    found = [detection(BOX, score) for score in (0.3, 0.9, 0.8)]
    found += [detection([60, 60, 5, 5]), detection([0, 0, 10, 4.9], 1)]
    np.testing.assert_equal(outcomes(found, truth), [0, 1, 1, np.nan, 0])


def test_voc_counts_from_1_skips_parts_and_ignores_difficult_objects(tmp_path):
    head = "<part><name>head</name><bndbox><xmin>5</xmin></bndbox></part>"
    objects = [("cat", (1, 1, 10, 10), head), ("cat", (3, 1, "12.0", 10), "")]
    objects.append(("cat", (51, 51, 60, 60), "<difficult> 1 </difficult>"))
    (tmp_path / "000001.XML").write_text("\n" + voc_xml(*objects))
    (tmp_path / "._000001.xml").write_bytes(b"\0")
    truth = read_truth(tmp_path)
    assert truth.objects[["x", "y", "width", "height"]].iloc[0].tolist() == BOX
    found = [detection(BOX), detection(BOX, 0.5), detection([50, 50, 10, 10])]
    np.testing.assert_equal(outcomes(found, truth), [1, 0, np.nan])


def test_ids_are_one_however_they_are_spelled():
    assert {id_key(one) for one in (7, 7.0, " 000007")} == {"7"}
    assert id_key("2008_000007") == id_key(2008000007)
    assert (id_key("000"), id_key("1_2")) == ("0", "1_2")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_from_windows_with_numbers_as_text_is_read(encoding):
    table = read_detections(as_file([detection(["0", 0, 10, "10"], "0.5")], encoding))
    assert table[["width", "height", "score"]].to_numpy().tolist() == [[10, 10, 0.5]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps([detection(BOX), detection([1, 2, 3])]), "detection 2: bbox must be"),
        (json.dumps([detection([1, 2, -3, 4])]), "detection 1: bbox .* negative"),
        (json.dumps([detection(BOX, float("nan"))]), 'detection 1: score "nan"'),
        (json.dumps([detection(BOX, None)]), "detection 1 has no score"),
        (json.dumps([detection(BOX, image=[])]), "detection 1 has no image_id"),
        ("[7]", "detection 1 is not a JSON object"),
        ("[]", "holds no detections"),
        ("{}", "no list of detection records"),
        ('[\n{"image_id"', "is not JSON.*line 2"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_bad_detections_are_located(content, message):
    with pytest.raises(InputError, match=message):
        read_detections(NamedBytes("file.json", content.encode()))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('<!DOCTYPE a [<!ENTITY x "y">]><annotation>&x;</annotation>', "declares XML entities"),
        ("<annotation>\n<object>", "is not XML.*line 2"),
        ("<svg/>", "is not a VOC annotation"),
        (voc_xml(("cat", (5, 1, 2, 9), "")), "object 1: the box ends before"),
        (voc_xml(("cat", (1, "1,5", 2, 9), "")), 'object 1: ymin "1,5"'),
        pytest.param(" " * 5_000_001, "limit of 5 MB", id="large"),
    ],
)
def test_bad_xml_is_located(tmp_path, content, message):
    (tmp_path / "a.xml").write_text(content)
    with pytest.raises(InputError, match=rf"a\.xml.*{message}"):
        read_truth(tmp_path)


def test_files_that_do_not_belong_together_are_refused(tmp_path):
    detections = write_detected(tmp_path, 2)
    with pytest.raises(InputError, match='detection 5: the ground truth has no image "9"'):
        augmented(tmp_path, [*detections, detection(BOX, image=9)])
    with pytest.raises(InputError, match='has no category "0"'):
        augmented(tmp_path, [detection(BOX, category=0)], "voc")
    with pytest.raises(InputError, match="No detection is a hit"):
        augmented(tmp_path, [detection(BOX)])
    (tmp_path / "voc/000002.xml").write_text(voc_xml(size=(80, 40)))
    with pytest.raises(InputError, match="is 40 x 20 pixels, but the ground truth says 80 x 40"):
        augmented(tmp_path, detections, "voc")
