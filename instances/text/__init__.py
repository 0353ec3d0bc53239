"""Tables as people save them. Where two readings of a file give different results, we ask.

`files` turns bytes into text, `layout` finds the separator and the header, `delimited` has Arrow
split the rows, and `numbers` reads their cells. `rows` does this for every format.
"""
