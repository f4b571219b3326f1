"""What the service says of itself."""

from datetime import UTC, datetime
from itertools import groupby

import clinvouch
from clinvouch.terminology.formats.fhir_writer import Resource
from clinvouch.terminology.formats.fields import filled
from clinvouch.terminology.store import Terminologies
from clinvouch.web.fhir import expansion, searching
from clinvouch.web.fhir.outcomes import FhirResponse
from clinvouch.workspace import Workspace


def capability_statement(base: str) -> Resource:
    value_sets = {
        "type": "ValueSet",
        "interaction": [{"code": code} for code in ("read", "vread", "search-type")],
        "searchParam": [{"name": name, "type": kind} for name, kind in searching.PARAMETERS.items()],
        "operation": _operations("ValueSet", "expand", "validate-code"),
    }
    code_systems = {
        "type": "CodeSystem",
        "operation": _operations("CodeSystem", "lookup", "subsumes", "validate-code"),
    }
    return _common("CapabilityStatement", base) | {
        "instantiates": ["http://hl7.org/fhir/CapabilityStatement/terminology-server"],
        "fhirVersion": "4.0.1",
        "format": [FhirResponse.media_type],
        "rest": [{"mode": "server", "resource": [code_systems, value_sets]}],
    }


def terminology_capabilities(base: str, workspace: Workspace) -> Resource:
    terminologies = Terminologies(workspace)
    current = terminologies.current()
    systems = [
        filled(uri=system, version=[filled(code=r.version, isDefault=r == current[system]) for r in releases])
        for system, releases in groupby(terminologies.releases(), lambda release: release.system)
    ]
    return _common("TerminologyCapabilities", base) | {
        "codeSystem": systems,
        "expansion": {
            "hierarchical": False,
            "paging": True,
            "parameter": [{"name": name} for name in expansion.PARAMETERS],
            "textFilter": "Every word must occur in the code or its display, in any case.",
        },
    }


def _common(kind: str, base: str) -> Resource:
    return {
        "resourceType": kind,
        "url": f"{base}/metadata",
        "version": clinvouch.__version__,
        "name": "Clinvouch",
        "title": "Clinvouch terminology service",
        "status": "active",
        "date": datetime.now(UTC).date().isoformat(),
        "kind": "instance",
        "software": {"name": "Clinvouch", "version": clinvouch.__version__},
        "implementation": {"description": "The value sets and releases of one workspace", "url": base},
    }


def _operations(resource: str, *names: str) -> list[Resource]:
    return [
        {"name": name, "definition": f"http://hl7.org/fhir/OperationDefinition/{resource}-{name}"}
        for name in names
    ]
