"""OFF, with the colours of its vertices or faces, which trimesh passes over."""

import re
from collections import defaultdict

import numpy as np
from trimesh.geometry import triangulate_quads

from activerec_ros.sim.formats.assets import Assets
from activerec_ros.sim.formats.parts import Model, Part


def read_off(content: bytes, assets: Assets) -> Model:
    # ModelNet40 glues the counts to the keyword, so that need not end its line.
    letters, body = re.sub(rb"#.*", b"", content).split(b"OFF", 1)
    counts, *rows = filter(None, map(bytes.split, body.splitlines()))
    vertex_count, face_count = map(int, counts[:2])
    if len(rows) < vertex_count + face_count:
        raise ValueError("it is cut short")
    vertices = np.array([row[:3] for row in rows[:vertex_count]], float)
    by_colour = defaultdict(list)
    for row in rows[vertex_count : vertex_count + face_count]:
        end = 1 + int(row[0])
        by_colour[tuple(row[end : end + 3])].append(row[1:end])
    groups = [triangulate_quads(polygons) for polygons in by_colour.values()]
    faces = np.concatenate(groups)
    if faces.min() < 0:
        raise ValueError("a face has a negative index")
    colours = None
    if all(len(colour) == 3 for colour in by_colour):
        colours = np.repeat(_levels(list(by_colour)), list(map(len, groups)), axis=0)
    elif b"C" in letters:
        first = 6 if b"N" in letters else 3  # after the normal
        colours = _levels([row[first : first + 3] for row in rows[:vertex_count]])[faces].mean(1)
    elif any(by_colour):  # numbers in a viewer's palette, or colours on only some faces
        assets.lost.append("its colours")
    return Model([Part(vertices[faces], face_colours=colours)])


def _levels(words: object) -> np.ndarray:
    """They are written either up to 1 or up to 255."""
    levels = np.array(words, float)
    return levels / 255 if levels.max() > 1 else levels
