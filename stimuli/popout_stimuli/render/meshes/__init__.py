"""Users' 3D models: a folder of `<category>/<mesh>` files, with an optional manifest."""

from popout_stimuli.render.meshes.folder import mesh_objects, read_mesh

__all__ = ["mesh_objects", "read_mesh"]
