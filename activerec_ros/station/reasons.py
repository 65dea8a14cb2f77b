"""Each reason in words that an operator can act on."""

from activerec_ros.data.results import Record

_WORDS = {
    "no_part": "No part was seen. Put one on the table.",
    "differs": "It differs from every taught part, or rests on a face that was not taught.",
    "ambiguous": "No view tells it from another taught part. Put it on another face.",
    "lighting": "The light is not as it was when the part was taught.",
    "blocked": "Something was in front of the part. Clear the view.",
    "unseen_side": "Not every side could be seen. Check that the table turns.",
    "unfamiliar": "It is like no trained class.",
    "low_confidence": "The views did not settle what it is.",
    "not_photographed": "The parts were taught from CAD alone, and no acceptance test has passed.",
    "stopped": "It was stopped before it had an answer.",
}


def explain(record: Record) -> str:
    """Empty where the label says it all."""
    if record.label:
        return f"It is {record.label}, not {record.expect}." if record.verdict == "fail" else ""
    if record.reason == "differs" and record.guess:
        return f"{_WORDS['differs']} The nearest is {record.guess}."
    return _WORDS.get(record.reason or "") or sentence(record.cause or record.reason or "")


def sentence(message: str) -> str:
    return f"{message[:1].upper()}{message[1:].rstrip('.')}."
