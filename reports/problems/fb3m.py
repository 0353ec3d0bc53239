"""The words and picture of F-B3M."""

from . import Words
from .b3m import budget_chart

WORDS = Words(
    "How much of the subscribers' needs can the budget meet?",
    "need met",
    lambda value, _: f"meets {value} subscribers' worth of needs within the budget",
    budget_chart,
)
