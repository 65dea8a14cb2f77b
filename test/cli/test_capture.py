"""`activerec doctor` and `activerec capture`, on the emulated rig."""

import os
import pty
import signal
import subprocess
import sys

import numpy as np
import pytest
from commands import activerec
from deployment import MARK_SHOWS, conversation
from rigs import until

from activerec_ros.core.pixels import unpack_file
from activerec_ros.core.preprocess import preprocess
from activerec_ros.core.resources import demo_bundle
from activerec_ros.data.store import ViewStore

FEW_VIEWS = {"azimuths": 2, "elevations": [20]}
PAN = {"name": "turntable", "speed": 360, "limits": [0, 335]}


def test_doctor_shows_the_crop_and_moves_only_when_asked(workshop, captured):
    workshop.place("mug_heart", MARK_SHOWS)
    options = "doctor", "--rig", workshop.rig(), "--picture", workshop.folder / "seen.png"
    result = activerec(*options, "--bundle", captured / "bundle")
    assert result.returncode == 0, result.stdout
    assert workshop.board.firmware.heard == ["$$"]
    seen = unpack_file((workshop.folder / "seen.png").read_bytes(), "")[:, 512:].astype(int)
    assert (seen[..., 0] > 2 * seen[..., 2]).mean() > 0.01  # the red heart

    workshop.steppers.jammed = True
    result = activerec(*options, "--move", "--bundle", demo_bundle())
    assert "PROBLEM  bundle: the bundle was trained with views.azimuths = 12" in result.stdout
    assert "PROBLEM  move: the picture did not change" in result.stdout
    assert result.returncode == 1


def test_doctor_names_each_missing_device(workshop):
    rig = workshop.rig(camera={"device": str(workshop.folder / "video9")})
    workshop.board.unplug()
    report = activerec("doctor", "--rig", rig).stdout
    assert "PROBLEM  camera" in report
    assert "dialout" in report
    assert "copy " in activerec("doctor", cwd=workshop.folder / "parts").stdout


def test_ctrl_c_halts_the_table_and_the_same_command_goes_on(workshop):
    store = workshop.folder / "store"
    options = (
        "capture",
        "G28 ; mug",
        "--rig",
        workshop.rig(180, views=FEW_VIEWS),
        "--out",
        store,
        "--seconds",
        0,
    )
    workshop.place("mug_heart")
    with conversation(*options) as (process, expect):
        for prompt in ("1 of 2", "2 of 2.*put it down again"):
            expect(prompt)
            process.stdin.write(b"\n")
        until(lambda: workshop.steppers.actual[0] < -200)
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == 130
    until(lambda: not workshop.steppers.moving)
    assert workshop.steppers.actual[0] > -330
    first = ViewStore(store).pictures(0, 1)

    workshop.rig(views=FEW_VIEWS)
    with conversation(*options) as (process, expect):
        for prompt, answer in [
            ("2 of 2", ""),
            ("another face", "n"),
            ("another one", "y"),
            ("1 of 2.*specimen 2", ""),
        ]:
            expect(prompt)
            process.stdin.write(f"{answer}\n".encode())
        process.stdin.close()
        expect("placements added: 2;")
    grown = ViewStore(store)
    assert [sample.object[-2:] for sample in grown.samples] == ["#1", "#1", "#2"]
    assert (grown.pictures(0, 1) == first).all()
    assert not any("G28" in line or "MUG" in line for line in workshop.board.firmware.heard)


def test_pictures_between_the_stops_are_stored_under_their_true_angles(workshop):
    rig = workshop.rig(views={"azimuths": 12, "elevations": [20]}, joints={"azimuth": PAN})
    workshop.place("mug_heart", MARK_SHOWS)
    options = "--rig", rig, "--out", workshop.folder / "s", "--size", 64, "--seconds", 200
    result = activerec("capture", "mug", *options, "--placements", 1, input="\n\n")
    assert "Set turntable to 0 degrees by hand" in result.stdout
    store = ViewStore(workshop.folder / "s")
    azimuths = [azimuth for azimuth in range(330) if azimuth % 30 in (10, 20)]  # not past its limit
    assert store.samples[0].between == tuple((azimuth, 20) for azimuth in azimuths)

    def seen_from(azimuth):
        workshop.steppers.actual = np.array([azimuth, 0.0, 0.0])
        return preprocess(workshop.frame(), 64).astype(int)

    truths = np.array([seen_from(azimuth) for azimuth in range(0, 360, 10)])
    nearest = [np.square(truths - seen).sum(axis=(1, 2, 3)).argmin() for seen in store.between(0)]
    assert [10 * index for index in nearest] == azimuths


def test_keys_typed_before_a_prompt_are_no_answer():
    keyboard, terminal = pty.openpty()
    code = "from activerec_ros.cli.devices import ask; print(ask('ready?\\n'))"
    os.write(keyboard, b"\n\nstray")
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=terminal, stdout=subprocess.PIPE, text=True
    ) as process:
        assert process.stdout.readline() == "ready?\n"
        os.write(keyboard, b"meant\n")
        assert process.stdout.read() == "meant\n"
    os.close(keyboard)
    os.close(terminal)


def test_a_restarted_emulator_keeps_its_addresses(tmp_path):
    files = []
    for _ in range(2):
        with conversation("emulate", "--out", tmp_path / "rig.yaml") as (_, expect):
            expect("Type a name")
            files.append((tmp_path / "rig.yaml").read_text())
    assert files[0] == files[1]


def test_without_a_person_nothing_moves_and_another_rigs_store_is_refused(workshop, captured):
    options = "capture", "mug", "--rig", workshop.rig(views=FEW_VIEWS), "--out"
    assert (
        "placements added: 0;"
        in activerec(*options, workshop.folder / "new", stdin=subprocess.DEVNULL).stdout
    )
    assert "views.azimuths = 8" in activerec(*options, captured / "store").stderr
    assert workshop.steppers.actual == pytest.approx(0)


def test_a_webcam_alone_is_enough(workshop):
    rig = workshop.rig(views=FEW_VIEWS, motion={"driver": "hand"})
    workshop.place("mug_heart", MARK_SHOWS)
    with conversation("capture", "mug", "--rig", rig, "--out", workshop.folder / "s") as (
        process,
        expect,
    ):
        process.stdin.write(b"\n")
        expect("Turn the object 180 degrees")
        workshop.place("mug_heart", MARK_SHOWS + 180)
        process.stdin.write(b"\n")
        expect("2 of 2")
    front, back = ViewStore(workshop.folder / "s").pictures(0, [0, 1]).astype(int)
    assert (front[..., 0] > 2 * front[..., 2]).any() > (back[..., 0] > 2 * back[..., 2]).any()
