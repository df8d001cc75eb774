import pandas as pd
import pytest
from PIL import Image

from popout_stimuli.errors import InputError
from popout_stimuli.images import encode_png
from popout_stimuli.names import NameIndex
from popout_stimuli.sets import StimulusSet


def box_on(ground, box, size=(20, 20)):
    image = Image.new("RGB", size, ground)
    image.paste("white", box)
    return encode_png(image)


def test_the_background_is_the_commonest_border_colour_and_not_a_corner():
    stimuli = StimulusSet.from_files({"a.png": box_on((10, 20, 30), (0, 0, 5, 5))})
    assert stimuli.background == (10, 20, 30)


def test_the_common_box_keeps_relative_sizes_across_files_of_different_sizes():
    small, large = box_on("black", (9, 9, 11, 11)), box_on("black", (16, 18, 24, 22), (40, 40))
    stimuli = StimulusSet.from_files({"small.png": small, "large.png": large})
    assert stimuli.cropped("small.png").size == stimuli.cropped("large.png").size == (8, 4)
    assert stimuli.cropped("small.png").getbbox() == (3, 1, 5, 3)


def test_a_folder_is_searched_recursively_and_without_hidden_files(tmp_path):
    for name in ["cat/a.png", "dog/b.PNG", "dog/._b.png", "__MACOSX/a.png", "notes.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(box_on("black", (1, 1, 2, 2)))
    assert StimulusSet.from_folder(tmp_path).names == ("cat/a.png", "dog/b.PNG")


def test_a_saved_set_opens_again_as_the_items_that_its_table_lists(tmp_path):
    items = pd.DataFrame({"item": ["b.png", "a.png"], "part": ["007", "2"]})
    files = {name: box_on("black", (1, 1, 2, 2)) for name in ["a.png", "b.png"]}
    StimulusSet.from_files(files, items=items).save(str(tmp_path))
    (tmp_path / "sheet.png").write_bytes(files["a.png"])
    opened = StimulusSet.from_folder(tmp_path)
    assert opened.names == ("b.png", "a.png")
    assert opened.select(["B"]).items.to_dict("records") == [{"item": "B", "part": "007"}]


@pytest.mark.parametrize("name", ["dog/rex.png", "rex.png", "rex", "REX.PNG", r"C:\x\dog\rex.png"])
def test_a_name_is_found_with_or_without_its_folder_suffix_and_case(name):
    assert NameIndex(["dog/rex.png", "dog/max.png"], "images/").require(name) == "dog/rex.png"


def test_names_that_differ_only_in_case_stay_apart():
    index = NameIndex(["x/a.png", "x/A.png"], "images/")
    assert (index.require("a"), index.require("A")) == ("x/a.png", "x/A.png")


def test_an_ambiguous_name_is_an_error():
    with pytest.raises(InputError, match=r'ambiguous .* "cat/1.png" or "dog/1.png"'):
        NameIndex(["cat/1.png", "dog/1.png"], "images/").require("1.png")


def test_a_missing_image_names_its_row_and_the_nearest_name():
    stimuli = StimulusSet.from_files({"dog_7.png": b""}, place="images/")
    with pytest.raises(InputError) as caught:
        stimuli.select(["dog_07.png"], {"dog_07.png": "trials.csv, row 214"})
    assert str(caught.value) == (
        'trials.csv, row 214: image "dog_07.png" is not in images/. '
        'The nearest name is "dog_7.png".'
    )


def numbered(grounds):
    return {f"{n}.png": box_on(ground, (5, 5, 9, 9)) for n, ground in enumerate(grounds)}


@pytest.mark.parametrize("blue_px", [20, 620])
def test_the_background_waits_for_every_border_that_could_change_it(blue_px):
    files = numbered(["red"] * 30) | {"last.png": box_on("blue", (5, 5, 9, 9), (blue_px,) * 2)}
    expected = (0, 0, 255) if blue_px > 30 * 20 else (255, 0, 0)
    assert StimulusSet.from_files(files).background == expected


@pytest.mark.parametrize("count", [3, 150])
@pytest.mark.parametrize(
    "damage",
    [lambda png: png[:-30], lambda png: png[:45] + bytes(8) + png[53:], lambda png: b"text"],
    ids=["cut short", "overwritten", "no image"],
)
def test_a_damaged_image_is_named_in_a_set_of_any_size(count, damage):
    files = numbered(["black"] * count)
    files["2.png"] = damage(files["2.png"])
    with pytest.raises(InputError, match=r"2\.png is corrupt"):
        StimulusSet.from_files(files).verify()


def test_a_set_made_from_another_reads_no_file_again():
    reads = []
    whole = StimulusSet.from_files({"a.png": lambda: reads.append(1) or numbered(["red"])["0.png"]})
    whole.verify()
    digests, before = whole.digests(), len(reads)
    part = whole.select(["a"]).with_items(None)
    part.verify()
    assert (part.background, part.digest("a")) == ((255, 0, 0), digests["a.png"])
    assert len(reads) == before


def test_a_preview_never_cuts_an_item_that_the_sample_missed():
    files = numbered(["black"] * 150) | {"1.png": box_on("black", (1, 2, 19, 18))}
    stimuli = StimulusSet.from_files(files)
    assert [stimuli.preview(name).size for name in ("0.png", "1.png")] == [(4, 4), (18, 16)]
