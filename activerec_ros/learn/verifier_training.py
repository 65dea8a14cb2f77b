"""From a view store of parts to a verifier's bundle. Nothing is fitted, so it needs no torch."""

import logging
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from activerec_ros.core.bundle import Bundle, BundleManifest, file_checksum
from activerec_ros.core.documents import write_manifest
from activerec_ros.core.files import require_unused
from activerec_ros.core.stopping import MOST_VIEWS, StopRule
from activerec_ros.data.duplicates import placement_digests
from activerec_ros.data.store import ViewStore
from activerec_ros.evaluate.calibration import keeps_rate, units_needed
from activerec_ros.evaluate.episodes import run_episodes
from activerec_ros.evaluate.scores import summarize
from activerec_ros.parts.scene import write_scene
from activerec_ros.parts.sides import Sides
from activerec_ros.parts.writing import Report, write_parts

log = logging.getLogger(__name__)
_SPARE_VIEWS = 8
"""Beyond those that see every side: for telling views, second looks and faults."""


def teach_bundle(
    store: ViewStore,
    out: Path,
    earlier: Bundle | None,
    max_views: int | None,
    error_rate: float,
    notes: dict[str, Any],
    report: Report,
    started: float,
) -> BundleManifest:
    require_unused(out)
    out.mkdir(parents=True, exist_ok=True)
    views = max_views or min(Sides(store.grid).views_needed() + _SPARE_VIEWS, MOST_VIEWS)
    with tempfile.TemporaryDirectory(".draft", ".", out) as name:
        draft = Path(name)
        taught = write_parts(store, draft, earlier, report)
        write_scene(store, draft)
        files = sorted(draft.iterdir())
        manifest = BundleManifest(
            kind="verifier",
            classes=store.classes,
            rig=store.manifest.rig,
            size=store.manifest.size,
            radius=store.manifest.radius,
            photographed=store.photographed,
            state_size=store.grid.moves,
            stop=StopRule(max_views=views, error_rate=error_rate),
            checksums={file.name.removesuffix(".onnx"): file_checksum(file) for file in files},
        )
        write_manifest(manifest, draft)
        report("certifying", 1.0)
        manifest = _certified(Bundle(draft), store)
        for file in files:
            file.replace(out / file.name)
    notes = notes | {"placements": placement_digests(store, "train")}
    notes = notes | vars(taught) | {"seconds": round(time.monotonic() - started, 1)}
    manifest = manifest.model_copy(update={"training": notes})
    write_manifest(manifest, out)  # last: only a finished bundle has a manifest
    return manifest


def _certified(bundle: Bundle, store: ViewStore) -> BundleManifest:
    """Plays each held-out placement once, through the very files that ship."""
    manifest, rule, samples = bundle.manifest, bundle.manifest.stop, store.split("val")
    needed, units = units_needed(rule.error_rate), store.units(samples)
    if len(set(units)) < needed:
        log.warning(
            "The error rate is not certified: %g%% takes %d held-out placements, and there are %d.",
            *(100 * rule.error_rate, needed, len(set(units))),
        )
        return manifest
    firsts = samples[np.unique(units, return_index=True)[1]]
    samples = np.random.default_rng(0).permutation(firsts)[: needed + needed // 2]
    quick = rule.max_views < Sides(store.grid).views_needed()
    (episodes,) = run_episodes(bundle, store, samples, rule.max_views, starts=1, quick=quick)
    truth, kind = store.labels[episodes.samples], store.split_by("val")
    certified = keeps_rate(episodes.stopped(rule), truth, np.arange(len(truth)), rule.error_rate)
    log.log(
        logging.INFO if certified else logging.WARNING,
        "An error rate of %g%% is %s on %d held-out %ss.",
        *(100 * rule.error_rate, "certified" if certified else "not certified", len(truth), kind),
    )
    scores = summarize(episodes, truth, rule) | {"split_by": kind, "units": len(truth)}
    stop = rule.model_copy(update={"certified": certified})
    return manifest.model_copy(update={"stop": stop, "scores": {"validation": scores}})
