"""Finding lines of light text that are burned into a frame."""

import cv2
import numpy as np

from gi_features._jit import helper, kernel
from gi_features.preprocess.insets import Box

_CELL = 4  # columns whose stroke edges are counted together
_INK = 140  # the least green value of a letter
_CONTRAST = 32
_LETTER = np.ones((3, 5), np.uint8)


def find_captions(rgb: np.ndarray) -> list[Box]:
    """Find level bands that are dense in sharp, upright, light strokes, with none just outside.

    Reflections are as bright and as sharp as letters, but they do not line up.
    """
    side = min(rgb.shape[:2])
    row_step, column_step = max(1, round(side / 320)), max(1, round(side / 640))
    rows, cells = rgb.shape[0] // row_step, rgb.shape[1] // column_step // _CELL
    if min(rows, cells) < 8:
        return []
    green = np.empty((rows, cells * _CELL), np.uint8)
    edges = np.empty((rows, cells), np.uint8)
    scratch = np.zeros((3, (cells + 1) * _CELL), np.uint8)
    fours = scratch[2].view(np.uint32)
    _count_stroke_edges(
        rgb.reshape(len(rgb), -1), row_step, column_step, green, edges, scratch, fours
    )
    if cv2.countNonZero(edges) < 12:  # four strokes over three rows
        return []
    # Close the gaps between letters; what is left of them after a further erosion is a word's core.
    words = cv2.erode(cv2.dilate(edges, _LETTER), _LETTER, iterations=2)
    outlines = cv2.findContours(words, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not outlines:
        return []
    clusters = np.array(
        [  # grown back by what the further erosion took
            (max(0, x - 2), max(0, y - 1), min(cells, x + width + 2), min(rows, y + height + 1))
            for x, y, width, height in map(cv2.boundingRect, outlines)
        ]
    )
    lines = np.empty_like(clusters)
    cell = _CELL * column_step
    return [
        (left * cell, top * row_step, right * cell, bottom * row_step)
        for left, top, right, bottom in lines[: _pick_lines(green, edges, clusters, lines)].tolist()
    ]


@kernel
def _count_stroke_edges(
    rows: np.ndarray,
    row_step: int,
    column_step: int,
    green: np.ndarray,
    edges: np.ndarray,
    scratch: np.ndarray,
    fours: np.ndarray,
) -> None:
    """Sample the green plane, and count in each cell the sharp edges that go on in the next row."""
    width = green.shape[1]
    # 1 where ink begins and 2 where it ends; the same as in the row before; and the first pixel of
    # that, so that a wide edge counts once. ``fours`` is a view of the last, a cell at a time.
    sides, upright, starts = scratch[0], scratch[1], scratch[2]
    for y in range(green.shape[0]):
        source, line = rows[y * row_step], green[y]
        if column_step == 1:  # a known stride vectorises
            for x in range(width):
                line[x] = source[3 * x + 1]
        else:
            for x in range(width):
                line[x] = source[np.uint64(3 * column_step * x + 1)]
        for x in range(width - 2):
            before, after = line[x], line[x + 2]
            light, dark = max(before, after), min(before, after)
            sharp = (light >= np.uint8(_INK)) & (np.uint8(light - dark) >= np.uint8(_CONTRAST))
            side = (np.uint8(1) if after > before else np.uint8(2)) if sharp else np.uint8(0)
            upright[x + 1] = side & sides[x]
            sides[x] = side
        for x in range(width):
            starts[x] = np.uint8(upright[x + 1] & ~upright[x]) != np.uint8(0)
        counts = edges[y]
        for cell in range(len(counts)):
            counts[cell] = np.uint32(fours[cell] * np.uint32(0x01010101)) >> 24  # sums the bytes


@kernel
def _pick_lines(
    green: np.ndarray, edges: np.ndarray, clusters: np.ndarray, lines: np.ndarray
) -> int:
    """Box the clusters that are clearly text, and those stacked in a column with such a one."""
    rows, cells = edges.shape
    per_row, doubtful = np.empty(rows, np.int64), np.empty(len(clusters), np.int64)
    clear = 0
    for i in range(len(clusters)):
        left, right = clusters[i, 0], clusters[i, 2]
        top, bottom = _busiest_band(edges, left, right, clusters[i, 1], clusters[i, 3], per_row)
        tall = bottom - top
        above, below = max(0, top - 3), min(rows - 1, bottom + 1)
        strokes, roughness = 0.0, 0.0
        for row in range(top, bottom):
            strokes += per_row[row] / tall
            roughness += _roughness(green, row, left, right) / tall
        beside = (_roughness(green, above, left, right) + _roughness(green, below, left, right)) / 2
        stems = 0  # cells with an edge in most rows of the band
        for cell in range(left, right):
            stems += 10 * _rows_with_edges(edges, cell, top, bottom) >= 7 * tall
        # Text is seldom written across the middle of the picture.
        central = 4 * left > cells and 4 * right < 3 * cells and rows < 4 * top < 3 * rows
        doubtful[i] = beside < 0.65 * roughness
        if (
            not 3 <= tall <= rows // 8
            or strokes < 5
            or stems < (7 if central else 4)
            or per_row[above] + per_row[below] > 0.4 * strokes
            or beside > (0.6 if stems >= 8 else 0.35) * roughness
        ):
            continue
        # Follow the line over spaces and faint letters.
        for direction in range(-1, 2, 2):
            cell, gap = left - 1 if direction < 0 else right, 0
            while 0 <= cell < cells and gap < 5 + tall // 2:
                gap += 1
                quiet = not edges[above, cell] and not edges[below, cell]
                if quiet and 3 * _rows_with_edges(edges, cell, top, bottom) > tall:
                    left, right, gap = min(left, cell), max(right, cell + 1), 0
                cell += direction
        pad = 2 + tall // 3
        lines[clear, 0], lines[clear, 1] = left - pad, top - 1 - pad
        lines[clear, 2], lines[clear, 3] = right + pad, bottom + pad
        clear += 1
        doubtful[i] = False
    found = clear
    for i in range(len(clusters)):
        left, top, right, bottom = clusters[i, 0], clusters[i, 1], clusters[i, 2], clusters[i, 3]
        for line in range(clear if doubtful[i] else 0):
            tall = lines[line, 3] - lines[line, 1]
            in_column = (abs(left - lines[line, 0]) <= 8) | (abs(right - lines[line, 2]) <= 3)
            near = abs(top - lines[line, 1]) < min(8 * tall, rows // 3)
            if in_column & near & (bottom - top < min(2 * tall, right - left)):
                lines[found, 0], lines[found, 1] = left - 3, top - 4
                lines[found, 2], lines[found, 3] = right + 3, bottom + 2
                found += 1
                break
    return found


@helper
def _busiest_band(
    edges: np.ndarray, left: int, right: int, first: int, stop: int, per_row: np.ndarray
) -> tuple[int, int]:
    """Count a cluster's edges by row; return the run of rows with 0.4 of the busiest's or more."""
    busiest, most = first, 0
    for row in range(max(0, first - 3), min(len(edges), stop + 2)):
        count = 0
        for cell in range(left, right):
            count += edges[row, cell]
        per_row[row] = count
        if first <= row < stop and count > most:
            busiest, most = row, count
    top, bottom = busiest, busiest + 1
    while top > first and 5 * per_row[top - 1] >= 2 * most:
        top -= 1
    while bottom < stop and 5 * per_row[bottom] >= 2 * most:
        bottom += 1
    return top, bottom


@helper
def _rows_with_edges(edges: np.ndarray, cell: int, top: int, bottom: int) -> int:
    count = 0
    for row in range(top, bottom):
        count += edges[row, cell] > 0
    return count


@helper
def _roughness(green: np.ndarray, row: int, left: int, right: int) -> int:
    total = 0
    for x in range(_CELL * left, _CELL * right - 2):
        total += int(abs(np.int64(green[row, x + 2]) - np.int64(green[row, x])))
    return total
