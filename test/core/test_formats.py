"""Files of each released format keep opening, and no file can reach outside its folder.

The fixtures are never written again: a later version gets fixtures of its own.
"""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
from commands import activerec
from machined import play

from activerec_ros import Agent
from activerec_ros.core.bundle import Bundle, checksum
from activerec_ros.core.documents import read_yaml
from activerec_ros.core.errors import InputError
from activerec_ros.data.store import ViewStore
from activerec_ros.evaluate.scores import evaluate

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "version_1"
EXPECTED = json.loads((VERSION_1 / "expected.json").read_bytes())


def test_a_store_of_version_1_gives_the_same_pictures():
    store = ViewStore(VERSION_1 / "store")
    pictures = store.pictures(np.arange(len(store.samples))[:, None], np.arange(store.grid.views))
    assert checksum(pictures.tobytes()) == EXPECTED["pictures"]
    assert [[s.label, s.split] for s in store.samples] == EXPECTED["samples"]


def test_a_bundle_of_version_1_gives_the_same_answers():
    store, agent = ViewStore(VERSION_1 / "store"), Agent.load(VERSION_1 / "bundle", simulated=True)
    for sample, (label, views, confidence) in zip(
        store.split("test"), EXPECTED["answers"], strict=True
    ):
        agent.reset()
        prediction, move = agent.observe(store.pictures(sample, 0), 0)
        while move:
            prediction, move = agent.observe(store.pictures(sample, move.view))
        assert (prediction.label, prediction.views) == (label, views)
        assert prediction.confidence == pytest.approx(confidence, abs=1e-3)
    assert evaluate(agent.bundle, store)["accuracy"] == pytest.approx(EXPECTED["accuracy"])


def test_a_verifier_of_version_2_gives_the_same_answers():
    folder = VERSION_1.with_name("version_2")
    placements = cv2.imread(str(folder / "placements.jpg")).reshape(3, 112, 12, 112, 3)
    agent = Agent.load(folder / "bundle")
    ends = [play(agent, lambda _, view, row=row: row[:, view]) for row in placements]
    assert [(end.label, end.reason) for end in ends] == [
        ("two", None),
        ("three", None),
        (None, "differs"),
    ]


def replace_graph(bundle, content):
    manifest = json.loads((bundle / "manifest.json").read_bytes())
    manifest["checksums"]["encoder"] = checksum(content)
    (bundle / "manifest.json").write_text(json.dumps(manifest))
    (bundle / "encoder.onnx").write_bytes(content)


def test_a_graph_cannot_take_its_weights_from_another_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bundle = shutil.copytree(VERSION_1 / "bundle", tmp_path / "bundle")
    graph = onnx.load(bundle / "encoder.onnx")
    onnx.save(graph, "other.onnx", save_as_external_data=True, location="secret")
    replace_graph(bundle, Path("other.onnx").read_bytes())
    assert Path("secret").stat().st_size
    with pytest.raises(InputError, match=r"encoder\.onnx does not run"):
        Agent.load(bundle).observe(np.zeros((16, 16), np.uint8))


def test_a_graph_that_is_none_gets_one_line(tmp_path):
    replace_graph(shutil.copytree(VERSION_1 / "bundle", tmp_path / "bundle"), b"text")
    (line,) = activerec("eval", tmp_path / "bundle", VERSION_1 / "store").stderr.splitlines()
    assert "encoder.onnx does not run" in line


@pytest.mark.parametrize(("kind", "folder"), [(ViewStore, "store"), (Bundle, "bundle")])
def test_a_link_out_of_the_folder_is_refused_unless_all_of_it_is_linked(tmp_path, kind, folder):
    for path in (VERSION_1 / folder).iterdir():
        (tmp_path / path.name).symlink_to(path)
    assert kind(tmp_path).manifest.version == 1
    (tmp_path / "manifest.json").unlink()
    shutil.copy(VERSION_1 / folder / "manifest.json", tmp_path)
    with pytest.raises(InputError, match="links to a file outside"):
        kind(tmp_path)


@pytest.mark.parametrize(
    ("name", "read"), [("manifest.json", lambda path: Bundle(path.parent)), ("rig.yaml", read_yaml)]
)
def test_an_oversized_file_is_refused_unread(tmp_path, name, read):
    with (tmp_path / name).open("wb") as file:
        file.truncate(1 << 34)
    with pytest.raises(InputError, match="is larger than"):
        read(tmp_path / name)


def test_a_store_may_have_classes_that_the_bundle_lacks(tmp_path):
    manifest = shutil.copytree(VERSION_1 / "store", tmp_path / "store") / "manifest.json"
    content = json.loads(manifest.read_bytes())
    content["samples"][1]["label"] = "washer"
    manifest.write_text(json.dumps(content))
    scores = evaluate(Bundle(VERSION_1 / "bundle"), ViewStore(manifest.parent))
    assert scores["untrained_classes"] == ["washer"]
    assert scores["accuracy"][-1] == pytest.approx(2 / 3)
