"""The default recipe's classifier, in three stages. `settings.py` says when it is used.

1. An encoder learns to classify single pictures from every viewpoint.
2. Views are encoded once, and the pool that fuses them is fitted on held-out samples.
3. The policy learns the value of every move, under failed moves and blocked views.
"""

from activerec_ros.core.stopping import StopRule
from activerec_ros.learn.fitting import fit
from activerec_ros.learn.recipes.default.policy_training import ValueTraining
from activerec_ros.learn.recipes.default.pooling import FAMILIAR
from activerec_ros.learn.recipes.default.settings import Settings, holds_parts
from activerec_ros.learn.recipes.default.trunk_perception import learn_with_trunk
from activerec_ros.learn.run import Run, Trained


def train(run: Run, settings: Settings) -> Trained:
    seeing = learn_with_trunk(run, settings, holds_parts(run.store))
    model = seeing.model
    values = ValueTraining(run, model.fusion, model.policy, seeing.table, settings.disturbance)
    fit(run, values.course, run.budget.share(1), resumable=False)
    views = settings.max_views or seeing.max_views
    stop = StopRule(max_views=views, familiar=FAMILIAR, unknown=seeing.unknown)
    return Trained(
        model, stop, notes={"encoder": seeing.encoder, "inseparable": seeing.inseparable}
    )
