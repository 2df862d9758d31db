"""The lesion descriptors in slow, plain float64 NumPy and SciPy."""

import numpy as np
from scipy import linalg, ndimage

BINOMIAL = np.array([1, 4, 6, 4, 1]) / 16


def tissue(rng, shape):
    """Return a pink frame with smooth shading, coloured blotches and grain."""
    blotches = ndimage.gaussian_filter(rng.normal(0, 40, (*shape, 3)), (3, 3, 0))
    shading = ndimage.gaussian_filter(rng.normal(0, 400, (*shape, 1)), (6, 6, 0))
    pixels = blotches + shading + rng.normal((180, 110, 80), 3, (*shape, 3))
    return pixels.clip(0, 255).astype(np.uint8)


def disc(shape, radius, centre=None):
    rows, columns = np.indices(shape)
    y, x = centre or ((shape[0] - 1) / 2, (shape[1] - 1) / 2)
    return np.hypot(rows - y, columns - x) <= radius


def blur(planes, taps=BINOMIAL):
    for axis in (-1, -2):
        planes = ndimage.correlate1d(planes, taps, axis, mode="mirror")
    return planes


def halve(planes):
    return blur(planes)[..., ::2, ::2]


def double(planes, shape):
    spread = np.zeros((*planes.shape[:-2], 2 * planes.shape[-2], 2 * planes.shape[-1]))
    spread[..., ::2, ::2] = 4 * planes
    return blur(spread)[..., : shape[0], : shape[1]]


def pyramid(rgb, mask):
    """Return (coverage, tones, bands) by cell size."""
    r, g, b = np.log((rgb.transpose(2, 0, 1) + 32.0) / 160)
    pixels = np.array([g, r - g, g - b, np.ones_like(g)]) * mask
    pixels = np.pad(pixels, [(0, 0), (0, len(g) % 2), (0, len(g[0]) % 2)])
    sums = {2: sum(pixels[:, y::2, x::2] for y in (0, 1) for x in (0, 1)) / 4}
    for size in (4, 8, 16, 32):
        sums[size] = halve(sums[size // 2])
    levels = {}
    for size in (32, 16, 8, 4, 2):
        coverage = sums[size][3]
        if size == 32:
            around = sums[32][:3].sum(axis=(1, 2), keepdims=True) / coverage.sum()
        else:
            around = double(levels[2 * size][1], coverage.shape)
        tones = np.where(coverage > 0, sums[size][:3] / np.maximum(coverage, 1e-300), around)
        levels[size] = coverage, tones, tones - around
    return levels


def signed_root(values):
    return np.sign(values) * np.sqrt(np.abs(values))


def lesion_contrast(rgb, mask, percentiles):
    """Return each exact percentile, and the width of its histogram's bins, by name."""
    levels = pyramid(rgb, mask)
    responses = {"tone": (levels[4][1], levels[4][0], 2.6)}
    for size in (2, 4, 8, 16):
        coverage, tones, bands = levels[size]
        clutter = blur(bands[0] ** 2, np.convolve(BINOMIAL, BINOMIAL))
        responses[f"contrast{size}"] = bands * np.exp(tones[0]), coverage, 1.5
        responses[f"salience{size}"] = bands / np.sqrt(clutter + 1e-4), coverage, 4.0
    values = {}
    for response, ((light, red, yellow), coverage, limit) in responses.items():
        planes = {"light": light, "red": red, "yellow": yellow, "blood": red - 2 * yellow}
        for name, plane in planes.items():
            roots = signed_root(plane).clip(-limit, limit)
            for p in percentiles:
                exact = np.percentile(roots, p, weights=coverage, method="inverted_cdf")
                values[f"{response}_{name}_p{p:g}"] = exact, 2 * limit / 513
    return values


def _texture(tones, bands):
    def sobel(down, across):
        return ndimage.correlate(tones[0], np.outer(down, across), mode="nearest")

    smooth, first, second = [0.25, 0.5, 0.25], [-0.5, 0, 0.5], [1, -2, 1]
    along = np.stack([sobel(smooth, first), sobel(first, smooth)], axis=-1)
    across = along[..., ::-1] * (1, -1)
    xx, xy, yy = sobel(smooth, second), sobel(first, first), sobel(second, smooth)
    hessian = np.array([[xx, xy], [xy, yy]]).transpose(2, 3, 0, 1)
    length = np.linalg.norm(along, axis=-1)
    curves = [np.einsum("...i,...ij,...j", way, hessian, way) for way in (along, across)]
    return {
        "light_energy": np.abs(bands[0]),
        "red_energy": np.abs(bands[1]),
        "yellow_energy": np.abs(bands[2]),
        "slope": length,
        "ridge": np.ptp(np.linalg.eigvalsh(hessian), axis=-1) / 2,
        "bend": (curves[0] - curves[1]) / 2 / (length**2 + 1e-6),
    }


def _measures(levels):
    coverage, tones, _ = levels[4]
    to_grid = {2: halve, 4: np.array, 8: lambda plane: double(plane, coverage.shape)}
    measures = dict(zip(("light", "red", "yellow"), tones, strict=True))
    offsets = np.indices(coverage.shape).T - ndimage.center_of_mass(coverage)
    squares = (offsets**2).sum(axis=-1).T
    measures["radius"] = np.sqrt(squares / (np.average(squares, weights=coverage) + 1e-6))
    for size, move in to_grid.items():
        for name, plane in _texture(*levels[size][1:]).items():
            place = blur if size == 4 and name.endswith("energy") else move
            measures[f"{name}{size}"] = place(signed_root(plane))
        for name, band in zip(("light", "red", "yellow"), levels[size][2], strict=True):
            measures[f"{name}_band{size}"] = move(band)
    return measures


def tissue_covariance(rgb, mask, units):
    """Return every region's values by name."""
    levels = pyramid(rgb, mask)
    measures = _measures(levels)
    lit = levels[4][0] * np.exp(2 * measures["light"])

    def favour(score, strength):
        centred = score - np.average(score, weights=lit)
        z = strength * centred / np.sqrt(np.average(centred**2, weights=lit) + 1e-6)
        return lit * np.exp(np.minimum(z, 5))

    widest = double(double(levels[16][2][1], levels[8][0].shape), lit.shape)
    regions = {
        "all": lit,
        "red": favour(measures["red"] - measures["yellow"], 1.2),
        "spots": favour(measures["red_band4"] + measures["red_band8"] + widest, 1),
    }
    table = np.array([measures[name].ravel() / unit for name, unit in units.items()])
    values = {}
    for region, weights in regions.items():
        covariance = np.cov(table, aweights=weights.ravel(), bias=True)
        logarithm = linalg.funm(covariance + 0.1 * np.eye(len(units)), np.log)
        for row, first in enumerate(units):
            values[f"{region}_{first}"] = np.average(table[row], weights=weights.ravel())
            for column, second in enumerate(units):
                values[f"{region}_{first}_by_{second}"] = logarithm[row, column]
    return values
