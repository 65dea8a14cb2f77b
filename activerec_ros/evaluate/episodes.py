"""Runs the loop over a view store from every start view, encoding each view once."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from activerec_ros.core.bundle import Bundle
from activerec_ros.core.familiarity import is_blank, passes_gate
from activerec_ros.core.faults import NO_FAULTS, FaultRates, occlude
from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.networks import Networks
from activerec_ros.core.rollout import Rollout
from activerec_ros.core.stopping import StopRule
from activerec_ros.data.store import ViewStore
from activerec_ros.evaluate.inspections import Inspector, Steps
from activerec_ros.evaluate.movers import Mover, Situation, learned

_EPISODES_PER_BATCH = 1200
_PICTURES_PER_BATCH = 72


@dataclass(frozen=True)
class Episodes:
    """E episodes that never stopped early; a stop rule only decides where each would have ended."""

    samples: np.ndarray
    """(E,)"""
    guesses: np.ndarray
    """(E, T) the top class after each view."""
    confidence: np.ndarray
    """(E, T)"""
    novelty: np.ndarray
    """(E, T)"""
    true_belief: np.ndarray
    """(E, T) in the object's own class."""
    path: np.ndarray
    """(E, T) the views that were really seen."""
    gate: np.ndarray
    """(E, T) whether the pictures so far allow a label."""
    verdicts: np.ndarray | None = None
    """(E, T, 2) a verifier's own status and reason. Its episodes stand still once they end."""

    def stopped(self, rule: StopRule) -> "Endings":
        length = self.guesses.shape[1]
        if self.verdicts is None:
            views = np.arange(1, length + 1)
            status = rule.limited_to(length).status(self.confidence, self.novelty, views, self.gate)
        else:
            status = self.verdicts[..., 0]
        ending = np.arange(len(status)), (status != "looking").argmax(axis=1)
        return Endings(status[ending], self.guesses[ending], ending[1] + 1)


@dataclass(frozen=True)
class Endings:
    status: np.ndarray
    guesses: np.ndarray
    views: np.ndarray


