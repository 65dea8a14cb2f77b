"""Runs what the README and the Python page show, with less work than their defaults."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from commands import activerec

from activerec_ros.cli.main import build_parser
from activerec_ros.core.resources import demo_bundle
from activerec_ros.sim.demo_parts import write_demo_parts

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]
SHORTER = {
    "dataset": ["--placements", 20, "--size", 32],  # fewer would teach a verifier
    "train": ["--episodes", 500],
    "sim": ["--episodes", 2, "--namespace", "readme"],
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands(block):
    lines = (shlex.split(line, comments=True) for line in block.replace("\\\n", " ").splitlines())
    return [line[1:] for line in lines if line[:1] == ["activerec"]]


def test_the_readmes_commands_for_meshes_run(tmp_path):
    write_demo_parts(tmp_path / "all")
    for name in ("mug_star", "bolt_hex"):
        shutil.copytree(tmp_path / "all" / name, tmp_path / "parts" / name)
    (block,) = (b for b in blocks(ROOT / "README.md", "bash") if "dataset meshes" in b)
    for line in commands(block):
        result = activerec(*line, *SHORTER.get(line[0], []), cwd=tmp_path)
        assert result.returncode == 0, result.stderr
    assert "2 episodes" in result.stdout
    assert (tmp_path / "report.html").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_parses_and_every_link_leads_somewhere(page):
    for block in blocks(page, "bash"):
        for line in commands(block):
            assert build_parser().parse_args(line).run
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_source_file_that_a_page_names_exists(page):
    for name in re.findall(r"[` ](\w+/[\w/]+\.py)\b", page.read_text()):
        assert (ROOT / name).exists() or (ROOT / "activerec_ros" / name).exists(), name


def test_the_python_example_runs(tmp_path, monkeypatch, capsys):
    class Rig:
        moves = 0

        def read(self):
            return np.zeros((480, 640, 3), np.uint8)

        def go_to(self, azimuth, elevation):
            Rig.moves += 1

    monkeypatch.chdir(tmp_path)
    Path("bundle").symlink_to(demo_bundle())
    exec(blocks(ROOT / "docs" / "python.md", "python")[0], {"camera": Rig(), "rig": Rig()})
    assert (capsys.readouterr().out, Rig.moves) == ("unknown None\n", 7)
