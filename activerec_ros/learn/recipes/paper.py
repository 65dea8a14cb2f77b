"""Algorithm 1 of Fan and Wu, "Avoiding Lingering in Learning Active Recognition by Adversarial
Disturbance" (WACV 2023). docs/training.md lists our readings of what the paper leaves open."""

import copy
import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from activerec_ros.core.documents import Document
from activerec_ros.core.stopping import MOST_VIEWS, StopRule
from activerec_ros.data.store import ViewStore
from activerec_ros.evaluate.episodes import run_episodes
from activerec_ros.learn.adversary import Adversary
from activerec_ros.learn.model import Model, fast_math
from activerec_ros.learn.optimizers import set_learning_rate
from activerec_ros.learn.paper_networks import HIDDEN, Encoder, Forecast, Fusion, Policy
from activerec_ros.learn.run import Run, Trained

_VALIDATIONS = 8
_UNLIKELY = -5.0


class LossWeights(Document):
    """Equation 5."""

    category: NonNegativeFloat
    recognition: NonNegativeFloat
    adversary: NonNegativeFloat
    entropy: NonNegativeFloat
    forecast: NonNegativeFloat


class Settings(Document):
    """config/recipes/paper.yaml explains each."""

    views: int = Field(ge=2, le=MOST_VIEWS)
    recognition_epochs: PositiveInt
    adversary_epochs: PositiveInt
    weights: LossWeights
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat
    dropout: float = Field(ge=0, lt=1)


@dataclass(frozen=True)
class Experience:
    losses: dict[str, Tensor]
    """By the names of `LossWeights`."""
    reward: float
    """The recognition policy's, per move. The adversary's is one minus this."""


class Learner(nn.Module):
    def __init__(self, store: ViewStore, settings: Settings) -> None:
        super().__init__()
        self.store, self.settings = store, settings
        classes = len(store.classes)
        self.fusion = Fusion(classes, settings.dropout)
        self.model = Model(
            Encoder(store.manifest.size), self.fusion, Policy(store.grid.moves), 2 * HIDDEN
        )
        self.forecast = Forecast()
        self.adversary = Adversary(store.grid, watched=HIDDEN + classes)

    def play(self, samples: np.ndarray, alpha: float, rng: np.random.Generator) -> Experience:
        """One episode for each sample, with each move disturbed at the chance `alpha`."""
        model, grid, length = self.model, self.store.grid, self.settings.views
        labels = model.tensor(self.store.labels[samples])
        views = rng.integers(grid.views, size=len(samples))
        motion = model.tensor(grid.motion(None, views))
        state = torch.zeros(len(samples), model.state_size, device=model.device)
        memory = expected = None
        category, forecast, entropy, right, policy_log_p, adversary_log_p = [], [], [], [], [], []
        for step in range(length):
            with fast_math(model.device):
                feature = model.encoder(model.tensor(self.store.pictures(samples, views)))
                logits, state = (x.float() for x in self.fusion.step(feature, motion, state))
            hidden = state[:, :HIDDEN]
            category.append(functional.cross_entropy(logits, labels))
            if expected is not None:
                # Centred, or one constant hidden vector would be a perfect forecast.
                actual = (hidden - hidden.mean(dim=0)).detach()
                forecast.append(1 - functional.cosine_similarity(expected, actual).mean())
                right.append(logits.argmax(dim=1) == labels)
            if step == length - 1:
                break

            scores = model.policy(state, model.tensor(grid.legal[views]))
            choices = torch.distributions.Categorical(logits=scores, validate_args=False)
            moves = choices.sample().cpu().numpy()
            watched = torch.cat([hidden, logits.softmax(dim=1)], dim=1)
            memory = self.adversary.watch(watched, motion, step / length, memory)
            disturbed, log_p, adversary_entropy = self.adversary.disturb(memory, views, moves)
            applied = rng.random(len(samples)) < alpha
            moves = np.where(applied, disturbed, moves)
            policy_log_p.append(
                choices.log_prob(model.tensor(moves))
            )  # equation 3: the disturbed move
            adversary_log_p.append(log_p * model.tensor(applied))
            entropy.append((choices.entropy() + adversary_entropy).mean())

            previous, views = views, grid.next_view[views, moves]
            motion = model.tensor(grid.motion(previous, views))
            expected = self.forecast(hidden, motion)

        rewards = torch.stack(right).float()
        advantage = rewards - rewards.mean(dim=1, keepdim=True)
        # A bad move that the adversary forced could be made ever less likely, and would swamp all.
        log_p = torch.stack(policy_log_p)
        log_p = torch.where(advantage < 0, log_p.clamp(min=_UNLIKELY), log_p)
        losses = {
            "category": torch.stack(category).sum(),
            "recognition": -(log_p * advantage).mean(dim=1).sum(),
            "adversary": (torch.stack(adversary_log_p) * advantage).mean(dim=1).sum(),
            "entropy": -torch.stack(entropy).sum(),
            "forecast": torch.stack(forecast).sum(),
        }
        return Experience(losses, rewards.mean().item())

    def enter_phase(self, adversarial: bool) -> None:
        """One side learns while the other is held."""
        self.requires_grad_(not adversarial)
        self.adversary.requires_grad_(adversarial)
        self.train(not adversarial)