def run_episodes(
    networks: Networks,
    store: ViewStore,
    samples: np.ndarray,
    views: int,
    movers: Sequence[Mover] = (learned,),
    faults: Sequence[FaultRates] = (NO_FAULTS,),
    seed: int = 0,
    labels: np.ndarray | None = None,
    starts: int | None = None,
    quick: bool = False,
) -> list[Episodes]:
    """One result for each mover under each of the faults. All movers meet the same faults.

    Args:
        labels: the networks' number for each sample's class, where that is not the store's.
        starts: so many random start views of each sample, in place of all.
    """
    grid, labels = store.grid, store.labels if labels is None else labels
    trials, batches = list(product(movers, faults)), []
    if isinstance(networks, Bundle) and networks.verifies:
        return _inspect(networks, store, samples, views, trials, seed, labels, starts, quick)
    for number, chunk in enumerate(_chunks(samples, max(1, _EPISODES_PER_BATCH // grid.views))):
        features = _Features(networks, store, chunk, np.random.default_rng([seed, number]))
        first = np.tile(np.arange(grid.views), (len(chunk), 1))
        if starts:
            first = np.random.default_rng([seed, number, 1]).permuted(first, axis=1)[:, :starts]
        play = partial(_run, networks, grid, labels[chunk], first, features, views)
        batches.append([play(*trial, [seed, number]) for trial in trials])
    records = (np.concatenate(parts, axis=1) for parts in zip(*batches, strict=True))
    owners = samples.repeat(min(starts or grid.views, grid.views))
    return [
        Episodes(owners, guesses.astype(int), sure, novel, true, path.astype(int), gate > 0)
        for guesses, sure, novel, true, path, gate in records
    ]


def _inspect(
    bundle: Bundle,
    store: ViewStore,
    samples: np.ndarray,
    views: int,
    trials: list[tuple[Mover, FaultRates]],
    seed: int,
    labels: np.ndarray,
    starts: int | None,
    quick: bool,
) -> list[Episodes]:
    def play(sample: int) -> list[list[Steps]]:
        inspector, first = (
            Inspector(bundle, store, sample, views, quick),
            np.arange(store.grid.views),
        )
        if starts:
            first = np.random.default_rng([seed, sample]).permutation(first)[:starts]
        return [
            [inspector.run(v, *trial, [seed, sample, v]) for v in first.tolist()]
            for trial in trials
        ]

    bundle.recognizer.start(bundle.manifest.stop.limited_to(views), quick)  # loads it, or refuses
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        played = list(pool.map(play, samples))
    owners, results = samples.repeat(len(played[0][0])), []
    for trial in zip(*played, strict=True):
        episodes = [steps for of_sample in trial for steps in of_sample]
        belief = np.array([[verdict.belief for verdict, _ in steps] for steps in episodes])
        verdicts = np.array([[(v.status, v.reason or "") for v, _ in steps] for steps in episodes])
        path = np.array([[view for _, view in steps] for steps in episodes])
        true = (belief * (labels[owners, None, None] == np.arange(belief.shape[2]))).sum(axis=2)
        guesses, sure = belief.argmax(axis=2), belief.max(axis=2)
        results.append(Episodes(owners, guesses, sure, 0 * sure, true, path, path >= 0, verdicts))
    return results


class _Features:
    """Of some samples' views, encoded when first needed. An occluder is drawn once for each view
    and step, so it is new within an episode, and shared between episodes. Two more columns say
    whether a view is blank, and whether it is unfamiliar."""

    def __init__(
        self, networks: Networks, store: ViewStore, samples: np.ndarray, rng: np.random.Generator
    ) -> None:
        self._networks, self._store, self._samples, self._rng = networks, store, samples, rng
        self._known: dict[int | None, np.ndarray] = {}

    def at(self, cells: np.ndarray, covered: np.ndarray, step: int) -> np.ndarray:
        seen = self._look_up(cells, None)
        if covered.any():
            seen[covered] = self._look_up(cells[covered], step)
        return seen

    def _look_up(self, cells: np.ndarray, covered_at: int | None) -> np.ndarray:
        known, views = self._known.get(covered_at), self._store.grid.views
        new = np.unique(cells if known is None else cells[np.isnan(known[cells, 0])])
        if len(new):
            pictures = self._store.pictures(self._samples[new // views], new % views)
            found = self._encode(pictures if covered_at is None else occlude(pictures, self._rng))
            if known is None:
                shape = len(self._samples) * views, found.shape[1]
                known = self._known[covered_at] = np.full(shape, np.nan, found.dtype)
            known[new] = found
        return np.asarray(self._known[covered_at][cells])

    def _encode(self, pictures: np.ndarray) -> np.ndarray:
        networks, blank = self._networks, list(map(is_blank, pictures))
        features = np.concatenate([*map(networks.encode, _chunks(pictures, _PICTURES_PER_BATCH))])
        familiarity = networks.familiarity
        unfamiliar = familiarity.is_unfamiliar(features) if familiarity else np.zeros(len(pictures))
        return np.column_stack([features, blank, unfamiliar]).astype(features.dtype)


def _run(
    networks: Networks,
    grid: ViewGrid,
    labels: np.ndarray,
    first_views: np.ndarray,
    features: _Features,
    views: int,
    mover: Mover,
    faults: FaultRates,
    seed: list[int],
) -> np.ndarray:
    """(6, E, T), in the order of `Episodes`."""
    fault_rng, mover_rng = map(np.random.default_rng, np.random.SeedSequence(seed).spawn(2))
    every = np.arange(first_views.size)
    owner, starts = every // first_views.shape[1], first_views.ravel()
    rollout = Rollout(grid, starts, views, fault_rng, faults)
    state = np.zeros((len(starts), networks.state_size), np.float32)
    record, flags = [], []
    for step in rollout:
        covered = fault_rng.random(len(starts)) < faults.occlusion
        seen = features.at(owner * grid.views + rollout.views, covered, step)
        belief, novelty, state = networks.fuse(seen[:, :-2].copy(), rollout.motion, state)
        flags.append(seen[:, -2:])
        gate = passes_gate(*np.array(flags).T)[:, -1]
        guesses = belief.argmax(axis=1)
        true_belief = (belief * (labels[owner, None] == np.arange(belief.shape[1]))).sum(axis=1)
        record.append([guesses, belief[every, guesses], novelty, true_belief, rollout.views, gate])
        if not rollout.is_last:
            path = np.column_stack(rollout.path)
            rollout.choose(mover(Situation(grid, path, mover_rng, networks, state)))
    return np.stack(record, axis=2, dtype=np.float32)


def _chunks(items: np.ndarray, size: int) -> Iterator[np.ndarray]:
    return (items[start : start + size] for start in range(0, len(items), size))
