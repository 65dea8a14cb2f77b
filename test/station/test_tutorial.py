"""Follows docs/tutorial.md, with a quicker turntable, and a wrong part that differs plainly.
With `PICTURES=docs/tutorial` it takes the tutorial's own look-alike, and draws its pictures."""

import os
import re
import shlex
from pathlib import Path

from browser import open_page
from commands import activerec
from deployment import conversation
from playwright.sync_api import expect
from rigs import turntable

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"
PICTURES = os.environ.get("PICTURES") and Path(os.environ["PICTURES"]).absolute()
WRONG = "mug_star" if PICTURES else "connector_2_pin"
expect.set_options(timeout=120_000)


def test_from_an_empty_rig_to_a_verified_part(tmp_path, monkeypatch):
    lines = re.findall(r"^activerec (.*)", TUTORIAL.read_text(), re.MULTILINE)
    emulate, rig, identify, log = map(shlex.split, lines)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    quick = turntable(views={"azimuths": 12, "elevations": [20]}, moves={"azimuth": 6})
    Path("quick.yaml").write_text(quick.model_dump_json())
    where = "--namespace", "tutorial"

    def put_down(name):
        emulator.stdin.write(f"{name}\n".encode())
        emulator_says(f"On the table: {name}")

    def picture(name, height):
        if PICTURES:
            page.evaluate("scrollTo(0, 0)")
            page.wait_for_timeout(1500)
            page.screenshot(
                path=PICTURES / name, clip={"x": 0, "y": 0, "width": 360, "height": height}
            )

    with conversation(*emulate, "--rig", "quick.yaml") as (emulator, emulator_says):
        emulator_says("Type a name")
        file = Path("rig.yaml")  # a loaded machine must not pass for a silent camera
        file.write_text(file.read_text().replace("latency:", "timeout: 30, latency:"))
        with (
            conversation(*rig, *where, "--teach-seconds", 600) as (_, says),
            open_page() as (page, _, _),
        ):
            page.set_viewport_size({"width": 360, "height": 900})
            page.goto(says(r"Operator's page: (\S+)\n")[1])
            expect(page.locator("#headline")).to_have_text("Nothing is taught")
            page.fill("#name", "mug_heart")
            page.get_by_role("button", name="Teach").click()
            for number in (1, 2):
                expect(page.locator("#question")).to_contain_text(
                    f"({number} of 2): P", timeout=300_000
                )
                put_down("mug_heart")
                picture("teach.png", 390)
                page.get_by_role("button", name="Take pictures").click()
            expect(page.locator("#outcome")).to_have_text("mug_heart is taught.", timeout=300_000)

            page.get_by_label("Expected part").select_option("mug_heart")
            for name, answer in [("mug_heart", "PASS: mug_heart"), (WRONG, "FAIL")]:
                put_down(name)
                page.get_by_role("button", name="Start").click()
                expect(page.locator("#headline")).to_have_text(answer)
                picture(f"{answer[:4].lower()}.png", 610)

            put_down("mug_heart")
            assert activerec(*identify, *where).returncode == 0
    assert re.search(r"confident +pass +mug_heart +A1042", activerec(*log, *where).stdout)
