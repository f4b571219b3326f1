"""A MEDS folder, read where it is, one shard at a time."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import NDArray

from clinvouch.errors import InputError, NotFoundError
from clinvouch.parallel import map_parts
from clinvouch.patients.clock import parse_moment, to_ticks
from clinvouch.patients.gate import Inventory, Record, RecordReader
from clinvouch.patients.glossary import Glossary, Origin
from clinvouch.patients.history import History
from clinvouch.patients.parquet import read_parquet
from clinvouch.patients.periods import PERIODS_FILE, Period, read_periods
from clinvouch.patients.shards import Shard
from clinvouch.patients.stamping import Stamping
from clinvouch.terminology import Terminologies
from clinvouch.workspace import Workspace, notify, track

if TYPE_CHECKING:
    from clinvouch.parallel import Cluster

T = TypeVar("T")
R = TypeVar("R")

UNKNOWN_SUBJECT = "The subject is not in the dataset."
AFTER_DEATH = "The patient had died by the prediction time."
NOTHING_VISIBLE = "The prediction time is before the subject's first event."


@dataclass(frozen=True, slots=True)
class Survey:
    """What must be known of every shard before any history can be read."""

    subjects: tuple[NDArray[np.int64], ...]
    """Those of each shard."""
    stamping: Stamping


@dataclass(frozen=True, slots=True)
class Summary:
    subjects: int
    events: int
    codes: int
    shards: int
    described: dict[Origin, float]
    """The share of events whose description has each origin."""
    date_only: tuple[str, ...]
    missing_times: int
    """Events that have a null time and are not static facts. They are never shown."""
    mixed_units: int
    """Codes with numbers in more than one unit. Each unit is its own series."""


class Dataset:
    """MEDS 0.3 or 0.4. Keep one to answer many questions; it may be shared by threads, or pickled.

    `descriptions` is a table with the columns code and description, which overrides the metadata.
    """

    def __init__(
        self,
        folder: str | Path,
        *,
        descriptions: str | Path | None = None,
        workspace: Workspace | None = None,
    ) -> None:
        self.folder = Path(folder).expanduser().resolve()
        self.workspace = workspace or Workspace()
        for path in filter(None, [folder, descriptions]):
            if not Path(path).expanduser().exists():
                raise NotFoundError(f"{path} does not exist. Check the path.")
        found = (self.folder / "data").rglob("*.parquet")
        visible = (path for path in found if "/." not in f"/{path.relative_to(self.folder).as_posix()}")
        self.shards = tuple(sorted(path for path in visible if path.is_file()))
        if not self.shards:
            raise InputError(
                f"{folder} has no Parquet files under data/. Name the top folder of a MEDS dataset, or "
                "convert OMOP or FHIR with `clinvouch patients import`."
            )
        table = Path(descriptions).expanduser().resolve() if descriptions else None
        self.glossary = Glossary(self.folder / "metadata" / "codes.parquet", table, self.workspace)
        self._periods_file = self.folder / "metadata" / PERIODS_FILE
        self._last: Record | None = None

    def __getstate__(self) -> dict[str, object]:
        # The record that was last read is patient data, and must not travel with the dataset's description.
        return self.__dict__ | {"_last": None}

    @cached_property
    def survey(self) -> Survey:
        return self._survey(None)

    def survey_on(self, cluster: "Cluster") -> None:
        """Survey once, and not again in each worker."""
        if "survey" not in vars(self):
            self.survey = self._survey(cluster)

    def map(
        self, function: Callable[[T], R], parts: Sequence[T], cluster: "Cluster | None", doing: str
    ) -> Iterable[R]:
        """The results of a function that reads this dataset, for each part in order."""
        files = (*self.shards, *self.glossary.files, *filter(Path.is_file, [self._periods_file]))
        inputs = partial(_stamps, files, self.workspace)
        return track(map_parts(function, parts, cluster, inputs=inputs), doing, len(parts))

    def _survey(self, cluster: "Cluster | None") -> Survey:
        subjects, stamping = [], Stamping({}, 0)
        for in_shard, found in self.map(_survey_shard, self.shards, cluster, "Surveying"):
            subjects.append(in_shard)
            stamping = stamping.merge(found)
        self.refuse_split_subjects(subjects)
        if date_only := stamping.date_only:
            notify(f"Stamped only at midnight, so counted from 23:59:59: {_some(date_only)}.")
        if stamping.undated:
            notify(
                f"{stamping.undated:,} events have no time and are not known to hold from birth, so no "
                "prediction sees them. Give each the time from which it was known."
            )
        return Survey(tuple(subjects), stamping)

    @property
    def subjects(self) -> list[int]:
        return sorted(np.concatenate(self.survey.subjects).tolist())

    @cached_property
    def splits(self) -> dict[int, str]:
        """Each subject's split, where the dataset has any."""
        found = [self.folder / "metadata" / f"{name}_splits.parquet" for name in ("subject", "patient")]
        if not (path := next(filter(Path.is_file, found), None)):
            return {}
        try:
            rows = read_parquet(path)
            return {
                int(row["subject_id" if "subject_id" in row else "patient_id"]): str(row["split"])
                for row in rows
            }
        except (KeyError, TypeError, ValueError, OverflowError):
            raise InputError(f"{path} must have the columns subject_id and split.") from None

    @cached_property
    def periods(self) -> dict[int, list[Period]]:
        """Each subject's observation periods, where the dataset has any."""
        return read_periods(self._periods_file)

    def refuse_split_subjects(self, subjects: Iterable[NDArray[np.int64]]) -> None:
        """`subjects` holds those of each shard. Half a record would give wrong labels and evidence."""
        groups = list(subjects)
        ids, counts = np.unique(np.concatenate(groups), return_counts=True)
        if len(split := ids[counts > 1]):
            paths = [
                path for path, group in zip(self.shards, groups, strict=True) if np.isin(split, group).any()
            ]
            raise InputError(
                f"{len(split)} subject(s) have events in more than one shard "
                f"({_some([str(path.relative_to(self.folder)) for path in paths])}). MEDS keeps each "
                "subject in one file: merge or reshard these files."
            )

    def records(self, shard: Path, subjects: Iterable[int]) -> Iterator[Record]:
        return RecordReader(Shard(shard), self.survey.stamping, self.glossary).records(subjects)

    @cached_property
    def inventory(self) -> Inventory:
        """Of the shard with the most subjects, which stands for the rest."""
        shard = self.shards[int(np.argmax([len(each) for each in self.survey.subjects]))]
        return RecordReader(Shard(shard), self.survey.stamping, self.glossary).inventory()

    def history(self, subject: int, at: datetime | date | str) -> History:
        """What was known about a subject at a moment."""
        ticks = to_ticks(parse_moment(at))
        record = self._last
        if record is None or record.subject_id != subject:
            holders = (
                p for p, group in zip(self.shards, self.survey.subjects, strict=True) if subject in group
            )
            if (shard := next(holders, None)) is None:
                raise NotFoundError(
                    f"{UNKNOWN_SUBJECT} Check the id; an import lists its ids under metadata/."
                )
            record = self._last = next(self.records(shard, [subject]))
        history = record.before(ticks)
        if not history.has_begun:
            raise InputError(f"{NOTHING_VISIBLE} Give a later time.")
        return history

    def summary(self) -> Summary:
        """Size, the coverage of descriptions, and how times and units will be read."""
        events, units = Counter[str](), set[tuple[str, str]]()
        for shard in map(Shard, track(self.shards, "Counting")):
            codes = shard.code.values
            events += dict(zip(codes, np.bincount(shard.code.index).tolist(), strict=False))
            width = len(shard.unit.values)
            pairs = np.unique((shard.code.index * width + shard.unit.index)[~np.isnan(shard.value)])
            units.update((codes[pair // width], shard.unit.values[pair % width]) for pair in pairs)
        described = Counter[Origin]()
        for code, count in events.items():
            described[self.glossary.term(code).origin] += count
        return Summary(
            subjects=len(self.subjects),
            events=events.total(),
            codes=len(events),
            shards=len(self.shards),
            described={origin: count / events.total() for origin, count in described.most_common()},
            date_only=self.survey.stamping.date_only,
            missing_times=self.survey.stamping.undated,
            mixed_units=sum(count > 1 for count in Counter(code for code, _ in units).values()),
        )


Data = Dataset | str | Path


def as_dataset(data: Data, workspace: Workspace | None = None, cluster: "Cluster | None" = None) -> Dataset:
    dataset = data if isinstance(data, Dataset) else Dataset(data, workspace=workspace)
    if cluster:
        dataset.survey_on(cluster)
    return dataset


def _survey_shard(path: Path) -> tuple[NDArray[np.int64], Stamping]:
    shard = Shard(path)
    return shard.subjects(), Stamping.of(shard)


def _stamps(files: Iterable[Path], workspace: Workspace) -> object:
    """Changes when the files do, or the releases that describe their codes."""
    releases = sorted(release.fingerprint for release in Terminologies(workspace).current().values())
    return releases, [(stat.st_size, int(stat.st_mtime)) for stat in map(Path.stat, files)]


def _some(names: list[str] | tuple[str, ...], shown: int = 12) -> str:
    return ", ".join(names[:shown]) + (f" and {len(names) - shown} more" if len(names) > shown else "")
