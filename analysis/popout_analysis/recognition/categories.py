"""The 16 categories that people and ImageNet classifiers both know.

The ImageNet-1k classes in each are those of Geirhos and others (2018), "Generalisation in humans
and deep neural networks", as their model-vs-human toolbox lists them.
"""

SCORED_RIGHT, SCORED_WRONG = "(correct)", "(wrong)"
"""These stand for the response of a trial that says only whether it was correct."""

IMAGENET_CLASSES: dict[str, tuple[int, ...]] = {
    "airplane": (404,),
    "bear": (*range(294, 298),),
    "bicycle": (444, 671),
    "bird": (
        8, *range(10, 17), 18, 19, 20, 22, 23, 24, *range(80, 84), *range(87, 97), 98, 99, 100,
        *range(127, 134), *range(135, 146),
    ),
    "boat": (472, 554, 625, 814, 914),
    "bottle": (440, 720, 737, 898, 899, 901, 907),
    "car": (436, 511, 817),
    "cat": (*range(281, 287),),
    "chair": (423, 559, 765, 857),
    "clock": (409, 530, 892),
    "dog": (
        *range(152, 192), *range(193, 204), *range(205, 227), *range(228, 242), *range(243, 251),
        *range(252, 258), 259, 261, 262, 263, *range(265, 269),
    ),
    "elephant": (385, 386),
    "keyboard": (508, 878),
    "knife": (499,),
    "oven": (766,),
    "truck": (555, 569, 656, 675, 717, 734, 864, 867),
}  # fmt: skip
