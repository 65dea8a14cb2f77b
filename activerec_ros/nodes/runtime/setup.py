"""The bundle and the rig that a node works with."""

from typing import NamedTuple

from rclpy.node import Node

from activerec_ros.core.bundle import Bundle
from activerec_ros.core.errors import InputError
from activerec_ros.core.resources import demo_bundle
from activerec_ros.core.rig import Rig
from activerec_ros.core.rig_file import RigFile
from activerec_ros.core.wiring import SIMULATED, Hardware
from activerec_ros.nodes.bringup.graph import SIMULATED_TOPICS
from activerec_ros.station.versions import Versions


class Setup(NamedTuple):
    bundle: Bundle | None
    """The one to start with; None while nothing is taught."""
    rig: Rig
    hardware: Hardware
    size: int
    """Of a picture."""
    versions: Versions | None = None
    """Of a real rig."""

    def require_bundle(self) -> Bundle:
        """A simulator always has one."""
        assert self.bundle
        return self.bundle


def simulated_setup(bundle_folder: str) -> Setup:
    bundle = Bundle(bundle_folder or demo_bundle())
    return Setup(bundle, bundle.manifest.rig, SIMULATED, bundle.manifest.size)


def real_setup(bundle_folder: str, rig_file: str, store: str) -> Setup:
    if not rig_file:
        raise InputError("a real rig needs a rig file")
    file = RigFile.load(rig_file)
    versions = Versions.of(file, bundle_folder, store)
    return Setup(versions.bundle, versions.rig, file.hardware, versions.size, versions)


def require_simulated_topics(node: Node) -> None:
    """A simulation must never command a real rig, or feed it frames."""
    for topic in SIMULATED_TOPICS:
        if node.resolve_topic_name(topic) != node.resolve_topic_name(
            f"sim/{topic}", only_expand=True
        ):
            raise InputError(
                "a simulated node must keep off a real rig's topics: use `activerec sim`"
            )
