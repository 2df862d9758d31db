"""Slow, literal references for the LIRE descriptors.

Each takes RGB pixels and a boolean mask, and returns the raw and the quantised vector.
"""

import json
import math
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

LEVELS = json.loads(Path(__file__).with_name("levels.json").read_text())
HUES = [
    (0, 0, 5, 10),
    (5, 10, 35, 50),
    (35, 50, 70, 85),
    (70, 85, 150, 165),
    (150, 165, 195, 205),
    (195, 205, 265, 280),
    (265, 280, 315, 330),
    (315, 330, 360, 360),
]


def channels(rgb):
    return np.moveaxis(rgb.astype(np.int64), -1, 0)


def luma(rgb):
    r, g, b = channels(rgb)
    return np.floor(0.114 * b + 0.587 * g + 0.299 * r)


def ycbcr(rgb):
    r, g, b = channels(rgb)
    t = (0.299 * r + 0.587 * g + 0.114 * b) / 256
    cb, cr = 224 * 0.564 * (b / 256 - t) + 128.5, 224 * 0.713 * (r / 256 - t) + 128.5
    return np.floor([219 * t + 16.5, cb, cr])


@cache
def linear_light():
    def decode(v):
        return v / 12.92 if v <= 0.04045 else ((v + 0.055) / 1.055) ** 2.4

    table = [math.floor(65535 * decode(j / 1023) + 0.5) for j in range(1024)] + [0]
    positions = [divmod(1023 * c, 255) for c in range(256)]
    return np.array([(table[j] * (255 - f) + table[j + 1] * f + 127) // 255 for j, f in positions])


def linear_grey(rgb):
    def f32(value):
        return value.astype(np.float32).astype(np.float64)

    r, g, b = f32(linear_light() / 65535)[channels(rgb)]
    a = 65535 / 32768
    z = f32(f32(14574 / 65536 / a * r + 46992 / 65536 / a * g + 3971 / 65536 / a * b) * a)
    return (np.minimum(65535, np.floor(65535 * z + 0.5)).astype(np.int64) + 128) // 257


def colour_index(rgb):
    r, g, b = channels(rgb)
    top = np.maximum(np.maximum(r, g), b)
    spread = top - np.minimum(np.minimum(r, g), b)
    eta = np.select([top == r, top == g], [g - b, 2 * spread + b - r], 4 * spread + r - g)
    hue = 60 * eta // np.maximum(spread, 1) % 360
    return 8 * (hue // 45) + 2 * (255 * spread // np.maximum(top, 1) // 64) + top // 128


def trapezoid(x, a, b, c, d):
    if b <= x <= c:
        return 1
    if a <= x < b:
        return (x - a) / (b - a)
    return (x - c) / (c - d) + 1 if c < x <= d else 0


@cache
def palette(r, g, b):
    v, least = max(r, g, b), min(r, g, b)
    s = math.floor(255 - 255 * (least / v)) if v else 0
    if v == least:
        hue = 0
    elif v == r:
        hue = (0 if g >= b else 359) + 60 * (g - b) // (v - least)
    elif v == g:
        hue = 119 + 60 * (b - r) // (v - least)
    else:
        hue = 239 + 60 * (r - g) // (v - least)
    dull, vivid = (0, 0, 10, 75), (10, 75, 255, 255)
    s0, s1 = trapezoid(s, *dull), trapezoid(s, *vivid)
    v0, v1 = trapezoid(v, *dull), trapezoid(v, 10, 75, 180, 220)
    v2 = trapezoid(v, 180, 220, 255, 255)
    lo_s, lo_v = trapezoid(s, 0, 0, 68, 188), trapezoid(v, 0, 0, 68, 188)
    hi_s, hi_v = trapezoid(s, 68, 188, 255, 255), trapezoid(v, 68, 188, 255, 255)
    shades = np.array([min(lo_s, hi_v), min(hi_s, hi_v), min(lo_s, lo_v) + min(hi_s, lo_v)])
    weights = np.zeros((8, 3))
    for j, corners in enumerate(HUES):
        h = trapezoid(hue, *corners)
        weights[0] += min(h, s0, v2), min(h, s0, v1), min(h, s0, v0) + min(h, s1, v0)
        weights[1 + j % 7] += (min(h, s1, v1) + min(h, s1, v2)) * shades
    return weights.ravel()


def responses(a, b, c, d):
    root = math.sqrt(2)
    diagonals = [a * root - d * root, b * root - c * root]
    return np.abs([a - b + c - d, a + b - c - d, *diagonals, 2 * a - 2 * b - 2 * c + 2 * d])


def even(n):
    return 2 * math.floor(n / 2)


def quadrants(block):
    h, w = block.shape[0] // 2, block.shape[1] // 2
    return block[:h, :w], block[:h, w:], block[h:, :w], block[h:, w:]


def blocks(rgb, mask, least):
    """Yield the luma and the palette weights of each block of CEDD or FCTH."""
    grey = luma(rgb)
    h, w = (max(least, even(side / 40)) for side in mask.shape)
    for y, x in product(range(0, mask.shape[0] - h, h), range(0, mask.shape[1] - w, w)):
        block = np.s_[y : y + h, x : x + w]
        if mask[block].all():
            yield grey[block], palette(*(rgb[block].sum(axis=(0, 1)) // (h * w)).tolist())


def finish(histogram, rows):
    raw = histogram / histogram.sum() if histogram.any() else histogram
    levels = np.array([LEVELS[row] for row in rows.split()]) / 1e6
    return raw.ravel(), np.abs(raw[:, :, None] - levels[:, None]).argmin(axis=2).ravel()


def cedd(rgb, mask):
    histogram = np.zeros((6, 24))
    for grey, colours in blocks(rgb, mask, 2):
        edges = responses(*(np.cumsum(4 * part / grey.size)[-1] for part in quadrants(grey)))
        if edges.max() < 14:
            histogram[0] += colours
        else:
            vertical, horizontal, rising, falling, other = edges / edges.max()
            tests = [
                other > 0.68,
                horizontal > 0.98,
                vertical > 0.98,
                rising > 0.98,
                falling > 0.98,
            ]
            histogram[1:] += np.outer(tests, colours)
    return finish(histogram, "QA QB QC QC QD QD")


def fcth(rgb, mask):
    histogram = np.zeros((8, 24))
    for grey, colours in blocks(rgb, mask, 4):
        rows, columns = ([0, s // 4, s // 2, 3 * s // 4] for s in grey.shape)
        sums, areas = (
            np.add.reduceat(np.add.reduceat(plane, rows, 0), columns, 1)
            for plane in (grey, np.ones_like(grey))
        )
        details = [
            (-a + b + c - d, a - b + c - d, -a - b + c + d)
            for (a, b), (c, d) in quadrants(sums / areas)
        ]
        wrapped = (np.floor(np.abs(details)) + 128) % 256 - 128
        sets = [
            (trapezoid(energy, 0, 0, 20, top), trapezoid(energy, 20, top, 255, 255))
            for energy, top in zip(np.sqrt((wrapped**2).mean(axis=0)), (90, 90, 80), strict=True)
        ]
        histogram += np.outer([min(memberships) for memberships in product(*sets)], colours)
    return finish(histogram, "QE QF QG QG QG QG QH QH")


def jcd(rgb, mask):
    def merge(c, f):
        c, f = c.reshape(6, 24), f.reshape(8, 24)
        flat, horizontal = (f[0] + f[4] + c[0]) / 2, (f[1] + f[5] + c[2]) / 2
        return np.r_[flat, horizontal, c[4], (f[2] + f[6] + c[3]) / 2, c[5], f[3] + f[7], c[1]]

    return tuple(map(merge, cedd(rgb, mask), fcth(rgb, mask), strict=True))


def thumbnail(grey, mask):
    def taps(n):
        m = max(1, math.floor(n * (64 / max(grey.shape))))
        s = 1 / (m / n)
        for i in range(m):
            p = math.floor(s * 2**31) + i * math.floor(s * 2**32) - 2**31
            yield max(p // 2**32, 0), min(p // 2**32 + 1, n - 1), p // 2**24 % 256

    def sample(y0, y1, v, x0, x1, u):
        corners = [y0, y0, y1, y1], [x0, x1, x0, x1]
        a, b, c, d = grey[corners].tolist()
        value = (a * (256 - u) + b * u) * (256 - v) + (c * (256 - u) + d * u) * v
        return (value + 32768) // 65536 if all(mask[corners]) else np.nan

    return np.array([[sample(*y, *x) for x in taps(grey.shape[1])] for y in taps(grey.shape[0])])


def lire_tamura(rgb, mask):
    g = thumbnail(linear_grey(rgb), mask)  # NaN where outside
    padded = np.pad(g, 20, mode="edge")

    @cache
    def q(n, x, y):
        return padded[y + 20 : y + 20 + n, x + 20 : x + 20 + n].sum()

    interior = list(product(range(1, g.shape[0] - 1), range(1, g.shape[1] - 1)))
    scores, directions = [], np.zeros(16)
    for y, x in interior:
        if np.isnan(q(3, x - 1, y - 1)):
            continue
        around = g[y - 1 : y + 2, x - 1 : x + 2]
        across, down = sum(around[:, 2] - around[:, 0]), sum(around[2] - around[0])
        if down:
            directions[math.floor((math.pi / 2 + math.atan(across / down)) / 0.2)] += 1
        else:
            directions[15 if across > 0 else 0] += 1
        if not np.isnan(q(20, x - 4, y - 4)):
            d1 = q(4, x, y - 1) - q(4, x - 2, y - 1), q(4, x - 1, y) - q(4, x - 1, y - 2)
            d2 = q(16, x, y - 2) - q(16, x - 4, y - 2), q(16, x - 2, y) - q(16, x - 2, y - 4)
            scores.append(4 if max(map(abs, d2)) > 4 * max(map(abs, d1)) else 2)
    sigma, fourths = np.nanstd(g), np.nansum((g - np.nanmean(g)) ** 4)
    contrast = sigma / (fourths / sigma**4) ** 0.25 if sigma else 0
    values = np.r_[np.mean(scores or [2]) * len(interior) / g.size, contrast, directions]
    return values, values


def first_level(d, chroma):
    if chroma:
        steps = [(64, 0), (96, (d - 64) // 4), (112, 8 + (d - 96) // 2), (144, d - 96)]
        steps += [(160, 48 + (d - 144) // 2), (191, 56 + (d - 160) // 4), (255, 63)]
    else:
        steps = [(64, d // 4), (96, 16 + (d - 64) // 2), (160, d - 64), (192, 96 + (d - 160) // 2)]
        steps += [(255, 112 + (d - 192) // 4)]
    return next(value for last, value in steps if d <= last) // (1 if chroma else 2)


def other_level(f, chroma):
    c = min(max(f if chroma else f // 2, -256), 255)
    size = abs(c) if abs(c) < 64 else 32 + abs(c) // 2 if abs(c) < 128 else 64 + abs(c) // 4
    return (np.sign(c) * size + 128) // 8


def color_layout(rgb, mask):
    magnitudes = [0.4903926, 0.4619398, 0.4157348, 0.3535534, 0.2777851, 0.1913417, 0.09754516]
    k = np.full((8, 8), 0.3535534)
    for u, i in product(range(1, 8), range(8)):
        exact = math.cos((2 * i + 1) * u * math.pi / 16) / 2
        k[u, i] = math.copysign(
            magnitudes[np.abs(np.subtract(magnitudes, abs(exact))).argmin()], exact
        )
    zigzag = sorted(product(range(8), repeat=2), key=lambda p: (sum(p), p[1 - sum(p) % 2]))
    y, x = np.indices(mask.shape)
    cell = 8 * (8 * y // mask.shape[0]) + 8 * x // mask.shape[1]
    raw, levels = [], []
    for chroma, plane in enumerate(ycbcr(rgb)):
        empty = 0 if mask.all() else plane[mask].mean()
        cells = [plane[mask & (cell == index)] for index in range(64)]
        means = np.reshape([values.mean() if values.size else empty for values in cells], (8, 8))
        kept = zigzag[: 6 if chroma else 21]
        raw += [k[u] @ means @ k[v] for u, v in kept]
        first, *others = (math.floor(k[u] @ np.floor(means) @ k[v] + 0.499999) for u, v in kept)
        levels += [first_level(first // 8, chroma), *(other_level(f, chroma) for f in others)]
    return raw, levels


def edge_histogram(rgb, mask):
    (height, width), grey = mask.shape, ycbcr(rgb)[0]
    b = max(2, even(math.sqrt(width * height / 1100)))
    regions = {}
    for y, x in product(range(0, height - b + 1, b), range(0, width - b + 1, b)):
        types = regions.setdefault(4 * (4 * y // height) + 4 * x // width, [])
        if mask[y : y + b, x : x + b].all():
            parts = quadrants(grey[y : y + b, x : x + b])
            edges = responses(*(part.sum() * (4 / b**2) for part in parts))
            types.append(edges.argmax() if edges.max() >= 11 else None)
    raw, levels = [], []
    for region, kind in product(range(16), range(5)):
        types, row = regions.get(region, []), LEVELS[f"E{kind}"]
        raw.append(types.count(kind) / len(types) if types else 0)
        fitting = [j for j in range(7) if raw[-1] <= (row[j] + row[j + 1]) / 2]
        levels.append(fitting[0] if fitting and region in regions else 7)
    return raw, levels


def correlogram(rgb, mask):
    colours = np.where(mask, colour_index(rgb), -1)
    padded, (height, width) = np.pad(colours, 4, constant_values=-1), mask.shape
    pairs = np.zeros((64, 5))
    for dy, dx in product(range(-4, 5), repeat=2):
        same = colours == padded[4 + dy : 4 + dy + height, 4 + dx : 4 + dx + width]
        pairs[:, max(abs(dy), abs(dx))] += np.bincount(colours[same & mask], minlength=64)
    raw, levels = [], []
    for c, d in product(range(64), range(1, 5)):
        n = pairs[c, 0] or 1
        raw.append(pairs[c, d] / (8 * d * n))
        levels.append(int(16 * (np.float32(min(pairs[c, d], 2**24)) / (np.float32(n) * 8 * d))))
    return raw, levels


def phog(rgb, mask):
    grey, (height, width) = linear_grey(rgb), mask.shape
    gx, gy = np.zeros_like(grey), np.zeros_like(grey)
    vertical, horizontal = (
        grey[:-2] + 2 * grey[1:-1] + grey[2:],
        grey[:, :-2] + 2 * grey[:, 1:-1] + grey[:, 2:],
    )
    gx[1:-1, 1:-1] = vertical[:, :-2] - vertical[:, 2:]
    gy[1:-1, 1:-1] = horizontal[:-2] - horizontal[2:]
    m = gx**2 + gy**2
    votes = np.zeros((height, width, 30))
    for y, x in np.argwhere(m > 3600).tolist():
        theta = math.atan(gy[y, x] / gx[y, x]) if gx[y, x] else math.pi / 2
        dx, dy = {0: (1, 0), 1: (1, 1), -1: (1, -1)}.get(round(theta * 4 / math.pi), (0, 1))
        peak = m[y, x] > max(m[y - dy, x - dx], m[y + dy, x + dx])
        if peak and mask[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3].all():
            a = (theta / math.pi + 0.5) * 30
            if a.is_integer():
                votes[y, x, int(a) % 30] = 1
            else:
                votes[y, x, [int(a), (int(a) + 1) % 30]] = a - int(a), int(a) + 1 - a
    cells = [(1, 0, 0), *((2, i, j) for i, j in product(range(2), repeat=2))]
    cells += [(4, i, j) for j, i in product(range(4), repeat=2)]
    raw = np.zeros((21, 30))
    for region, (n, i, j) in enumerate(cells):
        h, w = height // n, width // n
        raw[region] = votes[i * h : i * h + h, j * w : j * w + w].sum(axis=(0, 1))
    levels = [np.floor(15 * row / row.max()) if row.any() else row for row in raw]
    return raw.ravel(), np.ravel(levels)


def color_histogram(rgb, mask):
    nearest = np.abs(rgb[mask][:, :, None] - np.array([0, 85, 170, 255])).argmin(axis=2)
    counts = np.bincount(nearest @ [16, 4, 1], minlength=64)
    return counts, 255 * counts // counts.max()
