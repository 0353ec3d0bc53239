"""Integer programs, and the way from their solutions back to plans."""
