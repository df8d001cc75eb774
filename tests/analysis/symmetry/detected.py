"""A simulated detector whose hits are mirrored patches, with its ground truth in both formats."""

import json

import numpy as np

from tests.analysis.models.networks.small import png
from tests.analysis.symmetry.drawn import noise

VOC_CAT = 8


def voc_xml(*objects, size=(40, 20)):
    """Each object is a name, VOC's four corners, and whatever else is inside its element."""
    boxes = "".join(
        f"<object>{extra}<name>{name}</name><bndbox><xmin>{a}</xmin><ymin>{b}</ymin>"
        f"<xmax>{c}</xmax><ymax>{d}</ymax></bndbox></object>"
        for name, (a, b, c, d), extra in objects
    )
    sides = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return f"<annotation>{sides}{boxes}</annotation>"


def detection(box, score=0.9, image=1, category=VOC_CAT):
    return {"image_id": image, "category_id": category, "bbox": box, "score": score}


def write_detected(folder, count=30):
    """images/, voc/, coco.json and detections.json. The confidence says nothing."""
    rng, detections = np.random.default_rng(0), []
    truth = {"images": [], "annotations": [], "categories": [{"id": VOC_CAT, "name": "cat"}]}
    for name in ("images", "voc"):
        (folder / name).mkdir()
    for image in range(1, count + 1):
        pixels = rng.integers(256, size=(20, 40), dtype=np.uint8)
        pixels[2:18, 3:19] = noise(rng, mirrored=True)
        (folder / f"images/{image:06d}.png").write_bytes(png(pixels))
        (folder / f"voc/{image:06d}.xml").write_text(voc_xml(("cat", (4, 3, 19, 18), "")))
        truth["images"].append({"id": image, "file_name": f"{image:06d}.png", "width": 40})
        truth["annotations"].append(detection([3, 2, 16, 16], image=image))
        detections += [detection([x, 2, 16, 16], rng.uniform(0.3, 1), image) for x in (3, 22)]
    (folder / "coco.json").write_text(json.dumps(truth))
    (folder / "detections.json").write_text(json.dumps(detections))
    return detections
