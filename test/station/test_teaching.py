"""Teaching while the rig runs: the dialogues, and the versions that they make."""

import subprocess
import sys
from concurrent.futures import Future

import numpy as np
import pytest
from rigs import turntable, until
from station_rig import CONNECTOR, MUG, UNTAUGHT, picture_from

from activerec_ros.core.agent import Prediction
from activerec_ros.core.bundle import Bundle
from activerec_ros.core.errors import InputError
from activerec_ros.data.circuit import Photographs
from activerec_ros.data.episode_log import EpisodeLog
from activerec_ros.data.store import ViewStore
from activerec_ros.hardware.driver import RigFault
from activerec_ros.station import teaching
from activerec_ros.station.dialogue import Dialogue
from activerec_ros.station.versions import Versions


class Person:
    def __init__(self, workshop, script):
        self._workshop, self.jammed = workshop, False
        self._dialogue = Dialogue(self._photograph, lambda: None)
        self._dialogue.start(script)

    def _photograph(self, outcome: Future):
        if self.jammed:
            outcome.set_exception(RigFault("it is jammed"))
        else:
            block = np.array([picture_from(self._workshop, a) for a in range(0, 360, 45)])
            outcome.set_result(Photographs(block, {}))

    def turn(self):
        until(lambda: self._dialogue.poll() or not self._dialogue.state.activity, 120)
        return self._dialogue.state

    def answer(self, words, yes=True, put_down=""):
        question = self.turn().question
        assert question and words in question.text, self.turn()
        if put_down:
            self._workshop.place(put_down)
        self._dialogue.answer(question.id, yes)
        with pytest.raises(InputError, match="no longer open"):
            self._dialogue.answer(question.id, True)


def versions_of(store, taught):
    return Versions(store, Bundle(taught / "bundle"), turntable())


def test_doubtful_placements_are_asked_about_and_never_learned_unasked(workshop, store, taught):
    person = Person(workshop, teaching.teach_part(versions_of(store, taught), "new"))
    person.jammed = True
    person.answer("new (1 of 2)")
    person.jammed = False
    person.answer("It is jammed. new (1 of 2)", put_down="nothing")
    person.answer("No part", yes=False)
    person.answer("1 of 2", put_down=MUG)
    person.answer(f"This matches {MUG}", yes=False)
    person.answer("1 of 2", put_down=UNTAUGHT)
    person.answer("2 of 2")
    person.answer("does not seem to have moved", yes=False)
    person.answer("2 of 2", put_down=CONNECTOR)
    person.answer("differs from the first placement", yes=False)
    person.answer("2 of 2", yes=False)
    assert person.turn().outcome == "Nothing was changed."
    assert (store / "manifest.json").read_text() == (taught / "store/manifest.json").read_text()


def test_a_correction_is_checked_first_and_can_be_undone(workshop, store, taught, tmp_path):
    versions, log, noted = (
        versions_of(store, taught),
        EpisodeLog(tmp_path / "log", 10**7, turntable()),
        [],
    )
    workshop.place(MUG)
    for view in (0, 2, 4, 6):
        log.record("e", Prediction(), (view, picture_from(workshop, 45 * view)), "")
    script = teaching.correct(versions, log.folder_of("e"), CONNECTOR, lambda: noted.append(1))
    person = Person(workshop, script)
    person.answer(f"{MUG} may pass as {CONNECTOR}")
    assert person.turn().outcome.startswith(f"Learned as {CONNECTOR}.")
    assert (noted, len(ViewStore(store).glimpses())) == ([1], 1)
    assert versions.bundle.id != Bundle(taught / "bundle").id
    versions.undo()
    assert (versions.bundle.id, len(ViewStore(store).glimpses())) == (
        Bundle(taught / "bundle").id,
        0,
    )


def test_changes_outlast_a_restart_and_undo_leads_back_to_the_start(workshop, store, taught):
    for label, left in [(CONNECTOR, [MUG]), (MUG, None)]:
        person = Person(workshop, teaching.retire(versions_of(store, taught), label))
        assert person.turn().outcome == f"{label} is retired."
        for restarted in (versions_of(store, taught), Versions(store, None, turntable())):
            assert (restarted.bundle and restarted.bundle.manifest.classes) == left
    stale, versions = versions_of(store, taught), Versions(store, None, turntable())
    versions.undo()
    with pytest.raises(InputError, match="another rig has changed"):
        stale.undo()
    versions.undo()
    assert (versions.bundle.id, versions.last_change) == (Bundle(taught / "bundle").id, None)
    assert ViewStore(store).samples == ViewStore(taught / "store").samples


KILLED = """
import os, sys
from pathlib import Path
from activerec_ros.core.bundle import Bundle
from activerec_ros.data.store import ViewStore
from activerec_ros.station.versions import Versions

store, bundle = ViewStore(sys.argv[1]), Bundle(sys.argv[2])
def kill(event, arguments):
    if event == "open" and str(arguments[0]).endswith(".draft/features.bin"):
        os.kill(os.getpid(), 9)
sys.addaudithook(kill)
new = store.samples[0].relabelled("new"), store.blocks[0], store.between(0)
Versions(store.folder, bundle, bundle.manifest.rig).change("taught new", [new], remove=[1])
"""


def test_a_kill_while_teaching_leaves_the_last_bundle_and_its_store(store, taught):
    assert subprocess.run([sys.executable, "-c", KILLED, store, taught / "bundle"]).returncode == -9
    versions = Versions(store, None, turntable())
    versions.recover()
    assert (versions.bundle.id, versions.last_change) == (Bundle(taught / "bundle").id, None)
    assert [s.split for s in ViewStore(store).samples] == ["train"] * 4 + ["removed"]


def test_a_store_is_never_mixed_with_a_bundle_of_other_parts(store, taught, tmp_path):
    assert "has no connector" in versions_of(tmp_path / "elsewhere", taught).obstacle()
    with pytest.raises(InputError, match="no bundle was given"):
        Versions(store, None, turntable())
