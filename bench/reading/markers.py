"""The usual ways of writing that a value is missing, in lower case."""

MISSING = frozenset(
    {"", "?", "-", "--", "---", "–", "—", ".", "..", "...", "\\n", "(blank)", "(null)", "<na>"}
    | {"na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "missing"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
# Among numbers these are gaps too, but among words they are levels like any other.
MISSING_NUMBER = MISSING | {"none", "nil", "unknown", "undefined", "n.d.", "nd"}
