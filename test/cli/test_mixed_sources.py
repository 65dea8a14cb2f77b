"""Stores that are no plain grid of renders, from the command line to the nodes."""

import shutil

from commands import activerec, activerec_json
from deployment import conversation, write_mugs

from activerec_ros.core.bundle import Bundle
from activerec_ros.data.store import ViewStore


def run(*arguments):
    result = activerec(*arguments)
    assert result.returncode == 0, result.stderr


def test_renders_join_captures_and_a_store_is_replayed_as_the_camera(captured, tmp_path):
    store, renders = shutil.copytree(captured / "store", tmp_path / "store"), tmp_path / "renders"
    options = "--rig", captured / "rig.yaml", "--placements", 6, "--size", 64
    run("dataset", "meshes", captured / "parts", "--out", renders, *options)
    for _ in range(2):
        run("samples", store, "add", renders)
    mixed = ViewStore(store)
    assert (len(mixed.samples), len(mixed.split("train")), len(mixed.split("val"))) == (24, 15, 0)
    run("train", store, "--out", tmp_path / "bundle")
    assert Bundle(tmp_path / "bundle").manifest.photographed
    # The taught pictures themselves, so that this asks nothing hard of the verifier.
    manifest = shutil.copytree(captured / "store", tmp_path / "taught") / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"train"', '"test"'))
    result = activerec_json(
        "sim", "--bundle", tmp_path / "bundle", "--objects", manifest.parent, "--episodes", 9
    )
    assert (result["finished"], result["wrong"], result["accuracy"] > 0.75) == (9, 0, True)


def test_the_simulated_arm_recognises_parts_by_its_safe_moves(tmp_path):
    parts, store, bundle = write_mugs(tmp_path / "cad"), tmp_path / "store", tmp_path / "bundle"
    options = "--rig", "arm", "--placements", 20, "--size", 32
    run("dataset", "meshes", parts, "--out", store, *options)
    run("train", store, "--out", bundle, "--episodes", 4000)
    manifest = Bundle(bundle).manifest
    assert (manifest.kind, manifest.photographed) == ("classifier", False)
    learned, sweep, random = (
        activerec_json("eval", bundle, store, "--moves", moves, "--views", 3)["accuracy"][-1]
        for moves in ("learned", "sweep", "random")
    )
    assert learned > random + 0.1
    assert learned >= sweep > 1 / 3
    options = "--objects", parts, "--episodes", 12, "--motor-failure", 0.2
    result = activerec_json("sim", "--bundle", bundle, *options)
    assert (result["finished"], result["wrong"]) == (12, 0)
    assert result["answered"] > 0.6
    assert result["mean_views"] > 1


def test_the_emulator_writes_a_rig_file_that_works_and_replaces_no_other(tmp_path):
    rig = tmp_path / "rig.yaml"
    with conversation("emulate", "--out", rig, "--driver", "marlin") as (process, expect):
        process.stdin.write(b"mug_star\n")
        expect("On the table: mug_star")
        run("doctor", "--rig", rig, "--move", "--picture", tmp_path / "seen.png")
    rig.write_text("views: mine")
    assert "never replaced" in activerec("emulate", "--out", rig).stderr
