"""From linked pairs to families of images."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, dijkstra

_LARGE_SHARE = 0.1
_LARGE_COUNT = 50
_SHORTEST_PIECE = 8  # in links; copies of one image lie fewer apart, however many they are


def components(count: int, links: np.ndarray) -> np.ndarray:
    """Number the sets of images that the links, an array of pairs, connect."""
    return connected_components(_graph(count, links), directed=False)[1].astype(np.int64)


def cut_chains(count: int, links: np.ndarray) -> np.ndarray:
    """Number the connected sets, cutting those that are both large and long into stretches.

    The ends of such a chain have nothing in common, and kept whole it would leave little to split.
    """
    families = components(count, links)
    large = max(_LARGE_COUNT, _LARGE_SHARE * count)
    for family in np.flatnonzero(np.bincount(families) > large):
        members = np.flatnonzero(families == family)
        end = members[_steps_from(members[0], count, links)[members].argmax()]
        steps = _steps_from(end, count, links)[members]
        within = np.cumsum(np.bincount(steps))
        start, taken = 0, 0
        for step in range(len(within) - _SHORTEST_PIECE):
            if step + 1 - start >= _SHORTEST_PIECE and within[step] - taken >= large:
                start, taken = step + 1, within[step]
                families[members[steps >= start]] = families.max() + 1
    return families


def _graph(count: int, links: np.ndarray) -> coo_array:
    return coo_array((np.ones(len(links)), links.T.astype(np.int32)), (count, count))


def _steps_from(image: int, count: int, links: np.ndarray) -> np.ndarray:
    steps = dijkstra(_graph(count, links), directed=False, indices=image, unweighted=True)
    return np.nan_to_num(steps, posinf=0).astype(np.int64)
