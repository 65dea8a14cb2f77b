"""Where the operator's page listens, and the token that it asks for."""

import os
import re
import secrets
from urllib.parse import urlsplit

from activerec_ros.core.errors import InputError
from activerec_ros.data.results import state_folder

_VARIABLE = "ACTIVEREC_TOKEN"


def host_and_port(address: str) -> tuple[str | None, int | None]:
    """Of `HOST`, `HOST:PORT` or `:PORT`."""
    try:
        parts = urlsplit(f"//{address}")
        if parts.netloc != address or address.isdecimal():
            raise ValueError
        return parts.hostname, parts.port
    except ValueError:
        raise InputError(
            f"listen must be like 0.0.0.0 or 127.0.0.1:8080, not {address!r}"
        ) from None


def station_token() -> str:
    """It outlasts a restart, so that a line's settings and a phone's bookmark keep working."""
    path = state_folder() / "token"
    if not (token := os.environ.get(_VARIABLE)):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with open(path, "a+", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                if not file.tell():
                    file.write(secrets.token_urlsafe(24))
                file.seek(0)
                token = file.read().strip()
        except OSError as error:
            raise InputError(f"the token cannot be kept ({error}): set {_VARIABLE}") from None
    if not re.fullmatch(r"[\w-]{16,}", token, re.ASCII):
        raise InputError(f"{_VARIABLE}, or {path}, must hold 16 or more letters, digits, - or _")
    return token
