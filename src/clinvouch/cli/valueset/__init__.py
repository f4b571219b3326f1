"""`clinvouch valueset`. A command's module is imported only when that command is run."""

from cyclopts import App

app = App(name="valueset", help="Draft, check and maintain value sets.")

_COMMANDS = {
    "draft": ("draft", "Draft a value set from a title."),
    "audit": ("audit", "Find the missing and the suspect codes of a set."),
    "diff": ("maintain", "Compare two sets, or two versions of one."),
    "upgrade": ("maintain", "Show what a new release does to a set, or to the library."),
    "convert": ("convert", "Read sets in one format and write them in another."),
    "combine": ("study", "Make the union, difference or overlap of sets."),
    "appendix": ("study", "Write a study's lists as one workbook, page or SQL script."),
    "list": ("review", "List the sets under review, and their published versions."),
    "export": ("review", "Write a published version of a set, or its draft."),
    "apply": ("review", "Record the decisions on an edited review sheet."),
    "rename": ("review", "Change the title of a set under review."),
    "undo": ("review", "Withdraw your last step in a set under review."),
    "publish": ("review", "Sign a reviewed set as its next version."),
    "history": ("review", "Show who did what to a set."),
    "train": ("learning", "Fit the ranker to your own library."),
    "evaluate": ("learning", "Measure drafting on a library of known sets."),
}
for _order, (_name, (_module, _help)) in enumerate(_COMMANDS.items()):
    app.command(f"clinvouch.cli.valueset.{_module}:{_name}", name=_name, help=_help, sort_key=_order)
