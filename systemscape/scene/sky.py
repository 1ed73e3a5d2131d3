"""All that lies behind the city: sky, sun or moon, clouds, the ridges of CPU and memory, and the water."""

import math
import random
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from systemscape.scene.camera import horizon_row
from systemscape.scene.cells import Depth
from systemscape.scene.daylight import SUNRISE, SUNSET, Light
from systemscape.scene.paint import Pixels, fill, glaze, overlap, wash
from systemscape.scene.palette import Ink, mix

RIDGE_SHARE = 0.46  # of the sky's height, at full load
_PUFFS = (-0.5, -0.15, 0.2, 0.5)  # along a cloud, from -1 to 1
Ridges = tuple[NDArray[np.intp], NDArray[np.intp]]  # (width,) heights in pixels: memory, then CPU


def ridges(cpu: Sequence[float], memory: Sequence[float], width: int, height: int) -> Ridges:
    """The samples span the picture, oldest on the left. Crags of a few percent keep a steady load from being a wall."""
    tallest = horizon_row(width, height) * RIDGE_SHARE
    across = np.linspace(0, 1, width)

    def ridge(samples: Sequence[float], seed: int, foothills: float) -> NDArray[np.intp]:
        values = np.clip(np.nan_to_num(np.array(samples if len(samples) else [0.0], float)), 0, 1)
        reach = len(values) // 60
        values = np.convolve(np.pad(values, reach, "edge"), np.full(2 * reach + 1, 1 / (2 * reach + 1)), "valid")
        chance = random.Random(seed)
        level = np.interp(across, np.linspace(0, 1, len(values)), values) * 0.72 + foothills
        for peaks, size in ((11, 0.14), (31, 0.05)):
            crags = [(-1) ** peak * chance.uniform(0.1, 1) * size for peak in range(peaks)]
            level += np.interp(across, np.linspace(0, 1, peaks), crags)
        return np.asarray(np.maximum(level * tallest, 1), np.intp)

    return ridge(memory, 3, 0.3), ridge(cpu, 8, 0.13)


def backdrop(width: int, height: int, light: Light, hour: float, skyline: Ridges) -> Pixels:
    horizon = horizon_row(width, height)
    picture = np.empty((height, width), np.uint32)
    sky, water = picture[:horizon], picture[horizon:]
    water[:] = _gradient(light.water, len(water), light, 0.5)[:, None]
    if horizon < 4:
        sky[:] = light.sky[2]
        return picture
    sky[:] = _gradient(light.sky, horizon, light, 1.0, reach=0.86)[:, None]
    _stars(sky, light)
    column = _orb(sky, light, hour)
    roomy = horizon >= 14  # in a thin strip of sky, detail is only noise behind the towers
    if roomy and light.depth is not Depth.BASIC:
        _clouds(sky, light, hour)
    above = np.arange(horizon, 0, -1)[:, None]  # (horizon, 1) pixels above the horizon
    for heights, body, crest in zip(skyline, light.ridges[::2], light.ridges[1::2], strict=True):
        slopes = np.full((horizon, 1), body | Ink.LAND, np.uint32)
        if light.blends:  # mist lies at their feet
            for up in range(1, int(horizon * RIDGE_SHARE)):
                slopes[-up] = mix(body, light.sky[-1], 0.14 * (1 - up / horizon / RIDGE_SHARE) ** 3) | Ink.LAND
        np.copyto(sky, slopes, where=above <= heights)
        if light.blends and roomy:  # the light comes from the right, and catches the slopes that fall that way
            reach = 2 + width // 80
            padded = np.pad(heights, reach, "edge")
            fall = np.convolve(padded, np.sign(np.arange(-reach, reach + 1)), "valid") / reach**2
            fall = np.convolve(np.pad(fall, 2, "edge"), np.full(5, 0.2), "valid")
            lit = (above <= heights) & (above >= heights - fall.clip(0, 0.8) * horizon * 0.16)
            sky[lit] = mix(body, crest, 0.42) | Ink.LAND
        sky[above == heights] = mix(body, crest, 0.6 * roomy if light.blends else 1) | Ink.CREST
    hidden = (above == skyline[0]) & (skyline[0] < skyline[1])  # memory can still be traced behind a busy CPU
    sky[hidden] = mix(light.ridges[2], light.ridges[1], 0.3 if light.blends else 1) | Ink.CREST
    if roomy and light.blends:
        _far_lights(picture[horizon - 2 : horizon + 3], light)
    if light.depth is not Depth.BASIC:
        _ripples(water, light, column, skyline[1])
    return picture


def _gradient(stops: Sequence[int], rows: int, light: Light, curve: float, reach: float = 1.0) -> Pixels:
    """(rows,) colours. Where they cannot blend, neighbouring stops interleave line by line."""
    colours = []
    for row in range(rows):
        place = min((row / max(rows - 1, 1)) ** curve / reach, 0.9999) * (len(stops) - 1)
        stop, share = int(place), place % 1
        if not light.blends:
            share = share > (0.35, 0.65)[row % 2]
        colours.append(mix(stops[stop], stops[stop + 1], share))
    return np.array(colours, np.uint32)


def _stars(sky: Pixels, light: Light) -> None:
    height, width = sky.shape
    chance = random.Random(5)
    for _ in range(int(min(sky.size / 110, 260) * light.stars)):
        high, column, shine = chance.random() ** 1.5 * 0.7, int(chance.random() * width), chance.random() ** 3
        row = int(high * height)
        if light.blends:
            sky[row, column] = mix(int(sky[row, column]), 0xD8E0FF, (0.14 + 0.66 * shine) * (1 - high)) | Ink.STAR
        elif shine > 0.1:
            sky[row, column] = (0xBCBCBC if shine > 0.7 else 0x585858) | Ink.STAR


