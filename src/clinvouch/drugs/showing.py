"""What was understood of a drug's labels, in words that a pharmacist can check against the quotes."""

from dataclasses import dataclass

from clinvouch.drugs.conditions import describe
from clinvouch.drugs.labels import Label, Labels
from clinvouch.drugs.parsing.regimens import Stage
from clinvouch.drugs.parsing.stances import Stance
from clinvouch.drugs.results import Evidence
from clinvouch.errors import NotFoundError
from clinvouch.workspace import Workspace


@dataclass(frozen=True, slots=True, kw_only=True)
class ShownDose:
    stage: str
    """start, loading, usual, raised, increment or maximum; empty where the label does not say."""
    dose: str
    use: str
    patients: str
    evidence: Evidence


@dataclass(frozen=True, slots=True, kw_only=True)
class ShownRestriction:
    strength: Stance
    trigger: str
    exception: str
    evidence: Evidence


@dataclass(frozen=True, slots=True, kw_only=True)
class LabelFacts:
    document: str
    title: str
    doses: tuple[ShownDose, ...]
    restrictions: tuple[ShownRestriction, ...]
    """The strictest first."""


def show(name: str, *, workspace: Workspace | None = None) -> list[LabelFacts]:
    """The facts of each stored label that `name` may mean. One that a label repeats is given once."""
    labels = Labels(workspace)
    drugs = labels.names.find(name, unknown=True)
    if found := [_facts(label) for drug in drugs for label in labels.of(drug)]:
        return found
    missing = labels.names.missing(drugs[0]) if drugs else None
    near = f" Did you mean {' or '.join(missing.near)}?" if missing and missing.near else ""
    command = missing.command if missing else "clinvouch drugs fetch NAME"
    raise NotFoundError(f"No label is stored for {name!r}.{near} To get one: {command}")


def _facts(label: Label) -> LabelFacts:
    doses: dict[object, ShownDose] = {}
    for dose in label.facts.doses:
        shown = ShownDose(
            stage="" if dose.regimen.stage is Stage.UNSAID else dose.regimen.stage,
            dose=str(dose.regimen),
            use=dose.use.text,
            patients=describe(dose.patients),
            evidence=label.passages[dose.passage].evidence(),
        )
        doses.setdefault((shown.stage, shown.dose, dose.use.terms, dose.patients), shown)
    restrictions: dict[object, ShownRestriction] = {}
    for each in sorted(
        label.facts.restrictions, key=lambda restriction: list(Stance).index(restriction.strength)
    ):
        evidence = label.passages[each.passage].evidence()
        restriction = ShownRestriction(
            strength=each.strength,
            trigger=describe(each.triggers),
            exception=each.exception,
            evidence=evidence,
        )
        restrictions.setdefault((each.strength, each.triggers), restriction)
    document = label.document
    return LabelFacts(
        document=document.id,
        title=document.title,
        doses=tuple(doses.values()),
        restrictions=tuple(restrictions.values()),
    )
