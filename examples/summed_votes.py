"""A method in one file: a linear classifier, whose votes add up over random views.

activerec train store --out bundle --recipe examples/summed_votes.py --set learning_rate=0.02
"""

from torch import Tensor, nn
from torch.nn import functional

from activerec_ros.core.documents import Document
from activerec_ros.core.stopping import StopRule
from activerec_ros.learn.fitting import Course, fit
from activerec_ros.learn.fixed_policies import RandomPolicy
from activerec_ros.learn.model import Model
from activerec_ros.learn.optimizers import MixedOptimizer
from activerec_ros.learn.run import Run, Trained
from activerec_ros.learn.tensors import to_channels


class Settings(Document):
    views: int = 5
    learning_rate: float = 0.01


class Votes(nn.Linear):
    def forward(self, pictures: Tensor) -> Tensor:
        return super().forward(to_channels(pictures).flatten(1) - 0.5)


class Tally(nn.Module):
    def forward(self, votes: Tensor, motion: Tensor, state: Tensor) -> tuple[Tensor, ...]:
        """The belief, the novelty and the next state."""
        return (state + votes).softmax(dim=1), 0 * motion[:, 0], state + votes


def train(run: Run, settings: Settings) -> Trained:
    store, classes = run.store, len(run.store.classes)
    votes = Votes(3 * store.manifest.size**2, classes)
    model = Model(votes, Tally(), RandomPolicy(classes, store.grid), classes).on(run.device)
    training = store.split("train")

    def lesson(step: int, progress: float) -> tuple[Tensor, int]:
        samples = run.rng.choice(training, 64)
        pictures = store.pictures(samples, run.rng.integers(store.grid.views, size=64))
        labels = run.tensor(store.labels[samples])
        return functional.cross_entropy(votes(run.tensor(pictures)), labels), len(samples)

    run.reserve_time(model)
    optimizer = MixedOptimizer(model, settings.learning_rate)
    fit(run, Course("votes", model, optimizer, lesson), run.budget.stage())
    return Trained(model, StopRule(max_views=settings.views))
