"""The spellings of a missing value. Each is folded: look a cell up as `fold(cell)`."""

_BY_PROGRAMS = "na|n/a|n.a.|n.a|#n/a|<na>|nan|nat|null|(null)|\\n|.|#value!|#div/0!|#null!|#num!"
_BY_PEOPLE = (
    "none|nil|missing|unknown|unk|blank|..|-|--|---|—|–|*|??|x|nd|n.d.|n/d|nr|k.a.|not available"
    "|not applicable|not done|not known|not measured|not recorded|no data"
)

BLANK = frozenset(["", "?"])
"""Missing, whatever a schema lists."""

MISSING = BLANK | frozenset(_BY_PROGRAMS.split("|"))
"""Missing in a column of any type."""

NO_NUMBER = MISSING | frozenset(_BY_PEOPLE.split("|"))
"""Missing among numbers and dates. Among categories, "none" is an answer like any other."""
