"""Runs a verifier's episodes over one sample of a view store, describing each view once."""

from functools import cache

import numpy as np

from activerec_ros.core.bundle import Bundle
from activerec_ros.core.episode import Verdict
from activerec_ros.core.faults import FaultRates, Positions, make_moves, occlude
from activerec_ros.data.store import ViewStore
from activerec_ros.evaluate.movers import Mover, Situation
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
        bundle, path, steps = self._bundle, [start], []
        inspection = self._verifier.start(bundle.manifest.stop.limited_to(self._views), self._quick)
        at = Positions(np.array(path), np.array(path))
        while True:
            view = int(at.true[0])
            if fault_rng.random() < faults.occlusion:
                sight = self._sight(occlude(self._pictures[view, None], fault_rng)[0])
            else:
                sight = self._clear(view)
            steps.append((verdict := inspection.judge(sight, path[-1]), view))
            if verdict.status != "looking":
                return steps + steps[-1:] * (self._views - len(steps))
            now = Situation(bundle.grid, np.array([path]), mover_rng, bundle, verdict.state[None])
            at, _ = make_moves(bundle.grid, at, mover(now), faults, fault_rng)
            path.append(int(at.reported[0]))

    def _sight(self, picture: np.ndarray) -> Sight:
        library = self._verifier.library
        return Sight(library, library.networks.describe(picture))
