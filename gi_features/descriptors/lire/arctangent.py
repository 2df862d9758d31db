"""An arctangent that rounds as Java's does on every platform, and that vectorises.

The reduction and the coefficients are those of Sun's freely distributable library, fdlibm.
"""

import math

from gi_features._jit import kernel

_EVEN = (
    1.62858201153657823623e-02,
    4.97687799461593236017e-02,
    6.66107313738753120669e-02,
    9.09088713343650656196e-02,
    1.42857142725034663711e-01,
    3.33333333333329318027e-01,
)
_ODD = (
    -3.65315727442169155270e-02,
    -5.83357013379057348645e-02,
    -7.69187620504482999495e-02,
    -1.11111104054623557880e-01,
    -1.99999999998764832476e-01,
)


@kernel(forceinline=True)
def arctangent(slope: float) -> float:
    """Return the angle of a slope, which may be infinite."""
    size = abs(slope)
    # The angle is that of a nearby pivot, known to twice the precision, plus a small rest.
    if size < 7 / 16:
        pivot, angle, residue = 0.0, 0.0, 0.0
    elif size < 11 / 16:
        pivot, angle, residue = 0.5, 4.63647609000806093515e-01, 2.26987774529616870924e-17
    elif size < 19 / 16:
        pivot, angle, residue = 1.0, 7.85398163397448278999e-01, 3.06161699786838301793e-17
    else:
        pivot, angle, residue = 1.5, 9.82793723247329054082e-01, 1.39033110312309984516e-17
    rise, run = size - pivot, 1 + pivot * size
    if size >= 39 / 16:
        rise, run, angle, residue = -1.0, size, math.pi / 2, 6.12323399573676603587e-17
    rest = rise / run
    square = rest * rest
    fourth = square * square
    even, odd = _EVEN[0], _ODD[0]
    for term in range(1, len(_EVEN)):
        even = _EVEN[term] + fourth * even
    for term in range(1, len(_ODD)):
        odd = _ODD[term] + fourth * odd
    angle -= (rest * (square * even + fourth * odd) - residue) - rest
    return math.copysign(angle, slope)
