"""The loop's own messages: one line of JSON each, in a `std_msgs/String`.

    recognizer -Belief-> policy -Move-> controller -Arrival-> camera -View and image-> recognizer

Each names its episode and its step, which is the number of views taken so far. Step 0 goes round
until it comes back, so nothing moves unless every node is up. It moves only a rig that has halted
between two views.
"""

import json

from pydantic import NonNegativeInt

from activerec_ros.core.agent import Prediction
from activerec_ros.core.documents import Document
from activerec_ros.core.placement import Placement
from activerec_ros.core.stopping import Status
from activerec_ros.hardware.driver import FaultReason


def prediction_text(prediction: Prediction, episode: str, nanoseconds: int) -> str:
    content = vars(prediction) | {"episode": episode, "stamp": nanoseconds / 1e9}
    return json.dumps(content, ensure_ascii=False, separators=(",", ":"))


class PredictionMessage(Document):
    """What `prediction_text` writes."""

    label: str | None
    confidence: float
    status: Status
    views: NonNegativeInt
    top: tuple[tuple[str, float], ...]
    reason: str | None = None
    episode: str
    stamp: float


class Start(Document):
    episode: str


class LoopMessage(Document):
    episode: str
    step: NonNegativeInt


class Belief(LoopMessage):
    began: int = 0
    """Nanoseconds on the wall clock at which the episode was asked for."""
    status: Status
    reason: str | None = None
    guess: str | None = None
    view: NonNegativeInt | None = None
    state: list[float] = []
    target: NonNegativeInt | None = None
    turn: float | None = None
    """While a placement is photographed: the move to make, in place of the policy's."""


class Move(LoopMessage):
    view: NonNegativeInt | None
    """None stays where the rig is."""
    turn: float | None = None
    """Radians past the view, as for `MotionController.go_past`."""


class Arrival(LoopMessage):
    view: NonNegativeInt
    """Where the encoders say that the rig is."""
    nanoseconds: int
    """When it had settled, on the ROS clock."""


class Fault(Document):
    """Halts the rig and ends the episode, whichever node sends it."""

    episode: str
    cause: str
    reason: FaultReason = "stopped"


class Heartbeat(Document):
    node: str
    instance: str
    busy: bool
    """The controller is in the middle of a move, and keeps time on it."""
    problem: str = ""


class View(LoopMessage):
    view: NonNegativeInt
    nanoseconds: int
    """The stamp of the image on `loop/image` that goes with it."""


class Truth(Document):
    episode: str
    label: str
    object: str


class Scene(Document):
    """What the simulator tells onlookers."""

    episode: str | None = None
    label: str | None = None
    object: str = ""
    placement: Placement = Placement()
    pose: list[float] = []
    """Of the robot model's joints."""
    failed_moves: list[int] = []
    controls: dict[str, bool | float] = {}


class Outcome(Truth):
    """How a simulated episode ended."""

    number: int
    last: bool
    trained: bool
    """The bundle knows its class."""
    status: Status
    reason: str | None
    guess: str | None
    views: int
    faults: int

    @property
    def answered(self) -> bool:
        return self.status == "confident"

    @property
    def right(self) -> bool:
        return self.answered and self.guess == self.label

    @property
    def guessed(self) -> bool:
        """The best guess was right, whether or not it became a label."""
        return self.guess == self.label and self.status in ("confident", "unsure")
