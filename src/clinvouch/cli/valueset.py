"""`clinvouch valueset`. A command's module is imported only when that command is run."""

from cyclopts import App

app = App(name="valueset", help="Draft, check and maintain value sets.")

_COMMANDS = {
    "draft": ("valueset_draft", "Draft a value set from a title."),
    "audit": ("valueset_audit", "Find the missing and the suspect codes of a set."),
    "diff": ("valueset_maintain", "Compare two sets, or two versions of one."),
    "upgrade": ("valueset_maintain", "Show what a new release does to a set, or to the library."),
    "convert": ("valueset_convert", "Read sets in one format and write them in another."),
    "list": ("valueset_review", "List the sets under review, and their published versions."),
    "export": ("valueset_review", "Write a published version of a set, or its draft."),
    "apply": ("valueset_review", "Record the decisions on an edited review sheet."),
    "publish": ("valueset_review", "Sign a reviewed set as its next version."),
    "history": ("valueset_review", "Show who did what to a set."),
    "train": ("valueset_learning", "Fit the ranker to your own library."),
    "evaluate": ("valueset_learning", "Measure drafting on a library of known sets."),
}
for _order, (_name, (_module, _help)) in enumerate(_COMMANDS.items()):
    app.command(f"clinvouch.cli.{_module}:{_name}", name=_name, help=_help, sort_key=_order)
