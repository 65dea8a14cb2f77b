"""Finds the `config`, `launch` and `sim` folders, in a checkout or in any kind of install."""

from functools import cache
from pathlib import Path

from activerec_ros.core.errors import InputError


@cache
def share_folder() -> Path:
    package = Path(__file__).resolve().parents[1]
    for folder in (package.parent, *(p / "share" / package.name for p in package.parents)):
        if (folder / "package.xml").is_file():
            return folder
    raise FileNotFoundError(f"share/{package.name} is missing: reinstall the package")


def find_config(kind: str, name_or_file: str | Path) -> Path:
    """A shipped `config/<kind>s/<name>.yaml`, or the user's own file."""
    shipped = {p.stem: p for p in sorted((share_folder() / "config" / f"{kind}s").glob("*.yaml"))}
    path = shipped.get(str(name_or_file), Path(name_or_file))
    if not path.is_file():
        raise InputError(
            f"no {kind} '{name_or_file}': give a YAML file or one of {', '.join(shipped)}"
        )
    return path


def demo_bundle() -> Path:
    return share_folder() / "sim" / "demo_bundle"
