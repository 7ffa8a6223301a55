"""The one definition of what is in force. Each name is an SQL condition on captures, which it knows as `c`.

A memory is *in force* unless it is hidden, superseded or only proposed. Nothing else is given to an agent unasked.
Search and lists also show superseded ones, with their mark. `marks.py` sets the columns that are read here.
"""

VISIBLE = "(NOT c.hidden AND c.kind != 'proposal')"
IN_FORCE = f"({VISIBLE} AND c.superseded_by IS NULL)"
HIDDEN = "(c.hidden AND c.kind != 'proposal')"
ANY = "1"