def train(run: Run, settings: Settings) -> Trained:
    store, rng = run.store, run.rng
    learner = Learner(store, settings).to(run.device)
    learner.model.on(run.device)
    optimizer = torch.optim.AdamW(
        learner.parameters(), weight_decay=settings.weight_decay, fused=True
    )
    log: dict[str, Any] = {"epoch": 0, "episodes": 0, "alpha": 1.0, "won": [], "curve": []}
    best = None
    if run.resumed:
        learner.load_state_dict(run.resumed["learner"])
        optimizer.load_state_dict(run.resumed["optimizer"])
        log, best = run.resumed["log"], run.resumed["best"]
    run.continue_randomness()
    run.reserve_time(learner.model)
    run.budget.reserve *= 1.5  # the last validation
    stage = run.budget.stage(progress=run.resumed.get("progress", 0.0))
    weights, training = settings.weights.model_dump(), store.split("train")
    rotation = settings.recognition_epochs + settings.adversary_epochs

    for epoch in itertools.count(log["epoch"]):
        adversarial = epoch % rotation >= settings.recognition_epochs
        if epoch % rotation == 0 and log["won"]:
            log["alpha"], log["won"] = float(np.mean(log["won"])), []
        learner.enter_phase(adversarial)
        for samples in np.array_split(
            rng.permutation(training), -(-len(training) // settings.batch_size)
        ):
            experience = learner.play(samples, 1.0 if adversarial else log["alpha"], rng)
            optimizer.zero_grad()
            torch.stack(
                [weights[name] * loss for name, loss in experience.losses.items()]
            ).sum().backward()
            nn.utils.clip_grad_norm_(learner.parameters(), 5.0)
            set_learning_rate(optimizer, settings.learning_rate, stage.progress)
            optimizer.step()
            if adversarial:
                log["won"].append(1 - experience.reward)
            stage.count(len(samples))
            log["episodes"] += len(samples)
            run.report("adversary" if adversarial else "recognizer and policy", stage.progress)
            if stage.progress == 1:
                break

        progress = stage.progress
        if progress == 1 or progress * _VALIDATIONS >= len(log["curve"]) + 1:
            accuracy = _validate(learner, run)
            if all(accuracy >= point["accuracy"] for point in log["curve"]):
                best = copy.deepcopy(learner.model.state_dict())
            point = {"episodes": log["episodes"], "alpha": log["alpha"], "accuracy": accuracy}
            log["curve"].append(point | {"seconds": round(run.budget.elapsed, 1)})
            if progress == 1:
                break
            log["epoch"] = epoch + 1
            states = {"learner": learner.state_dict(), "optimizer": optimizer.state_dict()}
            run.save(**states, log=log, best=best, progress=progress)

    assert best is not None
    learner.model.load_state_dict(best)
    stop = StopRule(min_views=settings.views, max_views=settings.views)
    notes = {"episodes": log["episodes"], "validation_curve": log["curve"]}
    return Trained(learner.model.eval(), stop, chosen_on_validation=True, notes=notes)


def _validate(learner: Learner, run: Run) -> float:
    """Accuracy after the last view; without validation samples the latest model is the best."""
    store = learner.store
    samples = run.calibration_samples[::2]
    if not len(samples):
        return 0.0
    (episodes,) = run_episodes(learner.model.eval(), store, samples, learner.settings.views)
    return float((episodes.guesses[:, -1] == store.labels[episodes.samples]).mean())
