"""Who may use the server, and under what name."""

import getpass
import hmac
import ipaddress
import re
import secrets
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from clinvouch.errors import InputError
from clinvouch.files.sources import as_file
from clinvouch.valuesets.review.history import reviewer_name
from clinvouch.web.failures import LARGEST_BODY, TOO_LARGE, failure

SHORTEST_TOKEN = 20

_TOKEN = re.compile(rf"[!-~][ -~]{{{SHORTEST_TOKEN - 2},}}[!-~]")
"""A header loses any space at its ends."""
_HOW_TO_MAKE_TOKENS = (
    'Give each person a line `"Full Name" = "TOKEN"`, and make each token with '
    '`python -c "import secrets; print(secrets.token_urlsafe())"`.'
)
_LOOKUPS = ("/api/codes", "/api/openapi.json", "/api/drugs/documents", "/api/drugs/document")
_QUESTIONS = (
    *("/api/valuesets/draft", "/api/valuesets/audit"),
    *("/api/drugs/ask", "/api/drugs/verify", "/api/drugs/check"),
)
"""These need a token only if the server has an LLM, which costs money, or counts of the site's records."""
_SAFE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Answers may hold patient data, which must not reach the browser's disk.
    "Cache-Control": "no-store",
}


@dataclass(frozen=True, kw_only=True)
class Access:
    host: str = "127.0.0.1"
    """The address to listen on."""
    names: tuple[str, ...] = ()
    """Other host names under which people reach the server."""
    tokens: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Each reviewer's token, by name. If there are any, every request for data needs one."""
    link_token: str = field(default_factory=secrets.token_urlsafe, repr=False)
    """Where there are no `tokens`: the one in the link that the server prints when it starts."""

    def __post_init__(self) -> None:
        if self.is_shared and not self.tokens:
            raise InputError(
                "Other machines could reach the server, so it needs tokens. Add --tokens FILE. "
                + _HOW_TO_MAKE_TOKENS
            )
        tokens = list(self.tokens.values())
        if not all(isinstance(t, str) and _TOKEN.fullmatch(t) for t in (*tokens, self.link_token)):
            raise InputError(
                f"A token needs {SHORTEST_TOKEN} or more ASCII characters, with no space at either end. "
                + _HOW_TO_MAKE_TOKENS
            )
        if len(set(tokens)) < len(tokens):
            raise InputError(
                "Two people share a token, so the history could not name them. Give each their own."
            )

    @property
    def is_shared(self) -> bool:
        return not all(map(_is_loopback, (self.host, *self.names)))

    def is_own_host(self, header: str) -> bool:
        try:
            name = urlsplit(f"//{header}").hostname or ""
        except ValueError:
            return False
        # A hostile page can point a name of its own at this server, but it cannot come from our address.
        by_address = not _is_loopback(self.host) and _address(name) is not None
        return by_address or _is_loopback(name) or name in map(str.lower, (self.host, *self.names))

    def reviewer(self, headers: Headers) -> str | None:
        """The holder of the request's token. The link's token leaves the name to the request."""
        scheme, _, given = headers.get("authorization", "").partition(" ")
        offered = given.strip().encode() if scheme.lower() == "bearer" else b""
        stated = unquote(headers.get("x-reviewer", "")).strip()
        tokens = self.tokens or {stated or getpass.getuser(): self.link_token}
        return next((name for name, t in tokens.items() if hmac.compare_digest(t.encode(), offered)), None)

    def is_open(self, path: str, *, drafts_are_private: bool) -> bool:
        """Whether anyone on this machine may use the path. A route that is not listed needs a token."""
        reads_terminology = path.startswith("/fhir/") or path in _LOOKUPS
        return not self.tokens and (reads_terminology or (path in _QUESTIONS and not drafts_are_private))


def read_tokens(path: Path) -> dict[str, str]:
    try:
        tokens = tomllib.loads(as_file(path).read_text())
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. {_HOW_TO_MAKE_TOKENS}") from None
    if not tokens:
        raise InputError(f"{path} holds no token. {_HOW_TO_MAKE_TOKENS}")
    return {reviewer_name(name): token for name, token in tokens.items()}


class Guard:
    """Refuses requests from other sites and from strangers, before their bodies are read."""

    def __init__(self, app: ASGIApp, access: Access, *, drafts_are_private: bool) -> None:
        self._app, self._access, self._drafts_are_private = app, access, drafts_are_private

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SAFE_HEADERS)
            await send(message)

        refusal = None if scope["type"] == "lifespan" else self._refusal(scope)
        await (failure(scope["path"], *refusal) if refusal else self._app)(scope, receive, send_safely)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not self._access.is_own_host(host):
            return (
                403,
                "The server does not go by that host name. Use its address, or restart it with --name.",
            )
        if headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return 403, "Pages of other sites may not use this server. Open the workbench at its own address."
        # The page and its scripts hold no data, and must load so that a person can sign in.
        if scope["path"] == "/" or scope["path"].startswith("/static/"):
            return None
        # An image or a link on another site sends no Origin.
        if headers.get("sec-fetch-site") not in (None, "same-origin", "none"):
            return 403, "Pages of other sites may not use this server. Paste the address into the browser."
        reviewer = self._access.reviewer(headers)
        if reviewer is None and not self._access.is_open(
            scope["path"], drafts_are_private=self._drafts_are_private
        ):
            where = "" if self._access.tokens else " It is in the link that `clinvouch serve` printed."
            return 401, f"A valid token is needed.{where} Send it as `Authorization: Bearer TOKEN`."
        if int(headers.get("content-length", 0)) > LARGEST_BODY:
            return 413, TOO_LARGE
        scope.setdefault("state", {})["reviewer"] = reviewer
        return None


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name.lower() == "localhost"
