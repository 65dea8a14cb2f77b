"""glTF and GLB. trimesh parses them; this adds what it passes over, or refuses the file."""

import io
import json
import struct
from dataclasses import replace
from typing import Any

import numpy as np
import trimesh
from trimesh.exchange.gltf.extensions import register_handler

from activerec_ros.sim.formats.assets import Assets
from activerec_ros.sim.formats.parts import Model, Part, parts_of

_GLB_HEADER = struct.Struct("<4sIII4s")
"""Magic, version and length of the file; length and type of its JSON."""
_OUR_EXTENSION = "ACTIVEREC_attributes"
_UNREADABLE = ("EXT_meshopt_compression", "KHR_meshopt_compression", "EXT_mesh_gpu_instancing")
_TRIANGLE_FAN = 6


def read_gltf(content: bytes, assets: Assets) -> Model:
    binary = content.startswith(b"glTF")
    end = _GLB_HEADER.size + _GLB_HEADER.unpack_from(content)[3] if binary else len(content)
    tree = json.loads(content[binary * _GLB_HEADER.size : end])
    if unreadable := set(_UNREADABLE) & set(tree.get("extensionsUsed", ())):
        raise ValueError(f"it uses {min(unreadable)}; export it without")
    textured = set()
    for number, material in enumerate(tree.get("materials", ())):
        material["name"] = f"material {number}"
        if _prepare_material(material):
            textured.add(material["name"])
    primitives = [p for mesh in tree.get("meshes", ()) for p in mesh["primitives"]]
    for primitive in primitives:
        _prepare_primitive(primitive, tree)
    text = json.dumps(tree).encode()
    if binary:
        length = _GLB_HEADER.size + len(text) + len(content) - end
        text = _GLB_HEADER.pack(b"glTF", 2, length, len(text), b"JSON") + text + content[end:]
    kind = "glb" if binary else "gltf"
    scene = trimesh.load_scene(io.BytesIO(text), kind, resolver=assets, process=False)
    for mesh in scene.geometry.values():
        if not isinstance(mesh, trimesh.Trimesh):
            continue
        if len(mesh.faces) and not mesh.faces.any():
            raise ValueError("its Draco-compressed faces are damaged, or DracoPy is not installed")
        material = getattr(mesh.visual, "material", None)
        if material and material.name in textured and material.baseColorTexture is None:
            assets.lost.append(f"the texture of {material.name}")
    return Model([_tinted(part) for part in parts_of(scene)], unit_mm=1000.0)


def _tinted(part: Part) -> Part:
    """Vertex colours multiply a texture, and the renderer can do that only by their mean."""
    if part.texture is None or part.face_colours is None:
        return part
    factor = 1 if part.colour is None else part.colour
    return replace(part, colour=factor * part.face_colours.mean(axis=0))


def _prepare_material(material: dict[str, Any]) -> bool:
    """Makes whatever gives the colour the base colour. Returns whether that is a texture."""
    base = material.setdefault("pbrMetallicRoughness", {})
    if glossy := material.pop("extensions", {}).get("KHR_materials_pbrSpecularGlossiness"):
        base["baseColorFactor"] = glossy.get("diffuseFactor", [1.0] * 4)
        base["baseColorTexture"] = glossy.get("diffuseTexture")
    if not any(base.get("baseColorFactor", [1])[:3]) and any(material.get("emissiveFactor", ())):
        base["baseColorFactor"] = [*material["emissiveFactor"], 1.0]  # as scans are often lit
        base["baseColorTexture"] = material.get("emissiveTexture")
    return bool(base.get("baseColorTexture"))


def _prepare_primitive(primitive: dict[str, Any], tree: dict[str, Any]) -> None:
    if primitive.get("mode") == _TRIANGLE_FAN:
        raise ValueError("it has triangle fans; export it with plain triangles")
    accessors = {name: tree["accessors"][i] for name, i in primitive["attributes"].items()}
    if "sparse" in accessors.get("POSITION", ()):
        raise ValueError("its positions are sparse; export it without sparse accessors")
    material = tree["materials"][primitive["material"]] if "material" in primitive else {}
    use = material.get("pbrMetallicRoughness", {}).get("baseColorTexture") or {}
    if coordinates := accessors.get(f"TEXCOORD_{use.get('texCoord', 0)}"):
        primitive["attributes"]["TEXCOORD_0"] = len(tree["accessors"])
        tree["accessors"].append(coordinates)  # a copy, since primitives may share the original
    primitive.setdefault("extensions", {})[_OUR_EXTENSION] = {  # last, so after Draco
        "normalized": [name for name, accessor in accessors.items() if accessor.get("normalized")],
        "texCoord": use.get("texCoord", 0),
    } | use.get("extensions", {}).get("KHR_texture_transform", {})


def _finish_attributes(context: dict[str, Any]) -> None:
    """Scales whole numbers that stand for fractions, and gives the texture its coordinates."""
    data, accessors = context["data"], context["accessors"]
    attributes = context["primitive"]["attributes"]
    for name in data["normalized"]:
        if (values := accessors[attributes[name]]).dtype.kind in "iu":
            accessors[attributes[name]] = values / np.iinfo(values.dtype).max
    if (name := f"TEXCOORD_{data['texCoord']}") in attributes:
        cos, sin = np.cos(data.get("rotation", 0)), np.sin(data.get("rotation", 0))
        scaled = accessors[attributes[name]] * np.array(data.get("scale", (1.0, 1.0)))
        turned = scaled @ np.array([[cos, -sin], [sin, cos]])
        accessors[attributes["TEXCOORD_0"]] = turned + data.get("offset", 0)


register_handler(_OUR_EXTENSION, scope="primitive_preprocess")(_finish_attributes)
