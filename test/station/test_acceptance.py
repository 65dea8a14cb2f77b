import json
import shutil
from contextlib import closing

import pytest
from commands import activerec_json
from deployment import conversation
from scipy.stats import beta
from station_rig import CONNECTOR, MUG, UNTAUGHT, add_placements

from activerec_ros.core.bundle import Bundle
from activerec_ros.data import editing
from activerec_ros.data.store import ViewStore
from activerec_ros.data.store_writer import StoreWriter
from activerec_ros.evaluate import binomial
from activerec_ros.station.acceptance import accept


def lenient(taught, folder, **changes):
    """At this rate five placements can pass."""
    manifest = shutil.copytree(taught / "bundle", folder / "lenient") / "manifest.json"
    content = json.loads(manifest.read_text()) | changes
    content["stop"]["error_rate"] = 0.5
    manifest.write_text(json.dumps(content))
    return manifest.parent


@pytest.mark.parametrize(("events", "trials"), [(0, 1), (0, 59), (3, 40), (39, 40), (900, 20000)])
def test_the_bounds_are_exact(events, trials):
    assert binomial.at_most(events, trials) == pytest.approx(
        beta.ppf(0.95, events + 1, trials - events)
    )
    assert [binomial.trials_needed(wrong, 0.05) for wrong in range(3)] == [59, 93, 124]


def test_each_unseen_placement_counts_once_whatever_its_split(workshop, store, taught):
    bundle = Bundle(taught / "bundle")
    only_taught = accept(bundle, ViewStore(store))
    assert (only_taught["placements"], only_taught["wrong_at_most"]) == (0, 1)
    assert [only_taught["cross_check"][key] for key in ("placements", "wrong")] == [2, 0]

    for split, name in [("train", CONNECTOR), ("val", MUG), ("test", UNTAUGHT)]:
        grown = add_placements(workshop, store, [name], split)
    with closing(StoreWriter(store)) as writer:
        writer.add(grown.samples[-1], grown.blocks[-1])
        writer.commit(complete=True)
    result = activerec_json("accept", taught / "bundle", store)
    keys = "placements", "untaught", "answered", "wrong", "passed"
    assert [result[key] for key in keys] == [3, 1, 1, 0, False]
    assert result["wrong_at_most"] == pytest.approx(1 - 0.05 ** (1 / 3))
    assert result["advice"].startswith("56 more placements show under 5%")


def test_a_pass_lets_a_bundle_of_renders_give_labels_until_it_fails(workshop, taught, tmp_path):
    folder = lenient(taught, tmp_path, photographed=False)
    names = [CONNECTOR, MUG, CONNECTOR, MUG, UNTAUGHT]
    store = add_placements(workshop, tmp_path / "trials", names)
    assert not Bundle(folder).trusted
    assert accept(Bundle(folder), store)["passed"]
    assert Bundle(folder).trusted
    other = lenient(taught, tmp_path / "other", photographed=False, classes=["a", "b"])
    shutil.copy(folder / "acceptance.json", other)
    assert not Bundle(other).trusted

    editing.relabel(store.folder, [0, 1, 2], "washer")
    result = accept(Bundle(folder), ViewStore(store.folder))
    assert (result["wrong"], result["passed"], Bundle(folder).trusted) == (0.6, False, False)
    worst = result["pairs_at_risk"][0]
    assert (worst["part"], worst["taken_for"], worst["wrong"]) == ("washer", CONNECTOR, 2)


def test_it_leads_a_person_through_the_parts_and_goes_on_later(workshop, taught, tmp_path):
    line = "accept", taught / "bundle", "--rig", workshop.rig(), "--out", tmp_path / "trials"
    add_placements(workshop, tmp_path / "trials", [CONNECTOR] * 3 + [MUG], "test")
    with conversation(*line, "--placements", 6) as (process, expect):
        expect(rf"{MUG} \(2 left\).*Enter\. ")
        workshop.place(MUG)
        process.stdin.write(b"\n")
        expect(rf"  {MUG}\n.*any part that was not taught.*Enter\. ")
        process.stdin.write(b"q\n")
        expect(r"(?s)5 placements, 0 of them.*NOT PASSED\. 54 more.*No untaught part")
