"""Minimum cost subscriber satisfaction."""

from ..parameters import HEAVY_TOPICS, SOCIAL_FAMILIES, Knob, Outline

_BIN_PACKING = {
    "topics": Knob(200, "the number of items"),
    "lightest": Knob(0.2, "the smallest item, as a share of a machine"),
    "heaviest": Knob(0.35, "the largest item, as a share of a machine"),
}
_COVER = {
    "topics": Knob(4000, "the number of topics"),
    "subscribers": Knob(4000, "the number of subscribers"),
    "per_subscriber": Knob(4, "the topics of each subscriber"),
}
_FAMILIES = {**SOCIAL_FAMILIES, "heavy-topics": HEAVY_TOPICS, "bin-packing": _BIN_PACKING}
_BASELINES = ("gsp-cbp", "gsp-ffbp", "rsp-cbp", "rsp-ffbp")
OUTLINE = Outline(_BASELINES, _FAMILIES | {"cover": _COVER}, counts_moves=True)
