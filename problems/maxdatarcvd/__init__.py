"""The most data that a fixed fleet can deliver."""

from ..parameters import HEAVY_TOPICS, SOCIAL_FAMILIES, Knob, Outline

_LAMBERT = {
    "publishers": Knob(100, "the number of publishers"),
    "subscribers": Knob(100, "the number of subscribers"),
    "per_subscriber": Knob(5, "the publishers of each subscriber"),
    "rates": Knob("homogeneous", "homogeneous (10), low (8 to 19) or high (1 to 19)"),
}
_FAMILIES = {"lambert": _LAMBERT, "heavy-topics": HEAVY_TOPICS, **SOCIAL_FAMILIES}
OUTLINE = Outline(("gs", "mkpbs"), _FAMILIES, counts_moves=True)
