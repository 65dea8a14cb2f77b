"""Options that several subcommands share."""

import argparse
from dataclasses import replace
from typing import Any

from activerec_ros.core.errors import InputError
from activerec_ros.core.names import composed
from activerec_ros.nodes.bringup.settings import SETTINGS, Setting, settings_of

VIEW_LIMIT = Setting("views", 1, "the view limit (default: the bundle's)", limits=(1, 64))
COMMAND_DEFAULTS = {"log_level": "warn"}
"""Where commands differ from launch files: they print results of their own."""


def add_setting(parser: argparse.ArgumentParser, setting: Setting, **overrides: Any) -> None:
    def parse(text: str) -> Any:
        try:
            return setting.parse(text)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    default = overrides.get("default", setting.default)
    shown = (
        "" if default is None or setting.default in ("", False) else f" (default {setting.default})"
    )
    options: dict[str, Any] = {"default": default, "help": setting.description + shown}
    if isinstance(setting.default, bool):
        options["action"] = "store_true"
    else:
        options |= {"type": parse, "choices": setting.choices or None}
    parser.add_argument("--" + setting.name.replace("_", "-"), **options | overrides)


def add_graph_options(parser: argparse.ArgumentParser, kind: str) -> None:
    for setting in settings_of(kind):
        if setting.name in COMMAND_DEFAULTS:
            setting = replace(setting, default=COMMAND_DEFAULTS[setting.name])
        add_setting(parser, setting, default=argparse.SUPPRESS)
    parser.add_argument("--processes", action="store_true", help="run each node in its own process")


def given_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    return {s.name: getattr(arguments, s.name) for s in SETTINGS if hasattr(arguments, s.name)}


def add_rig_options(parser: argparse.ArgumentParser, required: bool = True) -> None:
    """For commands that open a rig's devices themselves."""
    default = "rig.yaml" if required else None
    parser.add_argument("--rig", metavar="FILE", default=default, help="default rig.yaml")
    add_ros_options(parser)


def add_ros_options(parser: argparse.ArgumentParser) -> None:
    for setting in SETTINGS:
        if setting.name in ("namespace", "network"):
            add_setting(parser, setting)


def class_name(text: str) -> str:
    if not (text.strip() and text.isprintable()):
        raise argparse.ArgumentTypeError(f"{text!r} is no name")
    return composed(text.strip())


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")
