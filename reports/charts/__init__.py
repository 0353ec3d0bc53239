"""The pictures of a report, as SVG whose size does not grow with the instance."""
