"""Times of storage for staged rows that were not yet known at the time that they bear."""

from datetime import timedelta

from clinvouch.patients.codes import BIRTH
from clinvouch.terminology.staging import Sql
from clinvouch.workspace import notify

_NEVER = "TIMESTAMP '9999-12-31 23:59:59'"
# No place's day ends later than this after UTC's.
_FURTHEST_WEST = timedelta(hours=12)

_VISITS = f"""
    SELECT subject, source_id AS id, min(time)::DATE AS first_day, coalesce(
        max("end") FILTER ("end"::DATE >= time::DATE),
        CASE WHEN bool_and(code = 'Visit/OP') THEN max(time)::DATE + TIME '23:59:59' END,
        {_NEVER}
    ) AS ended
    FROM staged WHERE source_table IN ('visit_occurrence', 'Encounter') AND time IS NOT NULL
    GROUP BY subject, source_id
"""


def hold_back(sql: Sql, *, zone_given: bool) -> None:
    _wait_for_visits(sql)
    _wait_for_local_clocks(sql, zone_given)


def _wait_for_visits(sql: Sql) -> None:
    """A billed row that names no visit takes the one that spans it. With no finished visit, it is hidden."""
    if not sql.execute("SELECT 1 FROM staged WHERE billed OR visit IS NOT NULL LIMIT 1").fetchall():
        return
    sql.execute(f"CREATE TABLE visits AS {_VISITS}")
    _delay(
        sql,
        f"""coalesce(
            (SELECT ended FROM visits WHERE visits.subject = staged.subject AND id = visit),
            (SELECT max(ended) FROM visits WHERE visits.subject = staged.subject
                AND CASE WHEN billed THEN time::DATE END BETWEEN first_day AND ended::DATE),
            CASE WHEN billed THEN {_NEVER} END
        )""",
    )
    query = f"SELECT count(*) FROM staged WHERE storetime = {_NEVER} AND problem IS NULL"
    if hidden := sql.execute(query).fetchall()[0][0]:
        notify(
            f"{hidden:,} rows are coded when their visit ends, and the export has no finished visit for "
            "them. They count for labels, but no prediction sees them. Export their visits, with end dates."
        )


def _wait_for_local_clocks(sql: Sql, zone_given: bool) -> None:
    """A date, or a time with no offset, is on the source's own clock, which may be behind the dataset's."""
    zoned, shift, unzoned = sql.execute(f"""
        SELECT bool_or(zoned), max(shift),
            bool_or(zoned IS NOT true AND time::TIME <> '23:59:59' AND code <> '{BIRTH}')
        FROM staged WHERE problem IS NULL
    """).fetchall()[0]
    only_utc = zoned and shift is None and not zone_given
    if (lag := _FURTHEST_WEST if only_utc else timedelta(seconds=shift or 0)) <= timedelta(0):
        return
    later = f"+ INTERVAL {lag // timedelta(seconds=1)} SECOND"
    _delay(
        sql,
        f"""greatest(
            CASE WHEN zoned IS NOT true AND code <> '{BIRTH}' THEN time {later} END,
            CASE WHEN {bool(unzoned)} OR storetime::TIME = '23:59:59' THEN storetime {later} END
        )""",
    )
    notify(
        f"Local time may be {lag / timedelta(hours=1):g} hours behind the dataset's, so dates and other "
        "times with no offset are held back that long. To avoid it, name the source's zone with --timezone."
    )


def _delay(sql: Sql, until: str) -> None:
    # A new table can spill to disk, which an update cannot.
    sql.execute(f"""
        CREATE OR REPLACE TABLE staged AS
        SELECT * EXCLUDE (until) REPLACE (if(until > {_NEVER}, {_NEVER}, until) AS storetime)
        FROM (SELECT *, greatest(storetime, {until}) AS until FROM staged)
    """)
