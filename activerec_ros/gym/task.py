"""What a policy observes and does. Training in the environment and scoring both go by this."""

from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from activerec_ros.core.bundle import Bundle
from activerec_ros.core.errors import InputError
from activerec_ros.core.faults import FaultRates
from activerec_ros.core.resources import find_bundle
from activerec_ros.core.stopping import MOST_VIEWS
from activerec_ros.data.store import ViewStore
from activerec_ros.evaluate.scores import class_numbers, require_fit

Observations = dict[str, np.ndarray]
_LARGEST = float(np.finfo(np.float32).max)


class Task:
    """With a bundle, its recognizer looks and guesses, and the policy only moves. Without one, the
    policy gets the pictures and does both.

    Args:
        views: in an episode.
        faults: `motor_failure`, `unreported` and `occlusion`, as for `activerec eval`.
    """

    def __init__(
        self, store: Path | str, bundle: Path | str | None = None, views: int = 5, **faults: float
    ) -> None:
        if not 2 <= views <= MOST_VIEWS:
            raise InputError(f"views must be from 2 to {MOST_VIEWS}, not {views}")
        self.store, self.views, self.faults = ViewStore(store), views, FaultRates(**faults)
        self.grid, manifest = self.store.grid, self.store.manifest
        if manifest.features and self.faults.occlusion:
            raise InputError(f"{store} holds features, which cannot be occluded")
        self.bundle = None if bundle is None else Bundle(find_bundle(bundle))
        self.action_space: spaces.Space[Any]
        view: spaces.Space[Any]
        if self.bundle:
            if self.bundle.verifies:
                raise InputError(f"{bundle} is a verifier, which plans its own views: leave it out")
            require_fit(self.bundle, self.store)
            self.labels = class_numbers(self.bundle, self.store)
            self.action_space = spaces.Discrete(self.grid.moves)
            view = spaces.Box(-_LARGEST, _LARGEST, (self.bundle.state_size,))
        else:
            self.labels = self.store.labels
            self.action_space = spaces.MultiDiscrete([self.grid.moves, len(self.store.classes)])
            view = spaces.Box(0, 255, (manifest.size, manifest.size, 3), np.uint8)
            if manifest.features:
                view = spaces.Box(-_LARGEST, _LARGEST, (manifest.features,))
        motion = spaces.Box(-1, 1, (5,))
        self.observation_space: spaces.Space[Any] = spaces.Dict(motion=motion, view=view)

    def observe(self, seen: np.ndarray, motion: np.ndarray, step: int) -> Observations:
        """`seen` is the bundle's states, or else pictures. The absolute azimuth is left out, since
        it would give away the pose of aligned meshes."""
        if not self.bundle and self.store.vectors:
            seen = self.store.vectors.read(seen)
        turn, tilt, _, elevation, _ = motion.T
        progress = np.full_like(turn, step / (self.views - 1))
        known = [turn / np.pi, tilt / (2 * np.pi), np.sin(elevation), np.cos(elevation), progress]
        return {"motion": np.stack(known, axis=1).clip(-1, 1), "view": seen.copy()}

    def split_actions(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """A batch of actions -> the moves, and the policy's own guesses if it makes any."""
        actions = np.asarray(actions)
        for action in actions:
            if action not in self.action_space:
                raise InputError(f"the action {action} is not in {self.action_space}")
        return (actions, None) if self.bundle else (actions[:, 0], actions[:, 1])

    def legal_moves(self, views: np.ndarray, moves: np.ndarray) -> np.ndarray:
        """A move that the rig cannot make stays where it is."""
        return np.where(self.grid.legal[views, moves], moves, self.grid.stay)
