"""Which of a dataset's codes a task's selection stands for."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from clinvouch.patients.codes import family_of, matches
from clinvouch.patients.glossary import Glossary
from clinvouch.patients.rules import Selection
from clinvouch.terminology import Code, system_label
from clinvouch.terminology.formats.meds_codes import parse_meds_code, standard_codes
from clinvouch.terminology.systems import ICD9CM, ICD10CM, ICD10PCS

_DIAGNOSES = {"ICD9CM", "ICD10CM"}
_ICD = {ICD9CM, ICD10CM, ICD10PCS}
_VALUE_SET = "the value set"


class Matcher:
    """An event matches by its own code, by the standard concept that it maps to, or by an ancestor of either.

    With `exact`, a written code matches only its own spelling.
    """

    def __init__(self, selection: Selection, glossary: Glossary, *, exact: bool = False) -> None:
        self._selection, self._glossary, self._exact = selection, glossary, exact
        self._codes_descend = selection.descendants is not False and not exact
        # A value set is already a list of all that its authors meant, and may leave out a member's child.
        self._members_descend = bool(selection.descendants)
        self._written = defaultdict[Code, set[str]](set)
        for text in () if exact else selection.codes:
            if "*" not in text and (code := parse_meds_code(text)):
                for each in glossary.below(code) if self._codes_descend else [code]:
                    self._written[each].add(text)
        self._members = {
            each: member
            for member in (selection.members if self._members_descend else ())
            for each in glossary.below(member)
        } | {member: member for member in selection.members}
        excluded = selection.excluding and not exact
        self._excluded = Matcher(Selection(codes=selection.excluding), glossary) if excluded else None

    @property
    def names(self) -> list[str]:
        """What is always reported, even if it matches nothing."""
        return [*self._selection.codes, *([_VALUE_SET] if self._members else [])]

    def picks(self, code: str) -> bool:
        return bool(self.names_for(code))

    def names_for(self, code: str) -> list[str]:
        """The codes and members of the selection that an event's code matches."""
        glossary, patterns = self._glossary, self._selection.codes
        spellings = {code} if self._exact else glossary.names(code, ancestors=self._codes_descend)
        fitting = [name for name in spellings if matches(name, patterns)]
        found = {pattern for name in fitting for pattern in patterns if matches(name, [pattern])}
        if self._written:
            own = _codes(code, spellings, ancestors=self._codes_descend)
            found.update(text for each in own for text in self._written.get(each, ()))
        if self._members:
            descend = self._members_descend
            own = _codes(code, glossary.names(code, ancestors=descend), ancestors=descend)
            for member in filter(None, map(self._members.get, own)):
                found |= {_VALUE_SET, f"{system_label(member.system)} {member.code}"}
        return [] if found and self._excluded and self._excluded.picks(code) else sorted(found)

    def uncovered(self, codes: Iterable[str]) -> set[str]:
        """Systems with no member, in a family of codes that also uses a member's: ICD-9 beside ICD-10.

        Written codes count as members if any is of the ICD, whose revisions long records mix.
        """
        written = set(filter(None, (parse_meds_code(text.rstrip("*")) for text in self._selection.codes)))
        if not self._selection.members and not any(each.system in _ICD for each in written):
            return set()
        covered = set(map(_part, self._selection.members | written))
        systems = {code: set(map(_part, self._glossary.standard_codes(code))) for code in codes}
        families = {family_of(code) for code, found in systems.items() if found & covered}
        # Importers make each revision of the ICD a family of its own.
        if families & _DIAGNOSES:
            families |= _DIAGNOSES
        return {
            system
            for code, found in systems.items()
            if family_of(code) in families and not found & covered and not self.picks(code)
            for system, _ in found
        }


def _part(code: Code) -> tuple[str, bool]:
    """The system, and whether the code is one of ICD-9-CM's procedures, which have two digits first."""
    return code.system, code.system == ICD9CM and len(code.code.partition(".")[0]) == 2


def _codes(code: str, names: Iterable[str], *, ancestors: bool) -> Iterator[Code]:
    """An ICD code spells out its ancestors, so they are known without the terminology."""
    for each in standard_codes(code, names):
        yield each
        if ancestors and each.system in (ICD9CM, ICD10CM):
            category, _, detail = each.code.partition(".")
            yield from (Code(each.system, f"{category}.{detail[:n]}".rstrip(".")) for n in range(len(detail)))
