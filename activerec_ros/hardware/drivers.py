"""Opens the driver that a rig file names. The one for ros2_control is among the nodes."""

import pkgutil

from activerec_ros.core.errors import InputError
from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.wiring import Motion
from activerec_ros.hardware.driver import Driver

_SHIPPED = {"grbl": "grbl:Grbl", "marlin": "marlin:Marlin", "hand": "hand:Hand"}


def open_driver(grid: ViewGrid, settings: Motion) -> Driver:
    name = settings.driver
    try:
        kind = pkgutil.resolve_name(f"{__package__}.{_SHIPPED[name]}" if name in _SHIPPED else name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"the driver {name} cannot be imported: {error}") from None
    if not (isinstance(kind, type) and issubclass(kind, Driver)):
        raise InputError(f"the driver {name} is no subclass of {Driver.__module__}.Driver")
    return kind(grid, settings)
