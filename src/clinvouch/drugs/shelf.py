"""What answering needs from a workspace: its documents, read once a process, and its models."""

import threading
from collections import OrderedDict
from functools import cached_property

from clinvouch.drugs.reading import Reading
from clinvouch.drugs.store import Entry, Store
from clinvouch.search.embedder import Embedder, load_embedder
from clinvouch.search.nli import NliModel, load_nli
from clinvouch.workspace import Workspace

_READINGS_KEPT = 128
_readings: OrderedDict[tuple[str, str], Reading] = OrderedDict()
_lock = threading.Lock()


class Shelf:
    def __init__(self, workspace: Workspace | None) -> None:
        self.workspace = workspace or Workspace()
        self.store = Store(self.workspace)

    @cached_property
    def nli(self) -> NliModel:
        return load_nli(self.workspace)

    @cached_property
    def embedder(self) -> Embedder:
        return load_embedder(self.workspace)

    def reading(self, entry: Entry) -> Reading:
        key = (entry.id, entry.digest)
        with _lock:
            _readings[key] = reading = _readings.pop(key, None) or Reading(self.store.read(entry.id))
            if len(_readings) > _READINGS_KEPT:
                _readings.popitem(last=False)
        return reading
