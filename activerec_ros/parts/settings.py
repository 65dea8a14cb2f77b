"""The verifier's numbers. They are the same for every part and rig."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """A logit is the comparator's, at the place where a view differs most. Costs add up over an
    episode's views like negative log-likelihoods."""

    doubt: float = 0.5
    """A view with a higher logit needs a second look from its neighbours. If one of them has a
    higher logit at the same place, the part is refused."""
    certain: float = 4.5
    """A view with a higher logit is taken again, and refuses the part if it is the same."""
    margin: float = 3.0
    """A rival is ruled out once it costs this much more than the best part, which one faint
    difference must not be enough for."""
    harmless: float = -1.0
    most_cost: float = 12.0
    """A view costs what each place's logit is above `harmless`, up to this in all."""
    forgiven_cost: float = 2.0
    """And this for each logit that leniency took off, on average over the part."""
    leniency: float = 1.5
    """Taken off the logits, except where the part is known to differ from a look-alike."""
    quick_leniency: float = 14.0
    """Taken off as well in a quick episode, for each radian between taught views."""
    telling: float = 1.0
    """Taught views of two parts differ where their logit is higher."""
    outline_leniency: float = 3.0
    """Taken off where only one of two views shows the part: clutter is often mistaken for it."""
    size_tolerance: float = 0.07
    """The share by which a part may look larger or smaller than taught, for a logit of zero."""
    hue_tolerance: float = 0.17
    """Likewise for a change of colour, as a distance between the logs of red, green and blue."""
    tone_ratio: float = 1.9
    """Likewise for the brightness of the whole part."""
    slip_cost: float = 6.0
    """Of supposing that a move ended elsewhere than reported."""
    slack: float = 0.03
    """By how much in cosine a pose or a part may be less similar than the best one, at no cost."""
    lookalike_slack: float = 0.15
    """Likewise for a part that differs from the best one only in places."""
    gap_cost: float = 80.0
    """For each unit of cosine beyond that."""
    side_degrees: float = 45.0
    """A view shows the sides within this angle of it."""
    second_look_degrees: float = 50.0
    """Views within this angle confirm or clear a doubt."""
    comparisons: int = 14
    """After so many for one view, the rest of the search waits for the next view."""
    searching_views: int = 5
    """A part that has no match after so many views in a row is none of the taught ones."""
    rings_searched: int = 3
    """Of each part's taught placements: the most similar ones."""
    lookalikes: int = 6
    lookalike_gap: float = 0.25
    """Teaching compares each placement with so many similar parts, up to this gap in cosine."""
    other_face: float = 2.5
    """A placement rests on another face if two of its views differ from a ring by such logits."""
    all_over: float = 0.1
    """Of a part; two that differ in more of it, from most sides, are no look-alikes after all."""
    smallest_area: float = 0.004
    """Of the picture; with less of a part in it, the table is empty."""
    blocked_area: float = 0.015
    """Of the picture; a view with so much more in front of the part than was taught is blocked."""
    blocked_views: int = 4
    """So many among the last five end the episode."""
    brightness_ratio: float = 1.7
    """A refused part that is so much brighter or darker than taught gets the reason `lighting`."""
    varying_share: float = 0.2
    """Of a part; specimens that differ in more of it are kept as separate looks."""


SETTINGS = Settings()
