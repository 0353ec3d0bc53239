"""The papers' heuristics and our searches: arrays in, plans out."""
