from dataclasses import astuple
from itertools import combinations

import numpy as np
import pytest

from viewer.effects.activity import Role
from viewer.graph.scene import CATEGORY_COLOURS
from viewer.gui.kit.theme import DARK, LIGHT
from viewer.present.marks import STYLES


def lightness(colour):
    linear = (np.array(list(bytes.fromhex(colour[1:]))) / 255) ** 2.2
    return 116 * (linear @ [0.2126, 0.7152, 0.0722]) ** (1 / 3) - 16


@pytest.mark.parametrize("theme", [LIGHT, DARK], ids=lambda theme: theme.name)
def test_marks_are_told_apart_without_hue_and_borrow_no_colour(theme):
    colours = {role: getattr(STYLES[role], theme.name) for role in Role}
    for a, b in combinations(Role, 2):
        if STYLES[a][:2] == STYLES[b][:2]:
            assert abs(lightness(colours[a]) - lightness(colours[b])) > 10, (a, b)
    assert not set(colours.values()) & {*astuple(theme), *CATEGORY_COLOURS.values()}
