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


class Setup(NamedTuple):
    bundle: Bundle
    rig: Rig
    hardware: Hardware


def simulated_setup(bundle_folder: str) -> Setup:
    bundle = Bundle(bundle_folder or demo_bundle())
    return Setup(bundle, bundle.manifest.rig, SIMULATED)


def real_setup(bundle_folder: str, rig_file: str) -> Setup:
    if not (bundle_folder and rig_file):
        raise InputError("a real rig needs both a bundle and a rig file")
    bundle, file = Bundle(bundle_folder), RigFile.load(rig_file)
    setup = Setup(bundle, file.rig, file.hardware)
    bundle.require_rig(setup.rig, file.path)
    return setup


def require_simulated_topics(node: Node) -> None:
    """A simulation must never command a real rig, or feed it frames."""
    for topic in SIMULATED_TOPICS:
        if node.resolve_topic_name(topic) != node.resolve_topic_name(
            f"sim/{topic}", only_expand=True
        ):
            raise InputError(
                "a simulated node must keep off a real rig's topics: use `activerec sim`"
            )
