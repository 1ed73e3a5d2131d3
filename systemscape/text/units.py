"""Short forms of durations and quantities."""

_AGE_UNITS = (("d", 86_400), ("h", 3_600), ("m", 60))
_COUNT_UNITS = (("G", 10**9), ("M", 10**6), ("k", 10**3))


def age(seconds: float) -> str:
    """In its largest whole unit: 4s, 2m, 3h, 12d."""
    for unit, size in _AGE_UNITS:
        if seconds >= size:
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
