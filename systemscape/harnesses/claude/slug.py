"""How Claude Code names a project's folder under `projects`."""

import re
import unicodedata

_LONGEST_SLUG = 200


def project_slug(folder: str, home: str = "") -> str:
    """Claude Code counts in UTF-16 units, as JavaScript does."""
    units = memoryview(unicodedata.normalize("NFC", folder).encode("utf-16", "surrogatepass")).cast("H")[1:]
    slug = re.sub("[^A-Za-z0-9]", "-", "".join(map(chr, units)))
    if len(slug) <= _LONGEST_SLUG:
        return slug
    hashed = 0
    for unit in units:
        hashed = (hashed * 31 + unit) % 2**32
    hashed = min(hashed, 2**32 - hashed)  # the magnitude of a signed 32-bit value
    suffix = ""
    while hashed:
        hashed, digit = divmod(hashed, 36)
        suffix = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + suffix
    return f"{slug[:_LONGEST_SLUG]}-{suffix or 0}"
