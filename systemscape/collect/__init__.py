"""Finding files and following them, within limits. Nothing here knows what a record means."""

from systemscape.collect.roots import Scope

__all__ = ["Scope"]
