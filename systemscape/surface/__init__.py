"""Bringing a container's history to the host: by mounts where that is safe, and by export where it is not."""

from systemscape.surface.export import export
from systemscape.surface.plan import Plan, make_plan
from systemscape.surface.stores import Refusal

__all__ = ["Plan", "Refusal", "export", "make_plan"]
