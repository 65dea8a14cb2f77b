"""Reads and writes the YAML settings and JSON manifests, with errors that name the key."""

import json
import re
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from activerec_ros.core.errors import InputError
from activerec_ros.core.files import write_atomically

MANIFEST = "manifest.json"
_MOST_YAML_BYTES, _MOST_MANIFEST_BYTES = 1 << 20, 1 << 28


class Document(BaseModel):
    """Immutable, and strict about keys, so that a misspelt setting is never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


D = TypeVar("D", bound=Document)


def validate(kind: type[D], content: Any, source: object, section: str = "") -> D:
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        # A misspelt key also shows up as a missing one; the misspelling is the cause.
        first = min(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
        key = ".".join(map(str, [section, *first["loc"]])).strip(".")
        problem = first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            problem = "unknown key; check its spelling and indentation"
        elif isinstance(first["input"], str):
            problem += f" (found {first['input']!r})"
        raise InputError(f"{source}: {key + ': ' if key else ''}{problem}") from None


class YamlLoader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in keys[:index]:
                raise yaml.MarkedYAMLError(
                    None, None, f"'{key.value}' is set twice", key.start_mark
                )
        return super().construct_mapping(node, deep)


def _as_written(loader: yaml.SafeLoader, node: yaml.ScalarNode) -> object:
    """YAML 1.1 would read 045 as octal 37, and 22:30 as 1350."""
    if ":" in node.value:
        return node.value
    if re.fullmatch(r"[-+]?\d+", node.value):
        return int(node.value)
    return yaml.SafeLoader.yaml_constructors[node.tag](loader, node)


for _kind in ("int", "float"):
    YamlLoader.add_constructor(f"tag:yaml.org,2002:{_kind}", _as_written)


def read_yaml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > _MOST_YAML_BYTES:
        raise InputError(f"{path} is larger than 1 MiB, so it is no file of settings")
    try:
        with path.open("rb") as file:
            content = yaml.load(file, YamlLoader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold 'key: value' lines")
    return content


def member(folder: Path, name: str) -> Path:
    """A file of a store or a bundle. It may be a link only if the manifest is linked alike."""
    path = folder / name
    if path.resolve().parent != (folder / MANIFEST).resolve().parent:
        raise InputError(f"{path} links to a file outside its folder: copy that file in")
    return path


def read_manifest(kind: type[D], folder: Path, file: str = MANIFEST) -> D:
    """`kind` has `format` and `version` fields, whose `Literal`s say what this release reads."""
    name = kind.model_fields["format"].default
    versions = get_args(kind.model_fields["version"].annotation)
    path = member(folder, file)
    if not path.is_file():
        raise InputError(f"{folder} is no {name}: it has no {file}")
    if path.stat().st_size > _MOST_MANIFEST_BYTES:
        raise InputError(f"{path} is larger than 256 MiB: make a {name} of fewer samples")
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged ({error}): copy or make it again") from None
    if not isinstance(content, dict) or content.get("format") != name:
        raise InputError(f"{folder} is no {name}: check the order of the arguments")
    if content.get("version") not in versions:
        raise InputError(
            f"{folder} has format version {content.get('version')}, and this release reads "
            f"version {' or '.join(map(str, versions))}: upgrade activerec_ros"
        )
    return validate(kind, content, path)


def write_manifest(manifest: Document, folder: Path) -> None:
    write_atomically(folder / MANIFEST, manifest.model_dump_json(indent=1).encode() + b"\n")
