"""`activerec doctor` and `activerec capture`, on the emulated rig."""

import signal
import subprocess

import pytest
from commands import activerec
from deployment import MARK_SHOWS, conversation
from rigs import until

from activerec_ros.core.pixels import decode_file
from activerec_ros.core.resources import demo_bundle
from activerec_ros.data.store import ViewStore

FEW_VIEWS = {"azimuths": 2, "elevations": [20]}


def test_doctor_shows_the_crop_and_moves_only_when_asked(workshop, captured):
    workshop.place("mug_heart", MARK_SHOWS)
    options = "doctor", "--rig", workshop.rig(), "--picture", workshop.folder / "seen.png"
    result = activerec(*options, "--bundle", captured / "bundle")
    assert result.returncode == 0, result.stdout
    assert workshop.board.firmware.heard == ["$$"]
    seen = decode_file((workshop.folder / "seen.png").read_bytes(), "")[:, 512:].astype(int)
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
    options = "capture", "G28 ; mug", "--rig", workshop.rig(180, views=FEW_VIEWS), "--out", store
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
