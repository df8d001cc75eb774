"""Rendering meshes, or the built-in objects, into a stimulus set, as a job."""
