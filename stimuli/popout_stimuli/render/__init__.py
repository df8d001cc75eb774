"""Pictures of 3D objects at chosen rotations, with no display or graphics card."""

from popout_stimuli.render.meshes import mesh_objects
from popout_stimuli.render.objects import builtin_objects
from popout_stimuli.render.rotations import (
    CONTACT_SHEET,
    RenderReport,
    RotationOptions,
    item_table,
    render_rotations,
    render_views,
)

__all__ = [
    "CONTACT_SHEET",
    "RenderReport",
    "RotationOptions",
    "builtin_objects",
    "item_table",
    "mesh_objects",
    "render_rotations",
    "render_views",
]
