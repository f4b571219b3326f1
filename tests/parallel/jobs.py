"""Functions for workers to import."""

import os
import signal
from dataclasses import dataclass
from pathlib import Path

from clinvouch.errors import InputError
from clinvouch.workspace import notify


def square(folder, number):
    """Leaves a mark for each try, and refuses a number that has a file of its name."""
    with (folder / "tries").open("a") as tries:
        tries.write(f"{number}\n")
    if (folder / str(number)).exists():
        raise InputError(f"Not {number}.")
    notify(f"Squared {number}.")
    return number * number


@dataclass
class Fatal:
    """Predicts as `model` does, but the first worker to get halfway through a shard is killed."""

    model: object
    grave: Path

    @property
    def method(self):
        return self.model.method

    def predict(self, histories, dataset):
        for number, prediction in enumerate(self.model.predict(histories, dataset)):
            if number == 15:
                self._die_once()
            yield prediction

    def _die_once(self):
        try:
            with self.grave.open("x") as grave:
                grave.write(str(os.getpid()))
        except FileExistsError:
            return
        signal.raise_signal(signal.SIGKILL)
