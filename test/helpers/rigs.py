"""Small rigs for tests of the hardware."""

import time

import numpy as np

from activerec_ros.core.rig import Rig


def turntable(speed=360, **changes):
    content = {
        "views": {"azimuths": 8, "elevations": [20]},
        "moves": {"azimuth": 4},
        "joints": {"azimuth": {"name": "turntable", "speed": speed}},
        "settle_seconds": 0.02,
    }
    return Rig.model_validate(content | changes)


def tilting(speed=360):
    joints = {
        "azimuth": {"name": "turntable", "speed": speed},
        "elevation": {"name": "tilt", "speed": speed},
    }
    return turntable(views={"azimuths": 8, "elevations": [20, 50]}, joints=joints)


def until(condition, seconds=20):
    """Returns the first result that is neither None nor false."""
    deadline = time.monotonic() + seconds
    while (result := condition()) is None or result is False or result is np.False_:
        if time.monotonic() > deadline:
            raise TimeoutError("the condition never held")
        time.sleep(0.003)
    return result
