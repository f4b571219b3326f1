"""The workbench and HTTP APIs."""
