"""Minimum cost subscriber satisfaction."""

from ..parameters import SOCIAL_FAMILIES, Outline

OUTLINE = Outline(("gsp-cbp", "gsp-ffbp", "rsp-cbp", "rsp-ffbp"), SOCIAL_FAMILIES)
