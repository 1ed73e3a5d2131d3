"""The light at each hour, chosen apart for each depth of colour."""

from dataclasses import dataclass, replace
from functools import lru_cache

from systemscape.scene.cells import Depth
from systemscape.scene.palette import mix

STEPS_PER_HOUR = 20
SUNRISE, SUNSET = 5.9, 19.3


@dataclass(frozen=True, eq=False)
class Light:
    sky: tuple[int, ...]  # from the zenith to the horizon
    water: tuple[int, ...]  # from the horizon to the viewer
    ridges: tuple[int, ...]  # memory and its crest, CPU and its crest
    land: tuple[int, ...]  # the paving, the shore and the quay below it
    walls: tuple[int, ...]  # in shade, in light, and where an edge catches the light
    air: tuple[int, ...]  # haze, cloud, the lit side of a cloud, and the sun or moon
    stars: float
    depth: Depth = Depth.TRUECOLOUR

    @property
    def blends(self) -> bool:
        """Whether there are colours enough for haze and glow."""
        return self.depth is Depth.TRUECOLOUR


_NIGHT = Light(
    sky=(0x04051A, 0x090D30, 0x1C1A5C, 0x4A2C90, 0x9A4CB4),
    water=(0x4A3088, 0x1A1E58, 0x0E143C, 0x090E2C, 0x060920),
    ridges=(0x201852, 0x403288, 0x0E0E32, 0x2C3884),
    land=(0x1A2148, 0x4A5CA8, 0x04050E),
    walls=(0x0A0D20, 0x303C72, 0x6074C0),
    air=(0x272466, 0x191A50, 0x40388A, 0xEEF0FF),
    stars=1.0,
)
_DAWN = Light(
    sky=(0x101F4E, 0x274382, 0x6468AC, 0xCC8AB0, 0xFFC4B0),
    water=(0xC08EA8, 0x4E5690, 0x24386C, 0x152650, 0x0C1836),
    ridges=(0x84709F, 0xC99CBC, 0x4A4C84, 0x8580B8),
    land=(0x27325A, 0x8688BC, 0x0E132A),
    walls=(0x10142E, 0x5A5080, 0xE0A8B8),
    air=(0x6E689E, 0x6A68A4, 0xF4B4BC, 0xFFF2E0),
    stars=0.2,
)
_DAY = Light(
    sky=(0x124AA4, 0x1E66C2, 0x3888D8, 0x6CB0E8, 0xB4DCF4),
    water=(0x78B8DE, 0x2C7CB4, 0x175C94, 0x0F4474, 0x0A3058),
    ridges=(0x6C9CCE, 0xBCDAF2, 0x3E70A4, 0x74A6CE),
    land=(0x2F4765, 0x9CB8D0, 0x111E34),
    walls=(0x121C34, 0x5C7094, 0xD0E0F2),
    air=(0x5E94C6, 0x9CC6EE, 0xF2F8FF, 0xFFFEF2),
    stars=0.0,
)
_GOLDEN = Light(
    sky=(0x16388C, 0x2858B0, 0x5C80CC, 0xC8A4CC, 0xFFD4BC),
    water=(0xD0A8B4, 0x3C68A8, 0x1C4884, 0x123264, 0x0B2248),
    ridges=(0x8480B8, 0xF0C4CC, 0x445894, 0x9C94C8),
    land=(0x2B3A61, 0xC0ACC4, 0x0E162E),
    walls=(0x111832, 0x746890, 0xFFD0C0),
    air=(0x6C78B4, 0xA098D0, 0xFFDCD4, 0xFFF8E4),
    stars=0.0,
)
_DUSK = Light(
    sky=(0x0F0B36, 0x2A1560, 0x64217E, 0xBC3A88, 0xFF8490),
    water=(0xB04484, 0x4C2070, 0x231650, 0x130F36, 0x0A0922),
    ridges=(0x6E2878, 0xB84894, 0x35185A, 0x7C3C9C),
    land=(0x261F4E, 0x8456AC, 0x0C091E),
    walls=(0x120E2E, 0x4E3274, 0xC866A8),
    air=(0x5C2876, 0x54207A, 0xE8629A, 0xFFDCCC),
    stars=0.35,
)

