"""Reads a recipe: a method, and its settings."""

import importlib
import importlib.util
import pkgutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import yaml
from deepmerge import Merger

from activerec_ros.core.documents import Document, YamlLoader, read_yaml, validate
from activerec_ros.core.errors import InputError
from activerec_ros.core.resources import find_config, shipped_configs
from activerec_ros.learn import recipes
from activerec_ros.learn.recipes.default import settings as default_settings

_MERGER = Merger([(dict, "merge")], ["override"], ["override"])
"""Mappings merge key by key; any other value replaces the earlier one."""


@dataclass(frozen=True)
class Recipe:
    name: str
    method: str
    settings: Document
    module: Callable[[], ModuleType]
    """Has `train(run, settings)`. Importing it imports torch."""

    @property
    def notes(self) -> dict[str, Any]:
        """For a bundle's manifest."""
        return {"recipe": self.name, "method": self.method, "settings": self.settings.model_dump()}


def load_recipe(name_or_file: str, changes: Sequence[str] = ()) -> Recipe:
    """A YAML file names a shipped recipe as its `method`, and only the settings that differ. A
    Python file is a method of the user's own. Each of the `changes` is `key=value`."""
    path = find_config("recipe", name_or_file)
    if path.suffix == ".py":
        method, module, settings = path.stem, cache(partial(_import_file, path)), {}
    else:
        settings = _settings_in(path)
        method = settings.pop("method")
        module = cache(partial(_import_shipped, method))
    for change in changes:
        settings = _MERGER.merge(settings, _parse(change))
    shipped_default = method == "default" and path.suffix != ".py"
    kind = getattr(default_settings if shipped_default else module(), "Settings", Document)
    source = f"{name_or_file} with --set" if changes else path
    return Recipe(path.stem, method, validate(kind, settings, source), module)


def _settings_in(path: Path) -> dict[str, Any]:
    content, shipped = read_yaml(path), shipped_configs("recipe")
    base = str(content.get("method"))
    if base not in shipped:
        raise InputError(f"{path}: method must be one of {', '.join(shipped)}")
    if base in (module.name for module in pkgutil.iter_modules(recipes.__path__)):
        return _MERGER.merge(read_yaml(shipped[base]), content)
    del content["method"]
    return _MERGER.merge(_settings_in(shipped[base]), content)


def _import_shipped(method: str) -> ModuleType:
    """A method is one file, or a folder with a `training.py`."""
    module = importlib.import_module(f"{recipes.__name__}.{method}")
    is_folder = hasattr(module, "__path__")
    return importlib.import_module(f"{module.__name__}.training") if is_folder else module


def _import_file(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"{recipes.__name__}.own", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    if not hasattr(module, "train"):
        raise InputError(f"{path} needs a function train(run, settings)")
    return module


def _parse(change: str) -> dict[str, Any]:
    keys, equals, text = change.partition("=")
    try:
        value = yaml.load(text, YamlLoader)
    except yaml.YAMLError:
        equals = ""
    if not equals:
        raise InputError(f"--set takes key=value, such as views=3, not {change!r}")
    for key in reversed(keys.split(".")):
        value = {key: value}
    return value
