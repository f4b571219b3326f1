"""Times of storage for staged rows that were not yet known at the time that they bear."""

from datetime import timedelta, tzinfo

from clinvouch.patients.codes import BIRTH
from clinvouch.terminology.staging import Sql
from clinvouch.workspace import notify

NOT_YET = "TIMESTAMP '9999-12-31 23:59:59'"
# No place's day ends later than this after UTC's.
_FURTHEST_WEST = timedelta(hours=12)

_VISITS = f"""
    SELECT subject, source_id AS id, min(time)::DATE AS first_day, coalesce(
        max("end") FILTER ("end"::DATE >= time::DATE),
        CASE WHEN bool_and(code = 'Visit/OP') THEN max(time)::DATE + TIME '23:59:59' END,
        {NOT_YET}
    ) AS ended
    FROM staged WHERE source_table IN ('visit_occurrence', 'Encounter') AND time IS NOT NULL
    GROUP BY subject, source_id
"""


def hold_back(sql: Sql, *, zone_given: bool, clock: tzinfo | None) -> None:
    """`clock` is the zone that the dataset's times are in, if that is known."""
    _wait_for_visits(sql)
    _wait_for_local_clocks(sql, zone_given)
    if clock:
        _wait_for_repeated_hours(sql, clock)


def _wait_for_visits(sql: Sql) -> None:
    """A row whose visit is not in the export takes the one that spans it.

    With none, a billed row is hidden, and one of unknown origin waits for the end of its day.
    """
    if not sql.execute("SELECT 1 FROM staged WHERE recorded IS NOT NULL LIMIT 1").fetchall():
        return
    sql.execute(f"CREATE TABLE visits AS {_VISITS}")
    _delay(
        sql,
        f"""coalesce(
            (SELECT ended FROM visits WHERE visits.subject = staged.subject AND id = visit),
            (SELECT max(ended) FROM visits WHERE visits.subject = staged.subject
                AND CASE WHEN recorded IS NOT NULL THEN time::DATE END BETWEEN first_day AND ended::DATE),
            CASE recorded WHEN 'billed' THEN {NOT_YET} WHEN 'unknown' THEN time::DATE + TIME '23:59:59' END
        )""",
    )
    query = f"SELECT count(*) FROM staged WHERE storetime = {NOT_YET} AND problem IS NULL"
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


def _wait_for_repeated_hours(sql: Sql, clock: tzinfo) -> None:
    """When clocks go back, one hour comes twice. What bears a time in it is seen only once it has passed."""
    hour = "date_trunc('hour', greatest(time, storetime))"
    query = f"SELECT DISTINCT {hour} AS hour FROM staged WHERE year(hour) BETWEEN 1900 AND 9000"
    local = [start.replace(minute=59, tzinfo=clock) for (start,) in sql.execute(query).fetchall()]
    if repeated := [each for each in local if each.utcoffset() != each.replace(fold=1).utcoffset()]:
        hours = ", ".join(f"TIMESTAMP '{each:%Y-%m-%d %H}:00'" for each in repeated)
        _delay(sql, f"CASE WHEN {hour} IN ({hours}) THEN {hour} + INTERVAL 1 HOUR END")


def _delay(sql: Sql, until: str) -> None:
    # A new table can spill to disk, which an update cannot.
    sql.execute(f"""
        CREATE OR REPLACE TABLE staged AS
        SELECT * EXCLUDE (until) REPLACE (if(until > {NOT_YET}, {NOT_YET}, until) AS storetime)
        FROM (SELECT *, greatest(storetime, {until}) AS until FROM staged)
    """)
