"""Reads a recipe: the name of a method in `recipes/`, and its settings."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from activerec_ros.core.documents import Document, read_yaml, validate
from activerec_ros.core.errors import InputError
from activerec_ros.core.resources import find_config
from activerec_ros.learn import recipes
from activerec_ros.learn.run import Run, Trained


@dataclass(frozen=True)
class Recipe:
    method: str
    settings: Document
    train: Callable[[Run, Any], Trained]


def load_recipe(name_or_file: str) -> Recipe:
    """A user's file names its method, and only the settings that differ from the shipped ones."""
    path = find_config("recipe", name_or_file)
    content = read_yaml(path)
    methods = [module.name for module in pkgutil.iter_modules(recipes.__path__)]
    method = content.get("method")
    if method not in methods:
        raise InputError(f"{path}: method must be one of {', '.join(methods)}")
    module = importlib.import_module(f"{recipes.__name__}.{method}")
    settings = _overlay(read_yaml(find_config("recipe", method)), content)
    del settings["method"]
    return Recipe(method, validate(module.Settings, settings, path), module.train)


def _overlay(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _overlay(base.get(key), value) for key, value in changes.items()}
