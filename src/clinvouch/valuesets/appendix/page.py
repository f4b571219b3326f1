"""An appendix as one HTML file, which loads nothing and prints well."""

from typing import IO

from jinja2 import Environment, PackageLoader, StrictUndefined

from clinvouch.valuesets.appendix.content import Appendix


def write_appendix_page(appendix: Appendix, target: IO[bytes]) -> None:
    templates = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.get_template("page.html").stream(appendix=appendix).dump(target, encoding="utf-8")
