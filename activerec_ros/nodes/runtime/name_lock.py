"""Lets one node of each name run in a namespace. ROS allows several, and takes a second or more to
notice them, in which a simulator could answer for a real rig."""

import hashlib
import os
import socket

from activerec_ros.core.errors import InputError


def lock_name(namespace: str, name: str) -> socket.socket:
    """Holds until the socket is closed or the process dies. Nothing can connect to it."""
    key = f"{os.environ.get('ROS_DOMAIN_ID') or 0} {namespace.strip('/')} {name}"
    holder = socket.socket(socket.AF_UNIX)
    try:
        holder.bind(f"\0activerec {hashlib.sha256(key.encode()).hexdigest()}")
    except OSError:
        holder.close()
        raise InputError(
            f"another simulator or rig, or a capture, is running in the namespace "
            f"/{namespace.strip('/')}: end it, or choose another namespace"
        ) from None
    return holder


def lock_node(namespace: str, name: str, simulated: bool) -> list[socket.socket]:
    """Also keeps a simulator out of a real rig's namespace."""
    if name == "sim":  # fail at once, before the simulator's other nodes clash one by one
        lock_name(namespace, "real rig").close()
    locks = [lock_name(namespace, name)]
    if name == "controller" and not simulated:
        locks.append(lock_name(namespace, "real rig"))
    return locks
