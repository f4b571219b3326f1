"""SQL macros that read the text of an OMOP cell as a number or a time."""

from zoneinfo import ZoneInfo

from clinvouch.terminology.staging import Sql

# An id column that has blanks is often saved as decimals: 10.0.
# A comma or a point marks thousands only beside the other, and 1,234 alone stays text.
_NUMBERS = r"""
    CREATE MACRO number(text) AS nullif(try_cast(text AS BIGINT), 0);
    CREATE MACRO ungrouped(text) AS CASE
        WHEN regexp_full_match(text, '-?\d{1,3}(,\d{3})+\.\d+') THEN replace(text, ',', '')
        WHEN regexp_full_match(text, '-?\d{1,3}(\.\d{3})+,\d+') THEN translate(text, ',.', '.')
        WHEN regexp_full_match(text, '-?\d{1,3}(\pZ\d{3})+([,.]\d+)?')
            THEN replace(regexp_replace(text, '\pZ', '', 'g'), ',', '.')
        ELSE regexp_replace(text, ',(\d\d?|\d{4,})$', '.\1') END;
    CREATE MACRO amount(text) AS
        coalesce(try_cast(text AS FLOAT), try_cast(ungrouped(replace(text, chr(8722), '-')) AS FLOAT));
    CREATE MACRO whole(text) AS regexp_replace(text, '\.0$', '');
"""

# `clock` is the time as written. Dates with the year last are refused, since 01/02 can be read two ways.
# A cast alone would drop a PM or a zone without a word.
_CLOCKS = r"""
    CREATE MACRO clock(text) AS CASE
        WHEN regexp_matches(text, '(?i)[\d\s][AP]M\b') THEN try_strptime(
            replace(text, '/', '-'), ['%Y-%m-%d %I:%M %p', '%Y-%m-%d %I:%M:%S %p', '%Y-%m-%d %I:%M:%S.%f %p'])
        WHEN regexp_matches(text, '^\d{4}[-/]') THEN try_cast(text AS TIMESTAMP)
        WHEN length(text) = 8 THEN try_strptime(text, '%Y%m%d') END;
    CREATE MACRO has_zone(text) AS regexp_matches(text, '(?i):\d\d(\.\d+)?\s*([+-]\d|Z$|[A-Z][A-Z_/]{2})');
    CREATE MACRO moved(text, zone) AS
        timezone(zone, try_cast(regexp_replace(text, '\s+([+-])', '\1') AS TIMESTAMPTZ));
    CREATE MACRO local(text) AS moved(text, getvariable('zone'));
    CREATE MACRO in_utc(text) AS moved(text, 'UTC') = clock(text);
"""

# The CDM says to write midnight when the time is unknown, so midnight is taken as a date alone. A database
# that keeps UTC gives such a date as its local midnight.
_STAMPS = """
    CREATE MACRO stamp(text) AS CASE
        WHEN clock(text)::TIME = '00:00:00' THEN clock(text) + INTERVAL 86399 SECOND
        WHEN NOT has_zone(text) THEN clock(text)
        WHEN local(text)::TIME = '00:00:00' AND in_utc(text) THEN local(text) + INTERVAL 86399 SECOND
        WHEN clock(text) IS NOT NULL THEN local(text) END;
    CREATE MACRO either(precise, day) AS coalesce(stamp(precise), stamp(day));
    CREATE MACRO is_zoned(text, time) AS CASE WHEN has_zone(text) THEN local(text) = time END;
    CREATE MACRO shift(text) AS CASE WHEN NOT in_utc(text) THEN epoch(local(text) - clock(text)) END;
"""


def define_cell_readers(sql: Sql, zone: ZoneInfo | None) -> None:
    sql.execute("SET VARIABLE zone = ?", [str(zone or "UTC")])
    sql.execute(_NUMBERS + _CLOCKS + _STAMPS)
