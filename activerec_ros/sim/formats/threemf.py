"""3MF. trimesh reads its shapes, and this adds the colours of its materials."""

import io
import zipfile
from typing import Any

import numpy as np
import trimesh
from lxml import etree

from activerec_ros.sim.formats.assets import Assets
from activerec_ros.sim.formats.parts import GREY, Model, parts_of

_PLAIN = np.rint(255 * np.array(GREY))


def read_3mf(content: bytes, assets: Assets) -> Model:
    colours: dict[str, np.ndarray] = {}
    renamed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as archive, zipfile.ZipFile(renamed, "w") as copy:
        for name in archive.namelist():
            member = archive.read(name)
            if name.lower().endswith(".model") and b"pid=" in member:
                model = etree.fromstring(member, etree.XMLParser(resolve_entities=False))
                colours |= _name_painted_objects(model, name, assets)
                member = etree.tostring(model)
            copy.writestr(name, member)
    scene = trimesh.load_scene(io.BytesIO(renamed.getvalue()), "3mf", process=False)
    for name in colours.keys() & scene.geometry.keys():
        scene.geometry[name].visual.face_colors = colours[name].astype(np.uint8)
    return Model(parts_of(scene), trimesh.units.unit_conversion(scene.units, "mm"))


def _name_painted_objects(model: Any, file: str, assets: Assets) -> dict[str, np.ndarray]:
    """Returns their faces' colours, by the names under which trimesh will give their meshes."""
    palettes = {
        group.get("id"): [
            _rgb(entry.get("displaycolor") or entry.get("color"))
            for entry in group.iter("{*}base", "{*}color")
        ]
        for group in model.iter("{*}basematerials", "{*}colorgroup")
    }
    painted = {}
    for solid in model.iter("{*}object"):
        faces = []
        for triangle in solid.iter("{*}triangle"):
            group = triangle.get("pid", solid.get("pid"))
            first = triangle.get("p1", solid.get("pindex", 0))
            if group in palettes:
                corners = first, triangle.get("p2", first), triangle.get("p3", first)
                faces.append([palettes[group][int(corner)] for corner in corners])
            else:
                faces.append([_PLAIN] * 3)
                if group is not None:
                    assets.lost.append("its textures and mixed materials")
        if faces:
            solid.set("name", f"{file} {solid.get('id')}")
            painted[solid.get("name")] = np.mean(faces, axis=1)
    return painted


def _rgb(text: str) -> list[int]:
    """Of `#RRGGBB`, which an opacity may follow."""
    return list(bytes.fromhex(text[1:7]))
