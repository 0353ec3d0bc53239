"""Samples: smaller instances with the shape of a large one."""
