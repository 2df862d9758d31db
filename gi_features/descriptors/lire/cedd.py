"""CEDD, the colour and edge directivity descriptor."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gi_features._jit import helper, kernel
from gi_features.descriptors.lire.cells import edge_responses
from gi_features.descriptors.lire.colour_texture import Blocks, ColourTexture, class_bounds

_FLAT = (
    180.19686541079636, 23730.024499150866, 61457.152912541605, 113918.55437576842,
    179122.46400035513, 260980.3325940354, 341795.9330155249, 554729.9864838643,
)  # fmt: skip
_UNDIRECTED = (
    209.25176965926232, 22490.587286241735, 60250.893514185, 120705.78805758059,
    181128.08709063052, 234132.08135690057, 325660.6177331057, 520702.17585865746,
)  # fmt: skip
_STRAIGHT = (
    405.4642173212585, 4877.976331907148, 10882.170090625908, 18167.239081219657,
    27043.385568785292, 38129.413201299016, 52675.22131629386, 79555.40260700481,
)  # fmt: skip
_DIAGONAL = (
    968.8847597769558, 10725.15903365782, 24161.205360376698, 41555.91734438532,
    62895.62844640226, 93066.27137969488, 136976.13317822068, 262897.86056221306,
)  # fmt: skip
_LEAST_EDGE = 14
# Classes 1 to 5: which response each tests, and the share of the largest that it must pass.
_RESPONSE = (4, 1, 0, 2, 3)
_SHARE = (0.68, 0.98, 0.98, 0.98, 0.98)
_DOUBT = 1e-7  # above the rounding error of any running sum


@dataclass
class CEDD(ColourTexture):
    """Colour and edge directivity: 24 fuzzy colours in each of 6 edge classes, 144 values.

    The image is cut into about 40 x 40 blocks with even sides of 2 pixels or more. The mean luma
    of a block's quadrants gives five edge responses. If the largest is under 14 the block is flat
    (class 0). Otherwise it joins each class whose response passes a share of the largest:
    non-directional (1) at 0.68; horizontal (2), vertical (3), 45° (4) and 135° (5) at 0.98. For
    each of its classes t, it adds its mean colour's palette weights to values 24t to 24t + 23:
    white, grey, black, then pale, full and dark red, orange, yellow, green, cyan, blue and magenta.
    The values sum to 1, or are zero if no block fits. Under a mask, only blocks wholly inside
    count.

    Parameters
    ----------
    quantize : bool
        Give the levels 0 to 7 of LIRE 0.9.4, the release that Kvasir's feature files agree with.
    """

    name: ClassVar[str] = "cedd"
    length: ClassVar[int] = 144
    least_block: ClassVar[int] = 2
    bounds: ClassVar[np.ndarray] = class_bounds(
        _FLAT, _UNDIRECTED, _STRAIGHT, _STRAIGHT, _DIAGONAL, _DIAGONAL
    )

    def classify(self, blocks: Blocks, classes: np.ndarray) -> None:
        """Mark the edge classes of each block."""
        _classify(blocks.cells, blocks.luma, blocks.height, blocks.width, blocks.inside, classes)


@kernel
def _classify(
    cells: np.ndarray,
    luma: np.ndarray,
    height: int,
    width: int,
    inside: np.ndarray,
    classes: np.ndarray,
) -> None:
    scale = 4 / (height * width)
    for row in range(inside.shape[0]):
        for column in range(inside.shape[1]):
            if not inside[row, column]:
                continue
            y, x = 4 * row, 4 * column
            responses = edge_responses(
                scale * _quadrant_sum(cells, y, x),
                scale * _quadrant_sum(cells, y, x + 2),
                scale * _quadrant_sum(cells, y + 2, x),
                scale * _quadrant_sum(cells, y + 2, x + 2),
            )
            if _is_near_tie(responses):
                responses = _rounded_responses(luma, row * height, column * width, height, width)
            largest = max(responses)
            if largest < _LEAST_EDGE:
                classes[row, column, 0] = 1
            else:
                for edge in range(5):
                    passes = responses[_RESPONSE[edge]] / largest > _SHARE[edge]
                    classes[row, column, edge + 1] = passes


@helper
def _quadrant_sum(cells: np.ndarray, y: int, x: int) -> int:
    return cells[y, x] + cells[y, x + 1] + cells[y + 1, x] + cells[y + 1, x + 1]


@helper
def _is_near_tie(responses: tuple) -> bool:
    largest = max(responses)
    near = abs(largest - _LEAST_EDGE) < _DOUBT
    if largest > _LEAST_EDGE:
        for edge in range(5):
            near |= abs(responses[_RESPONSE[edge]] - _SHARE[edge] * largest) < _DOUBT
    return near


@helper
def _rounded_responses(luma: np.ndarray, top: int, left: int, height: int, width: int) -> tuple:
    """Average the quadrants term by term as LIRE does, since its rounding settles a tie."""
    a = b = c = d = 0.0
    for y in range(top, top + height // 2):
        for x in range(left, left + width // 2):
            a += 4 * luma[y, x] / (height * width)
            b += 4 * luma[y, x + width // 2] / (height * width)
            c += 4 * luma[y + height // 2, x] / (height * width)
            d += 4 * luma[y + height // 2, x + width // 2] / (height * width)
    return edge_responses(a, b, c, d)
