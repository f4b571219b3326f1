"""The FDA's NDC Directory: each product, with its substances and classes, and its packages under it.

A package's code has the eleven digits of a claim, and a product's the first nine of them.
"""

from collections.abc import Iterator, Sequence

from clinvouch.errors import InputError
from clinvouch.files.sources import File
from clinvouch.terminology.concepts import IS_A, VALID_FROM, VALID_TO
from clinvouch.terminology.importers.loading import Layout, Loader, named
from clinvouch.terminology.release import NDC_DIRECTORY
from clinvouch.terminology.staging import FRAGMENT, Sql, Staged, sql_properties
from clinvouch.terminology.systems import NDC

_LAYOUT = Layout("\t", encoding="windows-1252")
_DATES = "startmarketingdate endmarketingdate"
_PRODUCT_COLUMNS = (
    "productid productndc producttypename proprietaryname proprietarynamesuffix nonproprietaryname "
    "dosageformname routename marketingcategoryname labelername substancename active_numerator_strength "
    f"active_ingred_unit pharm_classes {_DATES}"
)
_PACKAGE_COLUMNS = f"productid ndcpackagecode packagedescription {_DATES}"
_TIDIED = r"SELECT nullif(trim(regexp_replace(COLUMNS(*), '\s+', ' ', 'g')), '')"


def _padded(column: str, *widths: int) -> str:
    return " || ".join(
        f"lpad(split_part({column}, '-', {n}), {width}, '0')" for n, width in enumerate(widths, 1)
    )


def _each(name: str, values: str) -> str:
    """SQL for a property that has several values."""
    return f"[{{code: '{name}', value: trim(part), type: 'string'}} FOR part IN {values} IF trim(part) <> '']"


def _day(column: str) -> str:
    return f"try_strptime({column}, '%Y%m%d')::DATE::VARCHAR"


_DATED = {VALID_FROM: _day("startmarketingdate"), VALID_TO: _day("endmarketingdate")}
_PRODUCT_FACTS = sql_properties(
    printed="productndc",
    brand="proprietaryname",
    suffix="proprietarynamesuffix",
    generic="nonproprietaryname",
    form="dosageformname",
    type="producttypename",
    category="marketingcategoryname",
    labeler="labelername",
    **_DATED,
)
# The name of a class may hold a comma, and always ends in its kind, such as "[EPC]".
_CLASSES = r"regexp_extract_all(pharm_classes, '[^,\s][^\[]*\[[^\]]+\]')"
_STRENGTHS = """[trim(part[1]) || ' ' || regexp_replace(trim(part[2]), '/1$', '')
    FOR part IN list_zip(split(active_numerator_strength, ';'), split(active_ingred_unit, ';'))]"""
# A code that is listed twice keeps its fullest listing.
_PRODUCTS = f"""
    CREATE OR REPLACE TABLE product AS
    SELECT {_padded("productndc", 5, 4)} AS code, 'product' AS kind, false AS billable,
        concat_ws(' ', proprietaryname, proprietarynamesuffix,
            if(lower(proprietaryname) = lower(nonproprietaryname), NULL, '(' || nonproprietaryname || ')'),
            if(length(active_numerator_strength) > 40, NULL, array_to_string({_STRENGTHS}, ', ')),
            lower(dosageformname)) AS display,
        list_concat({_PRODUCT_FACTS}, {_each("substance", "split(substancename, ';')")},
            {_each("route", "split(routename, ';')")}, {_each("class", _CLASSES)}) AS properties
    FROM listed_product
    QUALIFY row_number() OVER (PARTITION BY code ORDER BY pharm_classes IS NULL, productid) = 1"""
_PACKAGES = f"""
    CREATE OR REPLACE TABLE package AS
    SELECT {_padded("ndcpackagecode", 5, 4, 2)} AS code, min(ndcpackagecode) AS printed,
        min(regexp_replace(packagedescription, ' ?\\([\\d-]+\\)', '', 'g')) AS contents,
        min(startmarketingdate) AS startmarketingdate,
        if(bool_and(endmarketingdate IS NOT NULL), max(endmarketingdate), NULL) AS endmarketingdate
    FROM listed_package WHERE regexp_full_match(ndcpackagecode, '\\d{{4,5}}-\\w{{3,4}}-\\w{{1,2}}')
    GROUP BY code"""
_CONCEPTS = f"""
    FROM product UNION ALL BY NAME
    SELECT package.code, 'package' AS kind, true AS billable, concat_ws('; ', display, contents) AS display,
        {sql_properties(printed="printed", **_DATED)} AS properties
    FROM package JOIN product ON package.code[:9] = product.code"""


def stage(sql: Sql, files: Sequence[File]) -> Iterator[Staged]:
    products, packages = (
        [
            file
            for file in named(files, rf"{name}\.(txt|xls)")
            if file.opening().upper().startswith("PRODUCTID\t")
        ]
        for name in ("product", "package")
    )
    if not products and not packages:
        return
    if len(products) != 1 or len(packages) != 1:
        raise InputError(
            "The NDC Directory is one product.txt and one package.txt. Import ndctext.zip whole."
        )
    loader = Loader(sql)
    loader.load("listed_product", products, _LAYOUT, _PRODUCT_COLUMNS, select=_TIDIED)
    loader.require_codes(products[0], "listed_product", "productndc", r"\d{4,5}-\w{3,4}")
    loader.load("listed_package", packages, _LAYOUT, _PACKAGE_COLUMNS, select=_TIDIED)
    sql.execute(f"{_PRODUCTS}; {_PACKAGES}; DROP TABLE listed_product; DROP TABLE listed_package")
    # The files carry no date. A few packages are listed before they are sold, so the latest is no guide.
    [(month,)] = sql.execute(
        f"SELECT quantile_disc({_day('startmarketingdate')}, 0.999)[:7] FROM package"
    ).fetchall()
    yield Staged(
        system=NDC,
        version=month or "",
        date=f"{month}-01" if month else "",
        digest=loader.digest,
        concepts=_CONCEPTS,
        relations=f"SELECT code AS source, '{IS_A}' AS kind, code[:9] AS target FROM package",
        # It lists what is on the market, and claims hold codes that no longer are.
        header={"title": NDC_DIRECTORY} | FRAGMENT,
    )
