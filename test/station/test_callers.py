"""Callers that overlap, stop the rig, give up, or find no rig."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from commands import ACTIVEREC, activerec
from rigs import until
from station_rig import CONNECTOR, Station

from activerec_ros import Client, Refused
from activerec_ros.nodes.runtime.topics import latched


def give_up(progress):
    raise KeyboardInterrupt


def test_a_second_caller_hears_busy_and_a_stop_needs_no_home_after_it(workshop, taught):
    """The table is slow, so that no episode ends by itself."""
    with (
        Station(workshop, "--bundle", taught / "bundle", speed=8) as station,
        ThreadPoolExecutor() as pool,
        Client(station.namespace, timeout=60) as client,
    ):
        first = pool.submit(station.identify, CONNECTOR, serial="first")
        until(lambda: abs(workshop.steppers.actual[0]) > 3, 60)
        with pytest.raises(Refused) as refusal:
            client.identify(serial="second")
        station.post("stop")
        assert refusal.value.reason == "busy"
        ending = [first.result()[key] for key in ("status", "reason", "serial")]
        assert ending == ["fault", "stopped", "first"]
        assert client.identify(quick=True)["label"] == CONNECTOR

        with pytest.raises(KeyboardInterrupt):
            client.identify(serial="left", feedback=give_up)
        station.until(lambda state: not state["running"])
        last = station.state()["recent"][0]
        assert (last["serial"], last["reason"]) == ("left", "stopped")


def test_a_paused_simulator_answers_too_and_no_rig_is_no_answer(probe):
    with Client(probe.namespace, timeout=0.1) as client, pytest.raises(Refused, match="no rig"):
        client.identify()
    assert activerec("identify", "--serial", "a\tb").returncode == 2
    outcomes = probe.record("sim/outcome", qos=latched())
    probe.run(
        "sim", [*ACTIVEREC, "sim", "--paused", "--speed", "5", "--namespace", probe.namespace]
    )
    probe.until(lambda: outcomes, 120)
    with Client(probe.namespace, timeout=60) as client:
        first = client.identify()
        assert client.identify(expect=first["label"])["verdict"] == "pass"
