"""Clinical AI that says only what it can show.

Each job is a subpackage, loaded on first use: `clinvouch.valuesets`, `clinvouch.patients` and
`clinvouch.drugs`. Importing the package opens no file and no socket.
"""

import os

import lazy_loader

__version__ = "0.3.0"

# Both libraries report usage by default, and read these variables when they are first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
