"""Each extension is applied, or known to leave the picture alone, or refused."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from popout_stimuli.errors import InputError
from popout_stimuli.render.meshes.gltf.document import Json

_APPLIED = (
    "EXT_mesh_gpu_instancing",
    "EXT_texture_webp",
    "KHR_materials_clearcoat",
    "KHR_materials_ior",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_specular",
    "KHR_mesh_quantization",
    "KHR_node_visibility",
    "KHR_texture_transform",
)
# Names, or their beginnings.
_HARMLESS = (
    *("KHR_lights_", "EXT_lights_", "KHR_materials_unlit"),  # all objects get the studio's lamps
    *("KHR_materials_variants", "MSFT_lod"),  # alternatives to what is drawn by default
    *("KHR_materials_volume", "KHR_materials_dispersion"),  # nothing without transmission
    *("KHR_xmp", "EXT_mesh_features", "EXT_instance_features", "EXT_structural_metadata"),
    *("KHR_animation_", "KHR_audio", "KHR_interactivity", "KHR_physics_", "OMI_"),
    *("KHR_node_hoverability", "KHR_node_selectability"),
)
# Unless the file requires one of these, it holds a plain copy as well.
_COMPRESSIONS = (
    "EXT_texture_avif",
    "KHR_draco_mesh_compression",
    "KHR_texture_basisu",
    "MSFT_texture_dds",
)
# Settings that are not drawn. Exporters often write them as zero, which changes nothing.
_NOT_DRAWN = {
    "KHR_materials_anisotropy": ("anisotropyStrength",),
    "KHR_materials_clearcoat": ("clearcoatTexture",),
    "KHR_materials_diffuse_transmission": ("diffuseTransmissionFactor",),
    "KHR_materials_emissive_strength": ("emissiveFactor",),
    "KHR_materials_iridescence": ("iridescenceFactor",),
    "KHR_materials_sheen": ("sheenColorFactor",),
    "KHR_materials_specular": ("specularTexture", "specularColorTexture"),
    "KHR_materials_transmission": ("transmissionFactor",),
}


def check_required(header: Json) -> None:
    _refuse(header.get("extensionsRequired", []), (*_APPLIED, *_HARMLESS, *_NOT_DRAWN))


def of(part: Json) -> Json:
    """The extensions of something that is drawn. One that is unknown may change it."""
    extensions: Json = part.get("extensions", {})
    _refuse(extensions, (*_APPLIED, *_HARMLESS, *_NOT_DRAWN, *_COMPRESSIONS))
    for name, settings in extensions.items():
        for setting in _NOT_DRAWN.get(name, ()):
            if _is_on((part | settings).get(setting)):
                raise InputError(
                    f"it uses {setting} with the extension {name}, which is not drawn. "
                    "Export it without that"
                )
    return extensions


def _is_on(value: Any) -> bool:
    return isinstance(value, dict) or bool(np.any(value))


def _refuse(names: Iterable[str], known: tuple[str, ...]) -> None:
    for name in names:
        if not name.startswith(known):
            raise InputError(f"it needs the extension {name[:80]}. Export it without that")
