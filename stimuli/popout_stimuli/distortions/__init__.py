"""Versions of a set's images at chosen levels of contrast, noise, blur and other distortions."""

from popout_stimuli.distortions.options import DistortionOptions
from popout_stimuli.distortions.versions import distorted_files, item_table, write_distorted

__all__ = ["DistortionOptions", "distorted_files", "item_table", "write_distorted"]
