"""One call, one answer: by HTTP, from Python and from the command line, on one emulated rig."""

import csv
import signal
from contextlib import closing

import psutil
import pytest
from commands import activerec, activerec_json
from rigs import until
from station_rig import CONNECTOR, MUG, UNTAUGHT, Jig, Station

from activerec_ros import Client
from activerec_ros.core.bundle import Bundle

KEYS = "status label confidence views verdict reason serial episode bundle".split()  # noqa: SIM905
FORMULA = '=HYPERLINK("x"), 部品'


@pytest.fixture(scope="module")
def station(taught, tmp_path_factory):
    folder = tmp_path_factory.mktemp("calls")
    with pytest.MonkeyPatch.context() as patch, closing(Jig(folder)) as workshop:
        patch.setenv("XDG_STATE_HOME", str(folder / "state"))
        with Station(workshop, "--bundle", taught / "bundle") as running:
            yield running


def commands_heard(station):
    return len(station.workshop.board.firmware.heard)


def test_every_interface_gives_the_same_answer_and_the_log_keeps_it(station, taught, tmp_path):
    by_http = station.identify(MUG, expect=MUG, serial=FORMULA)
    with Client(station.namespace) as client:
        seen = []
        by_python = client.identify(expect=CONNECTOR, quick=True, feedback=seen.append)
    where = "--namespace", station.namespace
    by_command = activerec_json("identify", "--quick", "--serial", "007", *where)
    answers = by_http, by_python, by_command
    assert all(list(answer) == KEYS for answer in answers)
    assert {(a["status"], a["label"], a["reason"], a["bundle"]) for a in answers} == {
        ("confident", MUG, None, Bundle(taught / "bundle").id)
    }
    assert [(a["verdict"], a["serial"]) for a in answers] == [
        ("pass", FORMULA),
        ("fail", None),
        (None, "007"),
    ]
    assert by_python["views"] < by_http["views"]
    assert seen[0].episode == by_python["episode"]

    station.workshop.place(None)
    empty = activerec("identify", "--expect", MUG, *where)
    assert (empty.returncode, empty.stdout.split()[:3]) == (1, ["fail", "UNKNOWN:", "no_part"])

    (found,) = activerec_json("log", "--serial", "007", *where)["episodes"]
    assert {key: found[key] for key in KEYS} == by_command
    activerec("log", "--verdict", "pass", "--label", MUG, "--csv", tmp_path / "log.csv", *where)
    (row,) = csv.DictReader((tmp_path / "log.csv").open(encoding="utf-8-sig"))
    assert (row["serial"], row["episode"]) == (f"'{FORMULA}", by_http["episode"])


def test_a_rig_that_hangs_ends_the_call_and_does_not_move_when_it_wakes(station):
    heard, episodes = commands_heard(station), station.state()["recent"]
    station.process.send_signal(signal.SIGSTOP)
    try:
        status, answer = station.request("POST", "identify")
    finally:
        station.process.send_signal(signal.SIGCONT)
    assert (status, answer["reason"], answer["verdict"]) == (503, "no_rig", None)
    assert (station.state()["recent"], commands_heard(station)) == (episodes, heard)


def test_bad_requests_are_refused_and_move_nothing(station):
    heard, episodes = commands_heard(station), station.state()["recent"]
    for status, path, body, headers in [
        (401, "identify", {}, {"Authorization": ""}),
        (401, "home", {}, {"Authorization": "Bearer wrong"}),
        (403, "identify", {}, {"Origin": "http://site.test"}),
        (403, "identify", {}, {"Origin": "http://site.test", "Host": "site.test"}),
        (413, "identify", {"serial": "x" * 5000}, {}),
        (413, "identify", iter([b" " * 3000] * 2), {}),
        (422, "identify", {"expected": MUG}, {}),
        (422, "identify", {"expect": UNTAUGHT}, {}),
        (422, "identify", {"expect": ""}, {}),
        (422, "identify", {"serial": "a\nb"}, {}),
        (422, "identify", "{", {}),
        (422, f"identify?expect={MUG}", {}, {}),
    ]:
        assert station.request("POST", path, body, **headers)[0] == status, (path, body)
    for path in ("/", "/openapi.json", "state", "camera"):
        assert station.request("GET", path, Authorization="")[0] == 401
    until(lambda: station.request("POST", "teach")[0] == 429)
    assert all(station.request("POST", "stop")[0] == 200 for _ in range(3))
    assert (station.state()["recent"], commands_heard(station)) == (episodes, heard)


def test_it_describes_itself_and_listens_on_loopback(station):
    description = station.request("GET", "/openapi.json")[1]
    assert list(description["components"]["schemas"]["Result"]["properties"]) == KEYS
    assert "409" in description["paths"]["/api/identify"]["post"]["responses"]
    (operator,) = psutil.Process(station.process.pid).children()
    listening = [c.laddr.ip for c in operator.net_connections("tcp") if c.status == "LISTEN"]
    assert listening == ["127.0.0.1"]
    (token,) = station.workshop.folder.rglob("token")
    assert token.stat().st_mode & 0o077 == 0
