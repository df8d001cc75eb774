import subprocess

import numpy as np
import pytest

from popout_analysis.models import decoding, pictures
from popout_stimuli.errors import InputError
from popout_stimuli.sets import StimulusSet
from tests.analysis.models.networks.small import noise_files, noise_set, png


@pytest.fixture(autouse=True)
def processes(monkeypatch):
    """Those that were started. One thread decodes everything by its process, a little ahead."""
    started, popen = [], subprocess.Popen
    monkeypatch.setattr(pictures, "PROCESSES_FROM_IMAGES", 0)
    monkeypatch.setattr(pictures, "PROCESSES_FROM_CORES", 0)
    monkeypatch.setattr(pictures, "THREADS", 1)
    monkeypatch.setattr(pictures, "_AHEAD_BYTES", 0)
    monkeypatch.setattr(
        subprocess, "Popen", lambda *a, **k: started.append(popen(*a, **k)) or started[-1]
    )
    return started


def assert_right(stimuli, names, found=None):
    found = found or pictures.pictures(stimuli, names, 24)
    expected = [stimuli.square(name, 24) for name in names]
    np.testing.assert_array_equal([picture.pixels for picture in found], expected)


def test_processes_give_the_loaders_pictures_on_the_sets_background(monkeypatch):
    files = noise_files(11) | {"wide.png": png(np.full((8, 16), 99, np.uint8))}
    stimuli = StimulusSet.from_files(files)
    monkeypatch.setattr(decoding, "picture", None)  # Nothing may fall back on this process.
    assert_right(stimuli, stimuli.names)


def test_readers_that_overtake_each_other_share_processes_which_the_last_ends(processes):
    stimuli = noise_set(40)
    first, second = (pictures.pictures(stimuli, stimuli.names, 24) for _ in range(2))
    found = [next(first)] + [next(second) for _ in range(20)]
    second.close()
    assert_right(stimuli, stimuli.names, [found[0], *first])
    assert_right(stimuli, stimuli.names[:20], found[1:])
    (process,) = processes
    assert process.poll() is not None


@pytest.mark.parametrize("fault", ["is corrupt", "cannot be read"])
def test_a_bad_file_is_named_and_spoils_no_other_picture(tmp_path, fault):
    files = noise_files(30) | {"3.png": b"text" if fault == "is corrupt" else tmp_path / "3.png"}
    stimuli = StimulusSet.from_files(files)
    with pytest.raises(InputError, match=rf"3\.png {fault}"):
        list(pictures.pictures(stimuli, stimuli.names, 24))
    assert_right(stimuli, [name for name in stimuli.names if name != "3.png"])


def test_work_after_an_unreadable_file_gets_its_own_pictures(tmp_path):
    stimuli = StimulusSet.from_files(noise_files(30) | {"3.png": tmp_path / "3.png"})
    staying = pictures.pictures(stimuli, stimuli.names[8:], 24)
    first = next(staying)
    with pytest.raises(InputError, match="cannot be read"):
        list(pictures.pictures(stimuli, stimuli.names, 24))
    assert_right(stimuli, stimuli.names[8:], [first, *staying])


def test_pictures_still_come_if_a_process_is_killed(processes):
    stimuli = noise_set(40)
    found = pictures.pictures(stimuli, stimuli.names, 24)
    first = next(found)
    processes[0].kill()
    assert_right(stimuli, stimuli.names, [first, *found])
