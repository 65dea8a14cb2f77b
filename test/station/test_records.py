from datetime import datetime, timedelta

import numpy as np
from commands import activerec, activerec_json

from activerec_ros import Agent
from activerec_ros.core.agent import Prediction
from activerec_ros.core.resources import demo_bundle
from activerec_ros.data.episode_log import EpisodeLog
from activerec_ros.data.results import read_records
from activerec_ros.station.messages import Request
from activerec_ros.station.records import Records


def test_results_outlive_pictures_a_torn_line_and_a_restart(tmp_path):
    agent, rng = Agent.load(demo_bundle()), np.random.default_rng(0)

    def run(episodes):
        records = Records(EpisodeLog(tmp_path, 60_000, agent.bundle.manifest.rig), print)
        for episode in episodes:
            records.begin(episode, Request(expect="bolt", serial=episode), agent)
            seen = 0, rng.integers(256, size=(64, 64, 3), dtype=np.uint8)
            records.add(Prediction("nut", 1.0, "confident", 1, (("nut", 1.0),)), seen, "")
        return records

    run("abcdefgh")
    with next(tmp_path.glob("*.jsonl")).open("a") as file:
        file.write('{"time": "20')
    records = run("i")
    records.correct(records.get("b"), "bolt")
    assert len(list(tmp_path.glob("*-episode-*"))) < 5
    assert "".join(record.serial for record in records.recent()) == "ihgfedcba"
    kept = list(read_records(tmp_path))
    assert [record.correction for record in kept] == [None, "bolt", *[None] * 7]
    assert {(record.verdict, record.bundle) for record in kept} == {("fail", agent.bundle.id)}

    search = "log", "--episode-log", tmp_path, "--since"
    today, tomorrow = (f"{datetime.now() + timedelta(days):%Y-%m-%d}" for days in (-1, 2))
    assert "nut (really bolt)" in activerec(*search, today).stdout
    assert activerec_json(*search, tomorrow) == {"episodes": []}
    assert "is no date" in activerec(*search, "31.1.").stderr
