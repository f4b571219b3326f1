"""HL7's cases for terminology servers, run against /fhir.

    python benchmarks/fhir_conformance.py DATA/fhir-tx-tests [--failures]

The cases are the `tests` folder of HL7/fhir-tx-ecosystem-ig. A suite's resources go with each request as
`tx-resource`, as HL7's own runner sends them. The cases are R5, so our R4 extensions are converted first.
Two scores are given: exact, and with any wording, which ignores the text of messages and the ids that HL7's
reference server gives to its own.
"""

import argparse
import json
import re
import tempfile
from pathlib import Path

from fastapi.testclient import TestClient

from clinvouch.web.app import create_app
from clinvouch.workspace import Workspace

SUITES = ("simple-cases", "validation", "inactive", "case", "exclude", "metadata")

_PATHS = {
    "expand": "/fhir/ValueSet/$expand",
    "validate-code": "/fhir/ValueSet/$validate-code",
    "cs-validate-code": "/fhir/CodeSystem/$validate-code",
    "lookup": "/fhir/CodeSystem/$lookup",
    "metadata": "/fhir/metadata",
    "term-caps": "/fhir/metadata?mode=terminology",
}
_FROM_R5 = "http://hl7.org/fhir/5.0/StructureDefinition/extension-ValueSet.expansion"
_WILDCARDS = {
    "$id$": r"[A-Za-z0-9.-]{1,64}",
    "$uuid$": r"urn:uuid:[0-9a-f-]{36}",
    "$instant$": r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)",
    "$date$": r"\d{4}(-\d\d){0,2}(T.*)?",
    "$version$": r"\d+\.\d+\.\d+",
    "$semver$": r"\d+\.\d+\.\d+.*",
    "$url$": r"https?://\S+",
    "$token$": r"\S+",
    "$string$": r".+",
}


def read(path):
    return json.loads(path.read_text(encoding="utf-8-sig"))


def run_suite(client, folder, name):
    """For each general case, its first difference with exact wording and with any; None is a pass."""
    suite = next(suite for suite in read(folder / "test-cases.json")["suites"] if suite["name"] == name)
    setup = [{"name": "tx-resource", "resource": read(folder / path)} for path in suite["setup"]]
    return {
        case["name"]: _run_case(client, folder, case, setup) for case in suite["tests"] if "mode" not in case
    }


def _run_case(client, folder, case, setup):
    path, headers = _PATHS[case["operation"]], {"Accept-Language": case.get("Accept-Language", "")}
    if "request" in case:
        request = read(folder / case["request"])
        request["parameter"] += setup
        response = client.post(path, json=request, headers=headers)
    else:
        response = client.get(path)
    if str(response.status_code)[0] != case.get("http-code", "2xx")[0]:
        return (f"HTTP {response.status_code}: {response.text[:300]}",) * 2
    expected, actual = read(folder / case["response"]), _as_r5(response.json())
    # A statement of capabilities may say more than its template does.
    return tuple(
        Template(any_wording, "request" not in case).difference(expected, actual)
        for any_wording in (False, True)
    )


def _as_r5(resource):
    expansion = resource.get("expansion", {})
    for element in (expansion, *expansion.get("contains", ())):
        for extension in element.pop("extension", ()):
            assert extension["url"].startswith(_FROM_R5)
            parts = ((part.pop("url"), *part.popitem()) for part in extension["extension"])
            element.setdefault("property", []).append(
                {key if url == "value" else url: v for url, key, v in parts}
            )
    return resource


class Template:
    """HL7's expected responses: arrays have no order, and `$` marks what may vary."""

    def __init__(self, any_wording, extras_allowed):
        self.any_wording, self.extras_allowed = any_wording, extras_allowed

    def difference(self, expected, actual, path=""):
        if isinstance(expected, dict) and isinstance(actual, dict):
            return self._of_objects(expected, actual, path)
        if isinstance(expected, list) and isinstance(actual, list):
            return self._of_arrays(expected, actual, path)
        if isinstance(expected, str) and isinstance(actual, str):
            return None if _fits(expected, actual) else f"{path}: {actual!r} is not {expected!r}"
        same = type(expected) is type(actual) and expected == actual
        return None if same else f"{path}: {actual!r} is not {expected!r}"

    def _of_objects(self, expected, actual, path):
        if self.any_wording and expected.get("name") == "message":
            expected = expected | {"valueString": "$string$"}
        if self.any_wording and path.endswith(".details"):
            expected = expected | {"text": "$string$"}
        if self.any_wording and path.endswith(".issue"):
            expected = {key: value for key, value in expected.items() if key != "extension"}
        if (extra := actual.keys() - expected.keys()) and not self.extras_allowed:
            return f"{path}: unexpected {sorted(extra)}"
        for key, value in expected.items():
            if key.startswith("$") or (
                key not in actual and key in expected.get("$optional-properties$", ())
            ):
                continue
            if found := self.difference(
                value, actual.get(key, [] if isinstance(value, list) else None), f"{path}.{key}"
            ):
                return found
        return None

    def _of_arrays(self, expected, actual, path):
        unmatched = list(actual)
        for item in sorted(expected, key=_is_optional):
            matches = [each for each in unmatched if not self.difference(item, each, path)]
            if matches:
                unmatched.remove(matches[0])
            elif not _is_optional(item):
                return f"{path}: nothing matches {json.dumps(item)[:400]} among {json.dumps(unmatched)[:600]}"
        return (
            f"{path}: unexpected {json.dumps(unmatched)[:400]}"
            if unmatched and not self.extras_allowed
            else None
        )


def _is_optional(item):
    return isinstance(item, dict) and "$optional$" in item


def _fits(expected, actual):
    if expected in _WILDCARDS:
        return bool(re.fullmatch(_WILDCARDS[expected], actual))
    if found := re.fullmatch(r"\$(?:external:\d+:?|fragments:)(.*)\$", expected):
        return all(fragment.lower() in actual.lower() for fragment in found[1].split("|"))
    return expected == actual


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--failures", action="store_true", help="say why each case fails")
    arguments = parser.parse_args()
    print("| Suite | Cases | Exact | Any wording |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as home:
        client = TestClient(create_app(workspace=Workspace(home)), "http://127.0.0.1")
        for suite in SUITES:
            results = run_suite(client, arguments.folder, suite)
            exact, worded = (sum(each[which] is None for each in results.values()) for which in (0, 1))
            print(f"| {suite} | {len(results)} | {exact} | {worded} |")
            for name, (strict, loose) in results.items() if arguments.failures else ():
                if strict:
                    print(f"    {name}: {(loose or 'wording')[:400]}")


if __name__ == "__main__":
    main()
