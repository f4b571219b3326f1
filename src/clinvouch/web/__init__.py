"""The review workbench, the JSON API and the FHIR terminology API, as one ASGI application."""
