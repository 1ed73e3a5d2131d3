"""Short forms of durations and quantities."""

# A unit, its seconds, and how many of it there have to be.
_AGE_UNITS = (("y", 365 * 86_400, 1), ("w", 7 * 86_400, 9), ("d", 86_400, 1), ("h", 3_600, 1), ("m", 60, 1))
_COUNT_UNITS = (("G", 10**9), ("M", 10**6), ("k", 10**3))


def age(seconds: float) -> str:
    """In three cells at most: 4s, 2m, 3h, 12d, 16w, 2y."""
    for unit, size, fewest in _AGE_UNITS:
        if seconds >= size * fewest:
            return f"{int(seconds // size)}{unit}"
    return f"{max(0, int(seconds))}s"


def count(number: int) -> str:
    """In four cells at most: 950, 1.2k, 38k, 4.1M."""
    for unit, size in _COUNT_UNITS:
        if number >= 10 * size:
            return f"{number // size}{unit}"
        if number >= size:
            return f"{number * 10 // size / 10}{unit}"
    return str(number)


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
