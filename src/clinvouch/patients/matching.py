"""Which of a dataset's codes a task's selection stands for."""

from collections import defaultdict
from collections.abc import Iterable

from clinvouch.patients.codes import family_of, matches
from clinvouch.patients.glossary import Glossary
from clinvouch.patients.rules import Selection
from clinvouch.terminology import Code, system_label
from clinvouch.terminology.formats.meds_codes import parse_meds_code, standard_codes

_DIAGNOSES = {"ICD9CM", "ICD10CM"}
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
            found.update(
                text for each in standard_codes(code, spellings) for text in self._written.get(each, ())
            )
        if self._members:
            own = standard_codes(code, glossary.names(code, ancestors=self._members_descend))
            for member in filter(None, map(self._members.get, own)):
                found |= {_VALUE_SET, f"{system_label(member.system)} {member.code}"}
        return [] if found and self._excluded and self._excluded.picks(code) else sorted(found)

    def uncovered(self, codes: Iterable[str]) -> set[str]:
        """Systems with no member, in a family of codes that also uses a member's: ICD-9 beside ICD-10."""
        if not (covered := {member.system for member in self._selection.members}):
            return set()
        systems = {code: {each.system for each in self._glossary.standard_codes(code)} for code in codes}
        families = {family_of(code) for code, found in systems.items() if found & covered}
        # Importers make each revision of the ICD a family of its own.
        if families & _DIAGNOSES:
            families |= _DIAGNOSES
        return {
            system
            for code, found in systems.items()
            if family_of(code) in families and not found & covered and not self.picks(code)
            for system in found
        }
