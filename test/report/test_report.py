import base64
import csv
import re
import shutil

import numpy as np
import pytest
import torch
from browser import open_page
from commands import activerec
from toy import SIDES, write_toy_store

from activerec_ros.core.placement import Placement
from activerec_ros.data.store import ViewStore
from activerec_ros.evaluate.episodes import run_episodes
from activerec_ros.evaluate.scores import evaluate
from activerec_ros.learn.metrics import MetricsLogger
from activerec_ros.report import assessment, plots
from activerec_ros.report.assessment import Assessment, bootstrap, visit_ratio

MARKUP = "=<img src=x onerror=alert(1)> $a^$ 部品"


def renamed(source, folder):
    manifest = shutil.copytree(source, folder) / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"red"', f'"{MARKUP}"'))
    return folder


def test_two_runs_share_one_page_that_loads_nothing(
    default_bundle, paper_bundle, toy_store, tmp_path
):
    runs = [
        renamed(b.folder, tmp_path / n) for n, b in [("a", default_bundle), ("b", paper_bundle)]
    ]
    (runs[0] / "history.json").unlink()
    line = (
        "report",
        *runs,
        renamed(toy_store.folder, tmp_path / "store"),
        "--out",
        tmp_path / "r.html",
    )
    assert "the same file" in activerec(*line, "--csv", tmp_path / "a/../r.html").stderr
    result = activerec(*line)
    assert result.returncode == 0, result.stderr
    assert "never replaced" in activerec(*line).stderr
    with open_page() as (page, requests, errors):
        page.goto(result.stdout.strip())
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
        assert MARKUP in page.inner_text("body")
        last = evaluate(paper_bundle, toy_store)["accuracy"][-1]
        assert f"{last:.1%}" in page.inner_text("tr:last-child")
        assert page.locator("img[alt^='Alpha']").count() == 1
        assert page.locator("img[alt='training visits']").count() == 5
        assert "has seen only renders" in page.inner_text(".caveats")
        assert page.locator("img[alt*='episodes that get a label']").count() == 2
        assert page.locator(".episode").count() == 8
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        with page.expect_download() as download:
            page.click("a[download]")
        rows = list(csv.DictReader(download.value.path().open(encoding="utf-8-sig")))
        assert [url for url in requests if not url.startswith("data:")] == [result.stdout.strip()]
        assert not errors
    assert len(rows) == 2 * 60 * SIDES
    assert np.mean([int(row["right"]) for row in rows if row["run"] == "b"]) == pytest.approx(last)
    assert f"'{MARKUP}" in {row["label"] for row in rows}


def test_faults_cost_accuracy_and_the_true_score_rises(paper_bundle, toy_store):
    run = Assessment(paper_bundle, toy_store)
    failing = run.under_fault("motor_failure").accuracy.mean
    assert failing[0] == run.accuracy().mean[-1]
    assert failing[-1] < failing[0] - 0.15
    assert (np.diff(run.true_score().mean) > 0.1).all()
    assert run.confusion().trace() / run.confusion().sum() == run.stop["accuracy"]


def test_intervals_count_objects_and_not_episodes():
    units = np.arange(100).repeat(144)
    curve = bootstrap((units % 2)[:, None], units)
    assert (curve.low[0], curve.high[0]) == pytest.approx((0.4, 0.6), abs=0.02)
    six_right = bootstrap(np.ones((6 * 12, 1)), np.arange(6).repeat(12))
    assert (six_right.low[0], six_right.high[0]) == pytest.approx((0.541, 1), abs=0.001)


def test_charts_keep_to_their_shares_and_names_stay_whole():
    def text_of(uri):
        return base64.b64decode(uri.partition(",")[2]).decode()

    chart = text_of(plots.line_chart([plots.Line(0, [1, 2], [1.0, 1.0])], "views", "right"))
    assert max(map(float, re.findall(r">([\d.]+)%<", chart))) == 100
    names = [f"bracket_long_with_two_holes_revision_{letter}" for letter in "ab"]
    assert text_of(plots.confusion_chart(np.eye(2), names, names)).count(names[1]) == 2


def test_visits_are_counted_in_the_objects_frame(tmp_path):
    store: ViewStore = write_toy_store(tmp_path, counts=(("train", SIDES),))
    for number in range(SIDES):
        turned = {"placement": Placement(yaw=2 * np.pi * number / SIDES)}
        store.samples[number] = store.samples[number].model_copy(update=turned)
    metrics = MetricsLogger(store, torch.device("cpu"), None)
    metrics.visit(np.arange(SIDES), (torch.arange(SIDES)[:, None] + 3) % SIDES)
    visits = np.array(metrics.close().visits)
    assert visits[0].tolist() == [0, 0, 0, SIDES, 0, 0, 0, 0]
    assert visit_ratio(visits)[0] == SIDES


def test_faults_are_scored_on_every_sample_before_every_start_view(
    paper_bundle, toy_store, monkeypatch
):
    test = toy_store.split("test")
    monkeypatch.setattr(assessment, "_FAULTY_EPISODES", 3 * len(test))
    assert list(Assessment(paper_bundle, toy_store).faulty_samples) == list(test)
    (whole,), (some,) = (
        run_episodes(paper_bundle, toy_store, test, 3, starts=starts) for starts in (None, 3)
    )
    assert list(some.samples) == list(test.repeat(3))
    same = np.searchsorted(test, some.samples) * toy_store.grid.views + some.path[:, 0]
    assert len(set(same)) == len(same)
    assert (some.guesses == whole.guesses[same]).all()
