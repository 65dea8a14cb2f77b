"""A bundle of taught parts, opened for recognition."""

import zipfile

import numpy as np

from activerec_ros.core.bundle import Bundle
from activerec_ros.core.errors import InputError
from activerec_ros.core.stopping import StopRule
from activerec_ros.parts.inspection import Inspection
from activerec_ros.parts.library import FEATURES_FILE, INDEX, Library, read_index
from activerec_ros.parts.networks import Networks
from activerec_ros.parts.sides import Sides


class Verifier:
    """Implements `Recognizer`."""

    def __init__(self, bundle: Bundle) -> None:
        try:
            rings = read_index(bundle.read(INDEX))
        except (KeyError, zipfile.BadZipFile) as error:
            raise InputError(f"{bundle.folder / INDEX} is damaged ({error}): train again") from None
        packed = np.memmap(bundle.checked(FEATURES_FILE), np.uint8, "r")
        self.library = Library(rings, packed, Networks(bundle.read), bundle.grid)
        self._sides = Sides(bundle.grid)
        self._views_needed = self._sides.views_needed()

    def start(self, rule: StopRule, quick: bool, expect: int | None = None) -> Inspection:
        if not quick and rule.max_views < self._views_needed:
            raise InputError(
                f"seeing every side of a part takes {self._views_needed} views on this rig, but "
                f"the view limit is {rule.max_views}: raise it, or add --quick"
            )
        return Inspection(self.library, self._sides, rule.max_views, quick, expect)
