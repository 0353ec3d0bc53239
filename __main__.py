"""``python -m pubsubopt``."""

from .cli.app import main

main()
