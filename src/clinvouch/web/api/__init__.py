"""The JSON API. A route parses, calls the library and renders."""
