"""What callers and the station say to each other. It imports little, for a quick start."""

import unicodedata
from typing import Annotated, Literal

from pydantic import AfterValidator, Field
from typing_extensions import TypedDict

from activerec_ros.core.documents import Document, validate
from activerec_ros.core.errors import InputError
from activerec_ros.core.names import composed
from activerec_ros.data.results import Record

Refusal = Literal["busy", "starting", "not_taught", "invalid", "no_rig", "stopped", "motion"]
_FIELD_SEPARATOR = "\x1d"
"""GS1 bar codes hold it."""


def _plain(text: str) -> str:
    if any(unicodedata.category(c) in ("Cc", "Cs") for c in text.replace(_FIELD_SEPARATOR, "")):
        raise ValueError("it holds a control character")
    return text


def _label(text: str) -> str:
    if not (text.strip() and text.isprintable()):
        raise ValueError(f"{text!r} is no name")
    return composed(text.strip())


Label = Annotated[str, Field(max_length=200), AfterValidator(_label)]
Serial = Annotated[str, Field(max_length=200), AfterValidator(_plain)]


class Refused(InputError):
    """The station did not take a request up, or was lost before it answered."""

    def __init__(self, reason: Refusal, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class Request(Document):
    expect: Label | None = Field(None, description="The label to verify.")
    serial: Serial | None = Field(None, description="Any text; it is returned and logged.")
    quick: bool = Field(False, description="Answer at the first proof, without seeing every side.")


def request_of(expect: str | None, serial: str | None, quick: bool) -> Request:
    try:
        return validate(Request, {"expect": expect, "serial": serial, "quick": quick}, "identify")
    except InputError as error:
        raise Refused("invalid", str(error)) from None


class Result(TypedDict):
    """`label` is null unless `status` is `confident`, and `verdict` is null without `expect`."""

    status: str
    label: str | None
    confidence: float
    views: int
    verdict: Literal["pass", "fail"] | None
    reason: str | None
    serial: str | None
    episode: str | None
    bundle: str | None


def result_of(record: Record) -> Result:
    return Result(**{key: getattr(record, key) for key in Result.__annotations__})  # type: ignore[typeddict-item]


def no_result(refusal: Refused, serial: str | None) -> Result:
    """The part was not judged, so there is no verdict."""
    return Result(
        status="fault",
        label=None,
        confidence=0.0,
        views=0,
        verdict=None,
        reason=refusal.reason,
        serial=serial,
        episode=None,
        bundle=None,
    )


class Progress(Document):
    episode: str
    views: int = 0
    guess: str | None = None
    confidence: float = 0.0
    record: Record | None = None
    """Once the episode is over."""


class Question(Document):
    id: str
    """An answer names it, so that a second click cannot answer the next question."""
    text: str
    yes: str
    no: str
    warns: bool = False
    """Yes overrides a doubt. Otherwise it moves the rig."""


class Teaching(Document):
    question: Question | None = None
    activity: str = ""
    """What is being done between questions."""
    outcome: str = ""
    """Of the latest change."""

    @property
    def open(self) -> bool:
        return bool(self.question or self.activity)


class Drift(Document):
    kind: Literal["light", "focus", "camera", "blocked"]
    text: str
    """What has changed, and how to put it right."""


class State(Document):
    bundle: str | None
    parts: list[str]
    running: Progress | None
    recent: list[Record] = Field(description="The newest first.")
    explanations: dict[str, str] = Field(description="By episode, its reason in plain words.")
    pictured: list[str] = Field(description="The episodes that have a picture.")
    teaching: Teaching
    cannot_teach: str = Field(description="Why not; empty if it can.")
    undo: str | None = Field(description="The change that `undo` would take back.")
    instruction: str = Field(description="What a person has to do before `done`.")
    problems: list[str]
    drift: list[Drift]
