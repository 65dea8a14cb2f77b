"""COLLADA, through pycollada."""

import io
from typing import Any

import collada
import numpy as np

from activerec_ros.sim.formats.assets import Assets
from activerec_ros.sim.formats.parts import Model, Part


def read_dae(content: bytes, assets: Assets) -> Model:
    # Exporters break the standard in ways that do no harm, such as in their lights.
    file = collada.Collada(io.BytesIO(content), ignore=[collada.DaeError])
    if file.scene is None:
        raise ValueError(file.errors[0] if file.errors else "it has no scene")
    _require_whole(file)
    skins = (c.geometry for c in file.scene.objects("controller") if hasattr(c, "geometry"))
    parts = []
    for geometry in (*file.scene.objects("geometry"), *skins):
        for primitive in geometry.primitives():
            if isinstance(primitive, collada.polylist.BoundPolylist):
                primitive = primitive.triangleset()
            if isinstance(primitive, collada.triangleset.BoundTriangleSet) and len(primitive):
                parts.append(_part(primitive, assets))
    return Model(parts, 1000 * (file.assetInfo.unitmeter or 1))


def _require_whole(file: Any) -> None:
    """pycollada drops a geometry or a material that it cannot read."""
    for tag, read in (("geometry", file.geometries), ("material", file.materials)):
        nodes = file.xmlnode.findall(f"*/{file.tag(tag)}")
        if file.errors and len(nodes) > len(read):
            raise ValueError(f"a {tag} in it is broken or unsupported: {file.errors[0]}")


def _part(primitive: Any, assets: Assets) -> Part:
    triangles = primitive.vertex[primitive.vertex_index].astype(float)
    face_colours = None
    if colours := primitive.original.sources.get("COLOR"):
        offset, *_, source = colours[0]
        face_colours = source.data[primitive.index[..., offset], :3].mean(axis=1)
    paint = primitive.material and _paint(primitive.material, assets)
    if not isinstance(paint, collada.material.Map):
        return Part(triangles, np.array(paint[:3]) if paint else None, face_colours)
    image = paint.sampler.surface.image
    name = image.path if (image.path or "").strip() else "".join(image.xmlnode.itertext())
    texture = assets.image(name.strip())
    if texture is None or not primitive.texcoordset:
        return Part(triangles, None, face_colours)
    _, wanted = primitive.inputmap.get(paint.texcoord, (None, None))
    sets = [source[3] for source in primitive.original.sources["TEXCOORD"]]
    number = sets.index(wanted) if wanted in sets else 0
    uv = primitive.texcoordset[number][primitive.texcoord_indexset[number]]
    return Part(triangles, texture=texture, uv=uv[..., :2])


def _paint(material: Any, assets: Assets) -> Any:
    """A colour or a map. An unlit material, as scans have, gives it as its emission."""
    effect = material.effect
    mapped = effect.xmlnode.find(".//{*}diffuse/{*}texture") is not None
    if mapped and not isinstance(effect.diffuse, collada.material.Map):
        assets.lost.append(f"the material {material.id}")
        return None
    for paint in (effect.diffuse, effect.emission):
        if isinstance(paint, collada.material.Map) or (paint and any(paint[:3])):
            return paint
    return effect.diffuse
