"""WTCO: the lightest overlay in which the subscribers of each topic are connected."""

from ..parameters import Knob, Outline, Parameter, one_of

_OVERLAY = {
    "nodes": Knob(1000, "the number of nodes"),
    "topics": Knob(200, "the number of topics"),
    "min_topics": Knob(20, "the fewest topics of a node"),
    "max_topics": Knob(100, "the most topics of a node"),
    "popularity": Knob("uniform", "uniform, zipf or exponential"),
    "weights": Knob("space", "space (coordinates), clustered or unit"),
}
_PARAMETERS = {
    "diameters": Parameter(one_of("yes", "no", "auto"), "Measure topic diameters: yes, no, auto."),
    "trees": Parameter(one_of("yes", "no"), "Add each topic's forwarding tree: yes or no."),
}
_BASELINES = ("grmaw", "trmaw", "pdmaw", "pdrdmaw", "dcmaw", "gm")
OUTLINE = Outline(_BASELINES, {"overlay": _OVERLAY}, _PARAMETERS)
