"""What a user can say about a table of codes, where its header does not."""

from collections.abc import Sequence
from dataclasses import dataclass

NO_CATEGORIES = "none"


@dataclass(frozen=True, kw_only=True)
class ListLayout:
    """How to read CSV and Excel lists.

    Parameters
    ----------
    column
        The header of a column of codes; may be repeated.
    category
        The header of the column that divides a list into sets, or none to read it as one.
    subcodes
        Take each ICD or ATC code of a list with its subdivisions, so that I50 means I50*.
    """

    column: Sequence[str] = ()
    category: str | None = None
    subcodes: bool = False
