"""Something that was not read, why, and what to do about it."""

from enum import Enum
from typing import NamedTuple


class Weight(Enum):
    FAULT = "fault"  # it could not be read
    LIMIT = "limit"  # a limit or a rule kept it out
    REMARK = "remark"


class Gap(NamedTuple):
    weight: Weight
    path: str  # empty where it concerns no one file or folder
    why: str  # any text from the file itself comes last, in brackets
    advice: str = ""

    @classmethod
    def of_error(cls, path: str, error: OSError) -> "Gap":
        advice = "run as the user who owns it, or grant read access" if isinstance(error, PermissionError) else ""
        return cls(Weight.FAULT, path, error.strerror or str(error), advice)
