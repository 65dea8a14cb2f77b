"""Puts meshes into a PyBullet client, and takes pictures of them."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from activerec_ros.sim.engine import pybullet
from activerec_ros.sim.meshes import Mesh, Surface

_FACES_WORTH_MERGING = 3000


def add_mesh(client: int, mesh: Mesh, scale: float, detail: float) -> list[int]:
    """Returns the bodies. Faces smaller than `detail`, after scaling, may be merged away.

    Surfaces go through files, uncached: PyBullet never frees vertices that are passed directly.
    """
    pybullet.setPhysicsEngineParameter(enableFileCaching=False, physicsClientId=client)
    bodies = []
    with tempfile.TemporaryDirectory() as folder:
        for number, surface in enumerate(mesh.surfaces):
            triangles, normals, uv = _faces(surface, scale, detail)
            if not len(triangles):
                continue
            if surface.texture is None:
                path = Path(folder) / f"{number}.stl"
                path.write_bytes(_as_stl(triangles, normals))
            else:
                path = Path(folder) / f"{number}.obj"
                path.write_text(_as_obj(triangles, normals, uv))
            shape = pybullet.createVisualShape(
                pybullet.GEOM_MESH,
                fileName=str(path),
                rgbaColor=[*surface.colour, 1],
                physicsClientId=client,
            )
            body = pybullet.createMultiBody(baseVisualShapeIndex=shape, physicsClientId=client)
            if surface.texture is not None:
                surface.texture.save(path.with_suffix(".png"), compress_level=0)
                texture = pybullet.loadTexture(
                    str(path.with_suffix(".png")), physicsClientId=client
                )
                pybullet.changeVisualShape(
                    body, -1, textureUniqueId=texture, physicsClientId=client
                )
            bodies.append(body)
    return bodies


def take_picture(
    client: int, side: int, view: Sequence[float], projection: Sequence[float], **light: object
) -> np.ndarray:
    """RGB bytes, from the software renderer."""
    rgba = pybullet.getCameraImage(
        side,
        side,
        view,
        projection,
        shadow=False,
        renderer=pybullet.ER_TINY_RENDERER,
        flags=pybullet.ER_NO_SEGMENTATION_MASK,
        physicsClientId=client,
        **light,
    )[2]
    return np.ascontiguousarray(np.asarray(rgba, np.uint8).reshape(side, side, 4)[..., :3])


def _as_stl(triangles: np.ndarray, normals: np.ndarray) -> bytes:
    """Several times quicker than OBJ, but it holds no texture coordinates."""
    faces = np.zeros(
        len(triangles), [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("", "<u2")]
    )
    faces["normal"], faces["corners"] = normals, triangles
    return bytes(80) + len(faces).to_bytes(4, "little") + faces.tobytes()


def _as_obj(triangles: np.ndarray, normals: np.ndarray, uv: np.ndarray) -> str:
    """One normal per face, or flat faces would be shaded as blobs."""
    corners = np.arange(1, 3 * len(triangles) + 1)
    faces = np.stack([corners, corners, (corners + 2) // 3], axis=1)
    blocks = {
        "v %.5f %.5f %.5f\n": triangles,
        "vn %.4f %.4f %.4f\n": normals,
        "vt %.6f %.6f\n": uv,
        "f %d/%d/%d %d/%d/%d %d/%d/%d\n": faces,
    }
    return "".join(
        line * (values.size // line.count("%")) % tuple(values.ravel().tolist())
        for line, values in blocks.items()
    )


def _faces(surface: Surface, scale: float, detail: float) -> tuple[np.ndarray, ...]:
    triangles = surface.triangles * scale
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    uv = np.zeros((len(triangles), 3, 2)) if surface.uv is None else surface.uv
    if len(triangles) > _FACES_WORTH_MERGING:
        triangles = _merge_close_corners(triangles, detail)
    distinct_corners = (triangles != np.roll(triangles, 1, axis=1)).any(axis=2).all(axis=1)
    keep = distinct_corners & (lengths[:, 0] > 0)
    triangles, normals, uv = triangles[keep], normals[keep] / lengths[keep], uv[keep]
    if surface.closed:
        return triangles, normals, uv
    # The software renderer drops back faces, which would leave holes.
    return (
        np.concatenate([triangles, triangles[:, ::-1]]),
        np.concatenate([normals, -normals]),
        np.concatenate([uv, uv[:, ::-1]]),
    )


def _merge_close_corners(triangles: np.ndarray, cell: float) -> np.ndarray:
    corners = triangles.reshape(-1, 3)
    cells = np.floor((corners - corners.min(axis=0)) / cell).astype(np.int64)
    keys = np.ravel_multi_index(tuple(cells.T), cells.max(axis=0) + 1)
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    return np.asarray(corners[first][group].reshape(-1, 3, 3))
