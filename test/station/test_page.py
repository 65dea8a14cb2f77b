"""The operator's page in a real browser, and the prompt, against a running emulated rig."""

import pytest
from browser import open_page
from commands import activerec
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from playwright.sync_api import expect
from rigs import until
from station_rig import CONNECTOR, MUG, UNTAUGHT, Station

from activerec_ros.core.placement import Placement

MARKUP = "<img src=x onerror=document.title='run'>部品"
expect.set_options(timeout=120_000)


@pytest.fixture
def station(workshop, store, taught):
    with Station(workshop, "--bundle", taught / "bundle", speed=45) as running:
        yield running


def test_on_a_phone_and_a_desk_it_answers_explains_stops_and_takes_a_correction(station, workshop):
    with open_page() as (page, requests, errors):
        page.set_viewport_size({"width": 360, "height": 700})
        page.goto(station.address)
        expect(page.locator("#headline")).to_have_text("Ready")
        stop = page.locator("#stop").bounding_box()

        # As dark as the taught parts, so that the light is not blamed.
        workshop.put_down(workshop.meshes[UNTAUGHT], Placement(brightness=0.72))
        page.select_option("#expect", MUG)
        page.reload()
        expect(page.locator("#expect")).to_have_value(MUG)
        page.fill("#serial", MARKUP)
        page.press("#serial", "Enter")
        expect(page.locator("#answer.bad h1")).to_have_text("FAIL")
        expect(page.locator("#explanation")).to_contain_text("It differs from every taught part")
        expect(page.locator("#details")).to_contain_text(MARKUP)
        expect(page.locator("#caption")).to_contain_text("Red: where it differs")
        page.wait_for_function("() => [...document.images].every(image => image.naturalWidth)")

        page.click("#recent button")
        page.fill("#truth", MARKUP)
        page.press("#truth", "Enter")
        expect(page.locator("#question")).to_contain_text(f"{MARKUP} (1 of 2)")
        page.click("#yes")
        until(lambda: workshop.steppers.moving)
        page.click("#stop")
        expect(page.locator("#question")).to_contain_text("Stopped on request.")
        page.click("#no")
        expect(page.locator("#details")).to_contain_text(f"corrected to {MARKUP}")

        assert page.locator("#stop").bounding_box() == stop
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.set_viewport_size({"width": 1280, "height": 720})
        for part in ("#stop", "#expect", "#headline", "#name"):
            page.evaluate("scrollTo(0, 0)")
            expect(page.locator(part)).to_be_in_viewport(ratio=1)
        assert (page.title(), errors) == ("activerec station", [])
        assert all(url.startswith((station.address.split("?")[0], "data:")) for url in requests)
        station.process.kill()
        expect(page.locator(".lost #status")).to_contain_text("No news for")
        expect(page.locator("#start")).to_be_disabled()


def test_the_prompt_teaches_and_drift_is_named_everywhere(station, workshop, probe, monkeypatch):
    for keys, words in [
        (f"r {CONNECTOR}", "is retired"),
        ("u", "Undone"),
        ("T Nut", r"Nut \(1 of 2\)"),
    ]:
        station.process.stdin.write(f"{keys}\n".encode())
        station.expect(words)
    assert station.request("POST", "identify")[1]["reason"] == "busy"
    station.process.stdin.write(b"n\n")
    station.expect("Nothing was changed")

    reports, bright = probe.record("/diagnostics", DiagnosticArray), workshop.webcam._scene
    workshop.place(MUG)
    monkeypatch.setattr(workshop.webcam, "_scene", lambda: bright() // 2)
    warning = probe.until(
        lambda: [r for r in reports if r.status[0].level == DiagnosticStatus.WARN]
    )
    assert "darker" in warning[0].status[0].message
    assert [drift["kind"] for drift in station.state()["drift"]] == ["light"]
    report = activerec("doctor", cwd=workshop.folder).stdout
    assert "PROBLEM  drift: the light has changed" in report
    monkeypatch.setattr(workshop.webcam, "_scene", bright)
    station.expect("as it was taught again")
