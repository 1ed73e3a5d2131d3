"""Cleaning, masking and measuring text. Whatever comes from a log passes the Gate before anyone sees it."""

from systemscape.text.cells import cut, fit, is_narrow, to_ascii, width
from systemscape.text.gate import EXCERPT_CHARS, Gate
from systemscape.text.units import age, count, plural

__all__ = ["EXCERPT_CHARS", "Gate", "age", "count", "cut", "fit", "is_narrow", "plural", "to_ascii", "width"]
