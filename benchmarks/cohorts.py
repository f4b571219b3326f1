"""Generated MEDS datasets for timing. Their values mean nothing."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

_CODES = pa.array(["HOSPITAL_ADMISSION", "HOSPITAL_DISCHARGE", *(f"LAB//test {n}" for n in range(500))])
_HOUR = 3_600_000_000


def write_shard(folder, number, *, patients, events):
    """Each patient has hourly results, and near their end one stay of 2 or 9 days. Ids follow `number`."""
    chance, size = np.random.default_rng(number), patients * events
    code = chance.integers(2, len(_CODES), (patients, events), np.int32)
    code[:, -250] = 0
    code[np.arange(patients), -250 + 24 * chance.choice([2, 9], patients)] = 1
    hours = np.tile(np.arange(-events, 0), patients)
    table = pa.table(
        {
            "subject_id": np.repeat(number * patients + np.arange(patients), events),
            "time": (np.datetime64("2020-01-01T00:30", "us") + hours * _HOUR),
            "code": _CODES.take(code.ravel()),
            "numeric_value": pa.array(chance.random(size, np.float32).round(2), mask=code.ravel() % 3 < 2),
        }
    )
    (folder / "data").mkdir(parents=True, exist_ok=True)
    pq.write_table(table, folder / "data" / f"{number}.parquet")
