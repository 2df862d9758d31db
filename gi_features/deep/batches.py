"""Training rows as batches on a device."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
import xxhash
from torch.utils.data import default_collate

_SHARE_OF_GPU_MEMORY = 0.25
_DIGESTED_ITEMS = 16


class Rows:
    """Arrays of inputs and targets, or a data set whose items are ``(input, target)`` pairs."""

    def __init__(self, data: Any, device: str) -> None:
        self._data, self._device = data, device
        self._tensors = None
        if isinstance(data, tuple):
            self._tensors = [torch.as_tensor(part) for part in data]
            size = sum(tensor.nbytes for tensor in self._tensors)
            if device != "cpu" and size < _SHARE_OF_GPU_MEMORY * torch.cuda.mem_get_info(device)[0]:
                self._tensors = [tensor.to(device) for tensor in self._tensors]

    def __len__(self) -> int:
        return len(self._tensors[0] if self._tensors else self._data)

    def batches(self, order: np.ndarray, size: int) -> Iterator[Sequence[torch.Tensor]]:
        """Yield these rows in batches of one size, leaving out the remainder."""
        rows = torch.from_numpy(order[: len(order) // size * size]).view(-1, size)
        for batch in rows.to(self._tensors[0].device if self._tensors else "cpu"):
            if self._tensors:
                parts = [tensor[batch] for tensor in self._tensors]
            else:
                parts = default_collate([self._data[row] for row in batch.tolist()])
            yield [part.to(self._device, non_blocking=True) for part in parts]

    def digest(self) -> bytes:
        """Digest the arrays, or a data set's length and some of its items."""
        parts = self._data
        if not self._tensors:
            rows = np.linspace(0, len(self) - 1, _DIGESTED_ITEMS).astype(int).tolist()
            parts = [len(self), *default_collate([self._data[row] for row in rows])]
        return digest_of(parts)


def digest_of(arrays: Any) -> bytes:
    """Digest the shapes and contents of arrays or tensors."""
    digest = xxhash.xxh3_128()
    for array in arrays:
        values = np.ascontiguousarray(array.cpu() if torch.is_tensor(array) else array)
        digest.update(repr(values.shape).encode())
        digest.update(values.reshape(-1).view(np.uint8).data)
    return digest.digest()


def epoch_order(count: int, labels: Any, balance: float, rng: np.random.Generator) -> np.ndarray:
    """Draw ``count`` shuffled rows; within a class, rows are drawn equally often, but for one."""
    if labels is None or not balance:
        return rng.permutation(count)
    _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    shares = np.cumsum(sizes ** (1.0 - balance))
    quotas = np.diff(np.rint(shares / shares[-1] * count).astype(int), prepend=0)
    drawn = [
        np.resize(rng.permutation(np.flatnonzero(codes == code)), quota)
        for code, quota in enumerate(quotas)
    ]
    return rng.permutation(np.concatenate(drawn))
