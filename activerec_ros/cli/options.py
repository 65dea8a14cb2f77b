"""Options that several subcommands share."""

import argparse
from typing import Any

from activerec_ros.core.errors import InputError
from activerec_ros.nodes.graph import Setting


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


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")
