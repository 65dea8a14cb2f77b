"""Finds misspelt and misplaced settings in a ROS parameter file, which ROS ignores in silence."""

from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml

from activerec_ros.core.errors import InputError
from activerec_ros.nodes.bringup.settings import ALL_NODES, SETTINGS

_ALIKE = 0.85
_NODES_OF = {setting.name: setting.nodes for setting in SETTINGS} | {"use_sim_time": ALL_NODES}


def check_parameter_file(path: Path) -> None:
    """Other packages may share the file, so only names that look like ours are judged."""
    for node, name in _entries(yaml.load(path.read_bytes(), yaml.BaseLoader)):
        nodes = ALL_NODES if "*" in node else get_close_matches(node, ALL_NODES, 1, _ALIKE)
        meant = get_close_matches(name, _NODES_OF, 1, _ALIKE)
        if not (nodes and meant) or ("*" in node and name in _NODES_OF):
            continue
        if "*" not in node and node not in ALL_NODES:
            raise InputError(f"{path} has the unknown node {node!r}: is it {nodes[0]!r}?")
        if name not in _NODES_OF:
            raise InputError(f"{path} has the unknown setting {name!r}: is it {meant[0]!r}?")
        if node not in _NODES_OF[name]:
            place = " and ".join(_NODES_OF[name]) or "the command line"
            raise InputError(f"{path}: {name} is a setting of {place}, not of {node}")


def _entries(content: Any, node: str = "") -> Iterator[tuple[str, str]]:
    """Each parameter's node, without its namespace, and name."""
    for key, value in content.items() if isinstance(content, dict) else ():
        if key == "ros__parameters":
            yield from ((node, name) for name in value)
        else:
            yield from _entries(value, key.rpartition("/")[2])
