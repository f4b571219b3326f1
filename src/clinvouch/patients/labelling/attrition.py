"""Why candidates get no label, and what each of a task's codes matched."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum


class Dropped(StrEnum):
    """In the order in which they are tried."""

    NO_TIME = "events with no time"
    NO_LENGTH = "stays of no length"
    OVERLAP = "stays joined to one that they overlap"
    NO_END = "stays with no end"
    NO_NUMBER = "results with no number"
    UNIT = "results in a unit that the task does not list"
    BOUND = "results whose bound, such as <9, fits several classes"
    NOTHING_BEFORE = "results with nothing before them"
    REPEAT = "events that give the same prediction time as another"
    NOT_FIRST = "events after the patient's first"
    WASHOUT = "events too soon after another"
    AGE = "patients of another age, or of none"
    UNOBSERVED = "times outside any observation period"
    NEW_PATIENT = "patients with too little prior observation"
    LACKS = "patients who lack a required event"
    EXCLUDED = "patients with an excluding event"
    NEVER_KNOWN = "events that no prediction would see"
    SAME_DAY = "stays that ended on the day they began"
    DEAD = "times after death"
    ENDED = "stays or windows that had already ended"
    AFTER_OUTCOME = "times after the first outcome"
    IN_GAP = "outcomes before the window opens"
    UNORDERED = "outcomes dated on the day of the prediction, with no time"
    DIED = "patients who died in the window without the outcome"
    CENSORED = "negatives whose record ends before the window does"
    UNTESTED = "negatives with no result in the window that could show the outcome"


@dataclass(slots=True)
class Tally:
    """The counts of one shard, or of several."""

    dropped: Counter[str] = field(default_factory=Counter)
    """By reason, in the order of the steps."""
    events: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By the part of the rule, such as `outcome`, and the code as the task writes it."""
    subjects: Counter[tuple[str, str]] = field(default_factory=Counter)
    doubts: Counter[str] = field(default_factory=Counter)
    """What was kept or passed over although it may make a label wrong."""
    uncovered: set[str] = field(default_factory=set)
    """The systems that a value set lacks, though they are used for the kind of event that it matched."""

    def add(self, other: "Tally") -> None:
        self.dropped.update(other.dropped)
        self.events.update(other.events)
        self.subjects.update(other.subjects)
        self.doubts.update(other.doubts)
        self.uncovered |= other.uncovered