# Every colour below is one of the 256, as a blend of them would come out grey.
_NIGHT_256 = Light(
    sky=(0x000000, 0x000000, 0x00005F, 0x000087, 0x5F00AF),
    water=(0x000087, 0x00005F, 0x080808, 0x080808, 0x080808),
    ridges=(0x00005F, 0x0000AF, 0x121212, 0x303030),
    land=(0x1C1C1C, 0x5F5FAF, 0x000000),
    walls=(0x121212, 0x444444, 0x5F5F87),
    air=(0x00005F, 0x00005F, 0x5F5F87, 0xEEEEEE),
    stars=1.0,
    depth=Depth.PALETTE,
)
_DAWN_256 = replace(
    _NIGHT_256,
    sky=(0x00005F, 0x5F5FAF, 0x8787D7, 0xD787AF, 0xFFAFAF),
    water=(0xAF87AF, 0x5F5F87, 0x00005F, 0x00005F, 0x00005F),
    ridges=(0x875FAF, 0xD7AFD7, 0x5F5F87, 0x8787AF),
    air=(0x5F5F87, 0x8787AF, 0xFFAFD7, 0xFFFFD7),
    stars=0.0,
)
_DAY_256 = replace(
    _DAWN_256,
    sky=(0x005FAF, 0x005FD7, 0x0087D7, 0x5FAFFF, 0xAFD7FF),
    water=(0x5FAFD7, 0x0087AF, 0x005F87, 0x005F87, 0x005F87),
    ridges=(0x87AFD7, 0xD7D7FF, 0x5F87AF, 0x5F87AF),
    land=(0x3A3A3A, 0xAFAFD7, 0x121212),
    walls=(0x121212, 0x444444, 0xBCBCBC),
    air=(0x5F87AF, 0xAFD7FF, 0xFFFFFF, 0xFFFFFF),
)
_DUSK_256 = replace(
    _NIGHT_256,
    sky=(0x00005F, 0x5F0087, 0x870087, 0xD75F87, 0xFF8787),
    water=(0xAF5F87, 0x5F005F, 0x5F005F, 0x080808, 0x080808),
    ridges=(0x870087, 0xAF5FAF, 0x5F005F, 0x5F005F),
    air=(0x5F005F, 0x870087, 0xFF87AF, 0xFFD7D7),
    stars=0.3,
)

# Sixteen colours leave none to spare for the sky: it is always night.
_BASIC = Light(
    sky=(0, 0, 0, 0, 0),
    water=(0, 0, 0, 0, 0),
    ridges=(0, 0x800080, 0, 0x4040FF),
    land=(0, 0x4040FF, 0),
    walls=(0, 0, 0x606060),
    air=(0, 0, 0, 0xC0C0C0),
    stars=0.6,
    depth=Depth.BASIC,
)

_HOURS = (0.0, 4.6, 6.1, 6.7, 7.5, 8.6, 16.2, 17.2, 18.3, 19.2, 21.0, 24.0)
_PHASES = (0, 0, 1, 1, 2, 3, 3, 2, 4, 4, 0, 0)  # night, dawn, a low sun, day and dusk


@lru_cache(maxsize=4)
def light_at(step: int, depth: Depth) -> Light:
    """The light `step / STEPS_PER_HOUR` hours after midnight."""
    if depth in (Depth.BASIC, Depth.NONE):
        return _BASIC
    hour = step / STEPS_PER_HOUR % 24
    after = next(index for index, start in enumerate(_HOURS) if start > hour)
    share = (hour - _HOURS[after - 1]) / (_HOURS[after] - _HOURS[after - 1])
    if depth is Depth.PALETTE:
        return (_NIGHT_256, _DAWN_256, _DAWN_256, _DAY_256, _DUSK_256)[_PHASES[after - (share < 0.5)]]
    old, new = ((_NIGHT, _DAWN, _GOLDEN, _DAY, _DUSK)[_PHASES[index]] for index in (after - 1, after))
    if old is new:
        return old

    def between(first: tuple[int, ...], second: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(mix(a, b, share) for a, b in zip(first, second, strict=True))

    return Light(
        between(old.sky, new.sky),
        between(old.water, new.water),
        between(old.ridges, new.ridges),
        between(old.land, new.land),
        between(old.walls, new.walls),
        between(old.air, new.air),
        old.stars + (new.stars - old.stars) * share,
    )
