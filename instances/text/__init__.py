"""Tables as people save them. Where two readings of a file give different results, we ask.

`files` turns bytes into text, `layout` finds the separator and the header, `source` finds the
columns, `delimited` has Arrow split the rows, and `rows` checks them and reads their numbers.
"""
