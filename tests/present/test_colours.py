"""One meaning a colour, in both themes and for colour-blind eyes. A distance of 2 in Oklab is just noticeable."""

from itertools import combinations

import numpy as np
import pytest

from viewer.effects.activity import Role
from viewer.graph.scene import CATEGORY_COLOURS
from viewer.model.sections import Category
from viewer.present.marks import STYLES
from viewer.present.palette import DARK, LIGHT

# Machado, Oliveira and Fernandes (2009) at full severity, on linear sRGB.
EYES = {
    "typical": np.eye(3),
    "protan": [[0.152286, 1.052583, -0.204868], [0.114503, 0.786281, 0.099216], [-0.003882, -0.048116, 1.051998]],
    "deutan": [[0.367322, 0.860646, -0.227968], [0.280085, 0.672501, 0.047413], [-0.011820, 0.042940, 0.968881]],
    "tritan": [[1.255528, -0.076749, -0.178779], [-0.078411, 0.930809, 0.147602], [0.004733, 0.691367, 0.303900]],
}
TO_CONES = [[0.412221, 0.536333, 0.051446], [0.211903, 0.680700, 0.107397], [0.088302, 0.281719, 0.629979]]
TO_OKLAB = [[0.210454, 0.793618, -0.004072], [1.977998, -2.428592, 0.450594], [0.025904, 0.782772, -0.808676]]
APART = 6
TONES = ("good", "bad", "doubt", "a", "b")
# The other roles are greys, which their form and height tell apart.
COLOURED_ROLES = (Role.SCRATCH, Role.RUN, Role.TEST, Role.OUTSIDE)
both_themes = pytest.mark.parametrize("theme", [LIGHT, DARK], ids=lambda theme: theme.name)


def linear(colour):
    values = np.array(list(bytes.fromhex(colour[1:]))) / 255
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def distance(a, b, eye="typical"):
    seen = [TO_OKLAB @ np.cbrt(TO_CONES @ np.clip(EYES[eye] @ linear(colour), 0, 1)) for colour in (a, b)]
    return 100 * np.linalg.norm(seen[0] - seen[1])


def contrast(a, b):
    darker, lighter = sorted(linear(colour) @ [0.2126, 0.7152, 0.0722] + 0.05 for colour in (a, b))
    return lighter / darker


def too_alike(colours, eye="typical"):
    return [(a, b) for a, b in combinations(colours, 2) if distance(colours[a], colours[b], eye) < APART]


def test_the_simulation_confuses_what_colour_blind_eyes_do():
    colours = {"red": "#c42b2f", "green": "#4f7a1d"}
    assert not too_alike(colours) and too_alike(colours, "deutan")


@both_themes
def test_no_two_meanings_share_a_colour(theme):
    meanings = {name: getattr(theme, name) for name in (*TONES, "accent")} | CATEGORY_COLOURS
    meanings[Category.ENVIRONMENT] = theme.environment
    assert not too_alike(meanings | {role: getattr(STYLES[role], theme.name) for role in COLOURED_ROLES})


@both_themes
@pytest.mark.parametrize("eye", EYES)
def test_colours_that_stand_side_by_side_differ_for_every_eye(theme, eye):
    assert not too_alike({name: getattr(theme, name) for name in TONES}, eye)
    assert not too_alike(CATEGORY_COLOURS, eye)
    for shape in {style[:2] for style in STYLES.values()}:
        assert not too_alike({r: getattr(style, theme.name) for r, style in STYLES.items() if style[:2] == shape}, eye)


@both_themes
def test_coloured_text_can_be_read(theme):
    for tone in (*TONES, "plain"):
        ink, fill = theme.tone(tone)
        assert min(contrast(ink, ground) for ground in (theme.background, theme.surface, fill)) >= 4.5, tone
    assert min(contrast("#ffffff", badge) for badge in CATEGORY_COLOURS.values()) >= 4.5
