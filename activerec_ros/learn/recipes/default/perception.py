"""What the default recipe's first stages hand to its last."""

from dataclasses import dataclass

from activerec_ros.learn.model import Model
from activerec_ros.learn.recipes.default.encoder import ViewEncoder
from activerec_ros.learn.recipes.default.feature_table import FeatureTable
from activerec_ros.learn.recipes.default.joint_head import JointHead
from activerec_ros.learn.recipes.default.networks import Fusion, MoveValues
from activerec_ros.learn.run import Run

POLICY_SECONDS = 90


class DefaultModel(Model):
    fusion: Fusion
    policy: MoveValues

    def __init__(self, run: Run, encoder: ViewEncoder, joint: JointHead | None) -> None:
        fusion = Fusion(encoder.classes, joint)
        super().__init__(encoder, fusion, MoveValues(run.store.grid.moves), fusion.state_size)
        self.on(run.device)


@dataclass(frozen=True)
class Perception:
    """A model that is trained but for its policy."""

    model: DefaultModel
    encoder: str
    table: FeatureTable
    """For the policy to train on."""
    unknown: float
    inseparable: list[list[str]]
    max_views: int
