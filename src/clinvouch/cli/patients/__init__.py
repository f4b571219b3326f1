"""`clinvouch patients`."""

from cyclopts import App

from clinvouch.cli.patients import data, models

app = App(
    name="patients", help="Predict outcomes from patient records. A research tool, not a medical device."
)
for _order, _command in enumerate(
    [
        models.demo,
        data.import_,
        data.describe,
        data.tasks,
        data.label,
        data.evidence,
        models.train,
        models.predict,
        models.evaluate,
    ]
):
    app.command(_command, sort_key=_order)
