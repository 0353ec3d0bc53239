"""How a text file is written: its encoding, separator, header and number format.

Both readers, Arrow for instance tables and Spark for raw data, take these decisions from here.
`records` defines what a file means. The fast readers split only the files that `survey` finds
regular, on which they cannot differ from it.
"""
