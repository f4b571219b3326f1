"""A read-only FHIR R4 terminology service over the published sets, the library and the releases."""
