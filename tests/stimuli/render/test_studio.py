import numpy as np

from popout_stimuli.render import builtin_objects, studio


def test_a_pixel_that_mitsuba_leaves_nan_takes_its_neighbours_colour(monkeypatch):
    def expose(_scene, _integrator, _rotation, _size_px, window, *_):
        light = np.full((*(side.stop - side.start for side in window), 4), 0.25, np.float32)
        light[2, 2:4, :3] = np.nan
        return light

    monkeypatch.setattr(studio._Scene, "expose", expose)
    chair = next(solid for solid in builtin_objects(variants=1) if solid.category == "chair")
    picture = studio.Studio(chair.load()).photograph(np.eye(3), 32, 1)
    assert np.array_equal(picture[..., 0], picture[..., 3])
    assert picture.max() == 0.25
