"""The small CNN of "Color Space Comparison of Isolated Cervix Cells" (its section 3.5)."""

import math

from torch import Tensor, nn

# Width, kernel and stride of each convolution, and its pooling's stride. The widths are ours.
_BLOCKS = ((16, 5, 1, 1), (32, 3, 2, 1), (64, 5, 2, 2), (128, 3, 2, 1))
_DENSE_WIDTHS = (128, 64)


class _FlatPool(nn.MaxPool2d):
    """Pool and flatten in one layer, so that Grad-CAM sees the last convolution unblurred."""

    def forward(self, planes: Tensor) -> Tensor:
        return super().forward(planes).flatten(1)


def four_convolutions(channels: int, size: int, classes: int) -> nn.Sequential:
    """Build an untrained network from N x channels x size x size planes to class logits."""
    layers: list[nn.Module] = []
    for width, kernel, stride, pool_stride in _BLOCKS:
        layers += [
            nn.Conv2d(channels, width, kernel, stride, kernel // 2, bias=False),
            nn.BatchNorm2d(width),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(3, pool_stride, 1),
        ]
        channels, size = width, math.ceil(size / (stride * pool_stride))
    layers[-1] = _FlatPool(3, pool_stride, 1)
    inputs = channels * size**2
    for width in _DENSE_WIDTHS:
        layers += [nn.Linear(inputs, width), nn.ReLU(inplace=True)]
        inputs = width
    return nn.Sequential(*layers, nn.Linear(inputs, classes))
