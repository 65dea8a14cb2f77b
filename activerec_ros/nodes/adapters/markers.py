"""What RViz shows beside the robot description: the viewpoints, and the path among them."""

import numpy as np
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from activerec_ros.core.grid import ViewGrid
from activerec_ros.monitor.snapshot import Snapshot

_FRAME = "table"
_DISTANCE = 0.3
_GREY, _BLUE, _RED = (0.6, 0.6, 0.65), (0.34, 0.7, 0.9), (1.0, 0.36, 0.34)


def markers_of(snapshot: Snapshot, grid: ViewGrid) -> MarkerArray:
    points = _DISTANCE * grid.directions
    path = points[[look.view for look in snapshot.looks]]
    colours = [_RED if look.after_failed_move else _BLUE for look in snapshot.looks]
    return MarkerArray(
        markers=[
            _marker("viewpoints", Marker.SPHERE_LIST, 0.008, points, [_GREY] * len(points)),
            _marker("views", Marker.SPHERE_LIST, 0.025, path, colours),
            _marker("path", Marker.LINE_STRIP, 0.005, path, colours),
        ]
    )


def _marker(
    name: str, kind: int, size: float, points: np.ndarray, colours: list[tuple[float, float, float]]
) -> Marker:
    marker = Marker(ns=name, type=kind, scale=Vector3(x=size, y=size, z=size), frame_locked=True)
    marker.header.frame_id, marker.color.a = _FRAME, 1.0
    marker.action = Marker.ADD if len(points) > (kind == Marker.LINE_STRIP) else Marker.DELETE
    marker.points = [Point(x=x, y=y, z=z) for x, y, z in points.tolist()]
    marker.colors = [ColorRGBA(r=r, g=g, b=b, a=1.0) for r, g, b in colours]
    return marker
