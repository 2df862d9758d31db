"""What CEDD and FCTH share: a grid of blocks whose colours are summed by texture class."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from gi_features._jit import kernel
from gi_features.descriptors.lire.base import LireDescriptor, level_bounds, nearest_level
from gi_features.descriptors.lire.cells import cell_sums, cuts, whole_blocks
from gi_features.descriptors.lire.palette import COLOURS, palette_weights
from gi_features.descriptors.lire.planes import video_planes
from gi_features.preprocess.frame import Frame


class Blocks(NamedTuple):
    """A frame's grid of blocks, each ``height`` by ``width`` pixels."""

    height: int
    width: int
    inside: np.ndarray  # rows x columns: whether the block counts
    palette: tuple[np.ndarray, np.ndarray]  # from palette_weights
    cells: np.ndarray  # 4 rows x 4 columns: sums of luma
    luma: np.ndarray  # the frame's plane


@dataclass
class ColourTexture(LireDescriptor):
    """A joint histogram of the blocks' texture classes and palette colours."""

    least_block: ClassVar[int]
    bounds: ClassVar[np.ndarray]

    def classify(self, blocks: Blocks, classes: np.ndarray) -> None:
        """Write the weight of each block that counts into the zeros of rows x columns x classes."""
        raise NotImplementedError

    def compute(self, frame: Frame) -> np.ndarray:
        """Return the histogram, with 24 colours for each class in turn."""
        raw = self._raw_histogram(frame)
        return nearest_level(raw, self.bounds) if self.quantize else raw

    def _raw_histogram(self, frame: Frame) -> np.ndarray:
        height = max(self.least_block, frame.shape[0] // 80 * 2)
        width = max(self.least_block, frame.shape[1] // 80 * 2)
        blocks = frame.shared(_blocks, height, width)
        histogram = np.zeros((self.length // COLOURS, COLOURS))
        classes = np.zeros((*blocks.inside.shape, len(histogram)))
        self.classify(blocks, classes)
        total = _add_blocks(classes.reshape(-1, len(histogram)), *blocks.palette, histogram)
        if not total and frame.mask is not None and not blocks.inside.any():
            raise self._mask_too_small(f"whole block of {width}x{height} pixels")
        return histogram.ravel() / (total or 1.0)


def class_bounds(*levels: tuple[float, ...]) -> np.ndarray:
    """Expand each class's output levels, in millionths, into bounds for its 24 bins."""
    return level_bounds(np.repeat(levels, COLOURS, axis=0) / 1e6)


def _blocks(frame: Frame, height: int, width: int) -> Blocks:
    # LIRE drops a last block that would fit exactly.
    rows, columns = (frame.shape[0] - 1) // height, (frame.shape[1] - 1) // width
    colours = cell_sums(frame.rgb, cuts(rows, height), cuts(columns, width))
    plane = frame.shared(video_planes).luma
    cells = plane  # as at the usual working size, where each cell is one pixel
    if (height, width) != (4, 4):
        cells = cell_sums(plane, cuts(rows, height, 4), cuts(columns, width, 4))
    return Blocks(
        height,
        width,
        whole_blocks(frame.mask, (rows, columns), (height, width)),
        palette_weights(colours, height * width),
        cells,
        plane,
    )


@kernel
def _add_blocks(
    classes: np.ndarray, colours: np.ndarray, weights: np.ndarray, histogram: np.ndarray
) -> float:
    """Fill the histogram, and return its sum."""
    for block in range(len(classes)):
        for texture in range(len(histogram)):
            share = classes[block, texture]
            if share > 0:
                for slot in range(9):
                    histogram[texture, colours[block, slot]] += share * weights[block, slot]
    total = 0.0
    for value in histogram.flat:
        total += value
    return total
