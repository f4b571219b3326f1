"""`clinvouch patients`."""

from collections.abc import Callable

from cyclopts import App

from clinvouch.cli.patients import data, models

app = App(
    name="patients", help="Predict outcomes from patient records. A research tool, not a medical device."
)
_COMMANDS: list[Callable[..., None]] = [
    *(models.demo, data.import_, data.describe, data.tasks, data.label, data.evidence),
    *(models.train, models.predict, models.evaluate),
]
for _order, _command in enumerate(_COMMANDS):
    app.command(_command, sort_key=_order)
