import numpy as np
import pytest

import gi_features as gi
from gi_features.descriptors import lbp_interpolation
from gi_features.descriptors.lbp_sampling import ellipse
from tests.descriptors import lbp_reference as naive


def test_interpolation_is_exact_at_any_position(rng):
    upper, lower = np.hstack(
        [rng.choice(levels, (2, 700)) for levels in (256, [0, 255], [0, 1, 2], [253, 254, 255])]
    ).astype(np.uint8)
    count, step = len(upper) - 1, naive.STEP
    floors, fine = np.empty((4, count), np.uint8), np.empty((4, count), np.int16)
    for _ in range(400):
        y, x = rng.choice([0, 1, 25_000, 49_999, 50_000, *rng.integers(50_000, size=8)], 2).tolist()
        weights = lbp_interpolation.cell_weights(y, x)
        lbp_interpolation.interpolate_floors(upper, lower, count, weights, floors)
        lbp_interpolation.interpolate_finely(upper, lower, count, weights, fine)
        down = np.array([[y], [y], [step - y], [step - y]])
        right = np.array([[x], [step - x], [x], [step - x]])
        top, bottom = ((step - right) * row[:-1] + right * row[1:] for row in (upper, lower))
        exact = (step - down) * top + down * bottom
        np.testing.assert_array_equal(floors, exact // naive.LEVEL)
        np.testing.assert_array_equal(fine, naive.sixty_fourths(exact))


@pytest.mark.parametrize("shape", [(19, 19), (150, 301), (21, 4500), (2100, 19)])
@pytest.mark.parametrize(
    "geometry", [(8, 1, 1, 0), (8, 1.5, 1.5, 0), (5, 2, 2, 0), (12, 9, 9, 0), (9, 4, 1.3, 33)]
)
def test_signs_and_differences_across_block_edges(rng, shape, geometry):
    image, ring = naive.scene(rng, shape), ellipse(*geometry)
    points, major, minor, angle = geometry
    expected, _ = naive.sample(image, None, points, major, None if minor == major else minor, angle)
    inside = ring.inside(gi.Frame(image)) == 1
    bits = np.unpackbits(ring.signs(image), axis=0, count=points, bitorder="little")
    np.testing.assert_array_equal(bits.T[inside], expected >= 0)
    blocks = [block.T[inside[span]] for span, block in ring.differences(image)]
    np.testing.assert_array_equal(np.vstack(blocks), naive.sixty_fourths(expected))


def test_the_shortcut_at_radius_one_is_exact_beside_every_boundary():
    centre, sides = np.indices((256, 511)).reshape(2, -1)
    boundary = centre - (sides - 2 * centre) * 29289 // 70711
    for corner in (boundary.clip(0, 255), (boundary - 1).clip(0, 255)):
        one, other = sides // 2, sides - sides // 2
        blocks = np.array([[corner, one, corner], [other, centre, other], [corner, one, corner]])
        image = blocks.transpose(2, 0, 1).reshape(-1, 3).astype(np.uint8)
        expected = naive.sample(image, None, 8, 1)[0][::3] >= 0
        codes = gi.lbp_codes(image, method="default")[1::3, 1]
        np.testing.assert_array_equal(codes, expected @ 2 ** np.arange(8))
