"""Patient vectors that the user made elsewhere, such as CLMBR's."""

from bisect import bisect_right
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from clinvouch.errors import InputError
from clinvouch.patients.clock import parse_moment, to_ticks
from clinvouch.patients.labels import read_rows


class PatientVectors:
    """Parquet with `subject_id`, `prediction_time` and one column of lists of numbers.

    A vector must have been computed from events up to its own time. That cannot be checked here.
    """

    def __init__(self, path: str | Path) -> None:
        found: dict[tuple[int, int], NDArray[np.float32]] = {}
        for place, row in read_rows(Path(path).expanduser()):
            lists = [cell for cell in row.values() if isinstance(cell, list)]
            try:
                (vector,) = (np.array(cells, np.float32) for cells in lists)
                found[int(row["subject_id"]), to_ticks(parse_moment(row["prediction_time"]))] = vector
            except (KeyError, TypeError, ValueError, OverflowError, InputError):
                raise InputError(
                    f"{place} must be Parquet with a subject_id, a prediction_time and one list of numbers."
                ) from None
        if [len(shape) for shape in {vector.shape for vector in found.values()}] != [1]:
            raise InputError(f"{path} must hold vectors, all of one length.")
        self._moments = sorted(found)
        self._vectors = np.array([found[moment] for moment in self._moments])
        self.width: int = self._vectors.shape[1]

    def latest(self, subject: int, at: int) -> NDArray[np.float32] | None:
        """The subject's last vector at or before a time."""
        row = bisect_right(self._moments, (subject, at)) - 1
        return self._vectors[row] if row >= 0 and self._moments[row][0] == subject else None
