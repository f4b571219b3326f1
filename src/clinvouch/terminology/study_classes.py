"""Drug classes as studies define their exposures: `drug_classes.ini`, refined by `study_classes.ini`."""

from configparser import ConfigParser
from dataclasses import dataclass
from functools import cache
from importlib.resources import files


@dataclass(frozen=True, slots=True)
class StudyClass:
    """See the data file for what each field means."""

    name: str
    called: tuple[str, ...]
    treats: tuple[str, ...]
    members: tuple[str, ...]
    includes: tuple[str, ...]
    stems: tuple[str, ...]
    without: tuple[str, ...]
    routes: tuple[str, ...]
    products: str


@cache
def study_classes() -> dict[str, StudyClass]:
    wide, exact = _read("drug_classes.ini"), _read("study_classes.ini")

    def listed(name: str, key: str) -> tuple[str, ...]:
        text = ",".join(source.get(name, key, fallback="") for source in (wide, exact))
        return tuple(filter(None, map(str.strip, text.split(","))))

    keys = ("called", "treats", "members", "includes", "stems", "without", "routes")
    return {
        name: StudyClass(
            name=name,
            products=exact.get(name, "products", fallback=""),
            **{key: listed(name, key) for key in keys},
        )
        for name in dict.fromkeys([*wide.sections(), *exact.sections()])
    }


def class_wordings() -> list[tuple[str, StudyClass]]:
    """Each name of each class. Of two that are alike, the later is the more exact."""
    exact, classes = _read("study_classes.ini"), study_classes()
    wide = [(wording, each) for each in classes.values() for wording in (*each.called, each.name)]
    return wide + [
        (wording.strip(), classes[name])
        for name in exact.sections()
        for wording in (name, *filter(None, exact.get(name, "called", fallback="").split(",")))
    ]


@cache
def _read(name: str) -> ConfigParser:
    parser = ConfigParser(interpolation=None)
    parser.read_string((files("clinvouch.terminology") / "data" / name).read_text("utf-8"))
    return parser
