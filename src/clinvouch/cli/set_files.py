"""Reading the value sets that a command is given."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from clinvouch import terminology
from clinvouch.terminology.codes import CodeSet
from clinvouch.terminology.formats.layout import ListLayout

Layout = Annotated[ListLayout | None, Parameter(name="*", negative=(), consume_multiple=False)]


def in_library(id_or_url: str) -> CodeSet | None:
    from clinvouch.valuesets.library import Library

    return Library().find(id_or_url)


def read_named(name: str, system: str | None, layout: ListLayout | None) -> list[CodeSet]:
    """The sets of a file, or else the library's set with this id."""
    if not Path(name).expanduser().exists() and (stored := in_library(name)):
        return [stored]
    return list(terminology.read_sets(name, system=system, layout=layout, find_set=in_library))
