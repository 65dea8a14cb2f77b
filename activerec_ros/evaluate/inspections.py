"""Runs a verifier's episodes over one sample of a view store, describing each view once."""

from functools import cache

import numpy as np

from activerec_ros.core.bundle import Bundle
from activerec_ros.core.episode import Verdict
from activerec_ros.core.faults import FaultRates, occlude
from activerec_ros.core.rollout import Rollout
from activerec_ros.data.store import ViewStore
from activerec_ros.evaluate.movers import Mover, Situation
from activerec_ros.parts.inspection import sight_of
from activerec_ros.parts.matching import Sight
from activerec_ros.parts.recognizer import Verifier

Steps = list[tuple[Verdict, int]]


class Inspector:
    def __init__(
        self, bundle: Bundle, store: ViewStore, sample: int, views: int, quick: bool
    ) -> None:
        verifier = bundle.recognizer
        assert isinstance(verifier, Verifier)
        self._bundle, self._verifier, self._views, self._quick = bundle, verifier, views, quick
        self._pictures = store.pictures(sample, np.arange(store.grid.views))
        self._clear = cache(lambda view: self._sight(self._pictures[view]))

    def run(self, start: int, mover: Mover, faults: FaultRates, seed: list[int]) -> Steps:
        """A verdict and the true view for each step. The last one is repeated up to the limit."""
        fault_rng, mover_rng = map(np.random.default_rng, np.random.SeedSequence(seed).spawn(2))
        bundle, steps = self._bundle, []
        inspection = self._verifier.start(bundle.manifest.stop.limited_to(self._views), self._quick)
        rollout = Rollout(bundle.grid, np.array([start]), self._views, fault_rng, faults)
        for _ in rollout:
            view = int(rollout.views[0])
            if fault_rng.random() < faults.occlusion:
                sight = self._sight(occlude(self._pictures[view, None], fault_rng)[0])
            else:
                sight = self._clear(view)
            steps.append((verdict := inspection.judge(sight, int(rollout.reported[0])), view))
            if verdict.status != "looking":
                break
            path, state = np.column_stack(rollout.path), verdict.state[None]
            rollout.choose(mover(Situation(bundle.grid, path, mover_rng, bundle, state)))
        return steps + steps[-1:] * (self._views - len(steps))

    def _sight(self, picture: np.ndarray) -> Sight:
        return sight_of(picture, self._verifier.library, self._quick)
