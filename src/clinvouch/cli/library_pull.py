"""`clinvouch library pull`."""

import os
from typing import Annotated

from cyclopts import Parameter

from clinvouch.errors import InputError, ServiceError
from clinvouch.workspace import notify


def pull(
    *oids: str,
    title: str = "",
    everything: Annotated[bool, Parameter(name="--all", negative=())] = False,
    refresh: Annotated[bool, Parameter(negative=())] = False,
    server: str | None = None,
) -> None:
    """Fetch value sets from VSAC into the library, with the key in UMLS_API_KEY.

    A run that was interrupted carries on where it stopped.

    Example: `clinvouch library pull 2.16.840.1.113883.3.526.3.376`

    Parameters
    ----------
    oids
        Sets by OID or URL. OID-YYYYMMDD names a version.
    title
        Every set whose title contains this text.
    everything
        Every set in VSAC.
    refresh
        With --title or --all, also fetch the sets that the library holds in their latest version.
    server
        The address of another VSAC service, such as NLM's test server.
    """
    from clinvouch.terminology import vsac
    from clinvouch.valuesets.library import Library

    if sum(map(bool, (oids, title, everything))) != 1:
        raise InputError("Say what to pull, in one way: OIDs, --title TEXT or --all.")
    wanted = [vsac.named(oid) for oid in dict.fromkeys(oids)]
    if not (key := os.environ.get("UMLS_API_KEY", "").strip()):
        raise InputError(
            "VSAC needs a UMLS key. Copy it from your profile at uts.nlm.nih.gov into UMLS_API_KEY."
        )
    library = Library()
    with vsac.connect(key, server or vsac.VSAC_URL) as service:
        if not oids:
            listed = vsac.search(service, title)
            held = set() if refresh else {(entry.id, entry.version) for entry in library.entries()}
            wanted = [header for header in listed if (header.id, header.version) not in held]
            notify(f"VSAC lists {len(listed):,} sets, of which {len(wanted):,} are to be fetched.")
        pulled = vsac.pull(service, wanted, library.add)
    print(f"Fetched {pulled.stored:,} of {len(wanted):,} sets.")
    for failure in pulled.failures:
        notify(failure)
    if pulled.failures:
        raise ServiceError(
            f"{len(pulled.failures):,} could not be fetched. Run the command again to retry them."
        )
