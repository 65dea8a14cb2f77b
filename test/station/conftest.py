import shutil
from contextlib import closing

import pytest
from station_rig import CONNECTOR, MUG, Jig, add_placements

from activerec_ros.station.versions import teach


@pytest.fixture(scope="session")
def taught(tmp_path_factory):
    """The folder of a `store` of two parts, and of its `bundle`."""
    folder = tmp_path_factory.mktemp("taught")
    with closing(Jig(folder)) as workshop:
        store = add_placements(workshop, folder / "store", [CONNECTOR, MUG] * 2)
    teach(store, folder / "bundle", None)
    return folder


@pytest.fixture
def workshop(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    with closing(Jig(tmp_path)) as jig:
        yield jig


@pytest.fixture
def store(taught, tmp_path):
    """A copy, beside the workshop's rig file."""
    return shutil.copytree(taught / "store", tmp_path / "store")