def _orb(sky: Pixels, light: Light, hour: float) -> int:
    """Draw the sun or the moon on its way across the right of the sky, clear of the count; return its column."""
    height, width = sky.shape
    sunlit = SUNRISE <= hour < SUNSET
    way = (hour - SUNRISE) / (SUNSET - SUNRISE) if sunlit else (hour - SUNSET) % 24 / (24 - SUNSET + SUNRISE)
    altitude = math.sin(math.pi * way) ** 0.55
    radius = max(1.6, min(height, width / 2) * (0.24 - 0.12 * altitude if sunlit else 0.125))
    row, column = int(height * (0.8 - 0.54 * altitude)), int(width * (0.56 + 0.32 * way))
    reach = int(radius * 4.5)
    down, across = np.ogrid[-reach : reach + 1, -reach : reach + 1]
    distance = np.hypot(down, across)
    if light.blends:
        halo = np.clip(1 - distance / reach, 0, 1) ** 2.4 * (0.6 if sunlit else 0.24)
        wash(sky, row - reach, column - reach, glaze(mix(light.air[3], light.air[2], 0.4), halo))
    cover = np.clip(radius + 0.5 - distance, 0, 1)
    if not sunlit:
        cover *= np.clip(np.hypot(down + radius * 0.3, across - radius * 0.55) - radius * 0.8, 0.06, 1)
    if light.blends:
        wash(sky, row - reach, column - reach, glaze(light.air[3], cover))
    if windows := overlap(sky, row - reach, column - reach, *cover.shape):
        sky[windows[0]][cover[windows[1]] > (0.95 if light.blends else 0.5)] = light.air[3] | Ink.SPARK
    return column


def _clouds(sky: Pixels, light: Light, hour: float) -> None:
    """Long banks, lit along one side, that cross the sky in about a day."""
    height, width = sky.shape
    chance = random.Random(11)
    for bank in range(6):
        middle = ((bank * 0.382 + hour / 24) % 1 * 1.2 - 0.1) * width
        row, length = int(height * (0.2 + 0.075 * bank)), chance.uniform(0.07, 0.13) * max(width, height * 2)
        thickness = max(2, round(height * chance.uniform(0.05, 0.085) * min(1, width / height / 2)))
        along = np.linspace(-1, 1, int(length * 2) + 3)
        puffs = [(0.0, 1.0, 0.3)]  # the middle, the half length and the height of each
        puffs += [(at + chance.uniform(-0.1, 0.1), chance.uniform(0.2, 0.34), 1.15 - abs(at) * 1.1) for at in _PUFFS]
        tops = np.max([np.sqrt(np.clip(1 - ((along - at) / half) ** 2, 0, 1)) * high for at, half, high in puffs], 0)
        above = np.arange(thickness * 2, -1, -1)[:, None] / thickness
        body = (above < tops).astype(float)
        # A low sun lights them from below.
        lit = body * (np.clip(1 - above * 2.2, 0, 1) if light.stars > 0.1 else above > tops * 0.3)
        top, left = row - thickness * 2, int(middle - length)
        if light.blends:
            wash(sky, top, left, glaze(light.air[1], body * 0.55))
            wash(sky, top, left, glaze(light.air[2], lit * 0.7 * (1 - along**2)))
        elif bank % 2:
            wash(sky, top, left, glaze(light.air[2], lit > 0.5))


def _far_lights(strip: Pixels, light: Light) -> None:
    """Villages on the far shore after dark, too small and faint to be taken for towers."""
    chance, width = random.Random(7), strip.shape[1]
    for village in (0.06, 0.21, 0.47, 0.63, 0.92):
        for _ in range(width // 36):
            row, column = int(chance.random() < 0.75), int(chance.gauss(village, 0.022) * width) % width
            strip[row, column] = mix(int(strip[row, column]), 0xFFD8E8, light.stars * chance.uniform(0.2, 0.6))


def _ripples(water: Pixels, light: Light, orb: int, ridge: NDArray[np.intp]) -> None:
    """Still water: the near ridge upside down, a few long ripples, and the path of the sun or moon."""
    height, width = water.shape
    chance = random.Random(2)
    if light.blends:
        below = np.arange(height // 3 + 1)[:, None]
        wash(water, 1, 0, glaze(light.ridges[2], (below < ridge * 0.7) * (0.55 - 0.15 * (below % 2))))
        for _ in range(min(water.size // 260, 200)):
            near = chance.random() ** 1.6
            row, length = int(near * height), int((0.015 + 0.05 * near * chance.random()) * width) + 2
            fill(water, row, int(chance.random() * width), 1, length, mix(int(water[row, 0]), light.water[0], 0.13))
    for row in range(1, int(height * 0.5), 2):
        near = row / (height * 0.5)
        length = max(1, int(width * (0.02 + 0.035 * near) * chance.uniform(0.4, 1.3)))
        left = orb - length // 2 + int(chance.uniform(-1, 1) * width * 0.014 * (0.3 + near))
        if light.blends:
            shine = mix(int(water[row, orb]), mix(light.air[3], light.air[2], 0.4), 0.55 * (1 - near) ** 1.6)
            fill(water, row, left, 1, length, shine)
        elif near < 0.4:
            fill(water, row, left, 1, length, light.air[2])
