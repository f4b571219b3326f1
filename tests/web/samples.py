"""An invented drug label and invented patients."""

import json
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq

from clinvouch import drugs
from clinvouch.files.sources import File

PREGNANCY = "Zorvatin is contraindicated in pregnancy."
SUBJECT = 2**60 + 1
"""Too large for a JavaScript number."""


def store_label():
    record = {
        "set_id": "11111111-2222-3333-4444-555555555555",
        "version": "1",
        "effective_time": "20260101",
        "openfda": {"brand_name": ["Zorvatin"], "generic_name": ["ZORVATIN"], "route": ["ORAL"]},
        # A character outside the basic plane would shift a highlight that counted in UTF-16.
        "indications_and_usage": [
            "Zorvatin is indicated for the treatment of gout. It is a \U0001d6fd blocker. <b>Bold</b>"
        ],
        "contraindications": [PREGNANCY],
    }
    drugs.import_documents(File.from_bytes("label.json", json.dumps(record).encode()))


def write_meds(folder):
    """Forty patients with two stays each. Those with a high creatinine are back within 30 days."""
    events = []
    for number in range(40):
        sick, admitted = number % 2 == 0, datetime(2020, 1, 1, 9) + timedelta(days=number)
        again = admitted + timedelta(days=12 if sick else 200)
        record = [
            (datetime(1950, 1, 1), "MEDS_BIRTH", None),
            (admitted, "HOSPITAL_ADMISSION", None),
            *(
                (admitted + timedelta(hours=hour), "LAB//creatinine", 1 + sick * hour / 10)
                for hour in (2, 20, 30)
            ),
            (admitted + timedelta(hours=40), f"DIAGNOSIS//{'heart failure' if sick else 'sprain'}", None),
            (admitted + timedelta(days=3), "HOSPITAL_DISCHARGE", None),
            (again, "HOSPITAL_ADMISSION", None),
            (again + timedelta(hours=1), "DIAGNOSIS//from the future", None),
        ]
        events += [(SUBJECT + number, *event) for event in record]
    types = {
        "subject_id": pa.int64(),
        "time": pa.timestamp("us"),
        "code": pa.string(),
        "numeric_value": pa.float32(),
    }
    (folder / "data").mkdir(parents=True)
    pq.write_table(
        pa.table(list(map(list, zip(*events, strict=True))), schema=pa.schema(types)),
        folder / "data" / "0.parquet",
    )
    return folder
