"""Each problem's instance, plan and checker. A checker shares no code with a solver."""
