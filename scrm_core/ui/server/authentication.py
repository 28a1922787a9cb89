"""Password authentication for every page, file, upload and WebSocket of the server."""

import hmac
import secrets
import time
from collections import deque
from dataclasses import dataclass, field
from functools import partial
from urllib.parse import parse_qs, urlsplit

from itsdangerous import BadSignature, TimestampSigner
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from scrm_core.workspace.server_settings import ServerSettings

VISITOR_COOKIE = "scrm_visitor"
"""Name of the cookie whose random value is the only key to a visitor's temporary workspace."""
SIGN_OUT_PATH = "/sign-out"
_SESSION_COOKIE = "scrm_pass"
_COOKIE_MAX_AGE_SECONDS = 7 * 24 * 3600
_MAX_FORM_BYTES = 4096
_RATE_LIMIT_WINDOW_SECONDS = 60
_MAX_FAILURES_PER_ADDRESS = 10
_MAX_TOTAL_FAILURES = 100
_FORM_TEMPLATE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>SCRM</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark"><link rel="icon" href="data:,">
<body style="font: 1.1rem/1.5 system-ui; max-width: 20rem; margin: 20vh auto; padding: 0 1rem">
<h1>SCRM</h1><p role="status">{message}</p>
<form method="post" style="display: grid; gap: .6rem">{fields}
<button style="font: inherit; padding: .5rem; border: 0; border-radius: .4rem; color: white;
 background: #1D6FB0">{button}</button></form></html>"""
_PASSWORD_FIELD = """<label for="password">Password</label>
<input id="password" name="password" type="password" required autofocus
 style="font: inherit; padding: .4rem">"""


@dataclass
class LoginRateLimiter:
    """A sliding-window limit on failed logins, per client address and in total."""

    _failures: deque[tuple[float, str]] = field(default_factory=deque)

    def is_blocked(self, address: str, now: float) -> bool:
        """Return whether `address` is blocked at `now`, in monotonic seconds.

        While either limit is reached, the caller must not check the password.
        """
        while self._failures and now - self._failures[0][0] > _RATE_LIMIT_WINDOW_SECONDS:
            self._failures.popleft()
        address_failure_count = sum(
            failed_address == address for _, failed_address in self._failures
        )
        return (
            address_failure_count >= _MAX_FAILURES_PER_ADDRESS
            or len(self._failures) >= _MAX_TOTAL_FAILURES
        )

    def record_failure(self, address: str, now: float) -> None:
        """Record a failed login from `address` at `now`, in monotonic seconds."""
        self._failures.append((now, address))


class AuthMiddleware:
    """ASGI middleware that requires the server's password, if one is set.

    It also handles sign-out, rejects cross-origin WebSockets, and sets the visitor cookie in
    workshop mode.
    """

    def __init__(self, app: ASGIApp, settings: ServerSettings) -> None:
        self._app = app
        self._settings = settings
        self._rate_limiter = LoginRateLimiter()
        # The key is not persisted, so a restart to change the password ends every session.
        self._signer = TimestampSigner(secrets.token_bytes(32))
        self._revocation_times: dict[str, float] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        connection = HTTPConnection(scope)
        session_id = self._get_session_id(connection)
        is_authorized, app = session_id or not self._settings.password, self._app
        if scope["type"] == "websocket":
            app = app if is_authorized and _is_same_origin(connection) else WebSocketClose(1008)
            receive = partial(self._receive_until_revoked, receive, session_id)
        elif not is_authorized:
            app = await self._sign_in(Request(scope, receive))
        elif session_id and connection.url.path.endswith(SIGN_OUT_PATH):
            app = self._sign_out(Request(scope), session_id)
        elif self._settings.is_workshop and VISITOR_COOKIE not in connection.cookies:
            send = _wrap_with_visitor_cookie(connection, send)
        await app(scope, receive, send)

    def _get_session_id(self, connection: HTTPConnection) -> str | None:
        """Return the id in the signed session cookie, or None if invalid, expired or revoked."""
        try:
            session_id = self._signer.unsign(
                connection.cookies.get(_SESSION_COOKIE, ""), _COOKIE_MAX_AGE_SECONDS
            ).decode()
        except BadSignature:
            return None
        return None if session_id in self._revocation_times else session_id

    async def _receive_until_revoked(self, receive: Receive, session_id: str | None) -> Message:
        """Receive a WebSocket message, or a disconnect if `session_id` has been revoked."""
        message = await receive()
        if session_id in self._revocation_times:
            return {"type": "websocket.disconnect", "code": 1008}
        return message

    def _sign_out(self, request: Request, session_id: str) -> Response:
        if request.method != "POST":
            message = "Sign out in every tab of this browser?"
            if self._settings.is_workshop:
                message += " You will not be able to open your own tables and runs again."
            return _build_form_response(message, 200, fields_html="", button_label="Sign out")
        now = time.monotonic()
        # An older revocation is not needed: its cookie is rejected as expired.
        self._revocation_times = {
            revoked_id: revoked_at
            for revoked_id, revoked_at in self._revocation_times.items()
            if now - revoked_at < _COOKIE_MAX_AGE_SECONDS
        } | {session_id: now}
        response = RedirectResponse("./", 303)
        for name in (_SESSION_COOKIE, VISITOR_COOKIE):
            response.delete_cookie(name)
        return response

    async def _sign_in(self, request: Request) -> Response:
        if request.method != "POST":
            return _build_form_response("Ask whoever runs this dashboard for its password.", 401)
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _MAX_FORM_BYTES:
                return _build_form_response("That is too long to be the password.", 413)
        address = request.client.host if request.client else ""
        now = time.monotonic()
        if self._rate_limiter.is_blocked(address, now):
            return _build_form_response(
                "Too many wrong passwords. Wait a minute, then try again.", 429
            )
        submitted_password = parse_qs(body.decode(errors="replace")).get("password", [""])[0]
        if not hmac.compare_digest(submitted_password.encode(), self._settings.password.encode()):
            self._rate_limiter.record_failure(address, now)
            return _build_form_response("That is not the password. Try again.", 401)
        # A query-only URL redirects to the requested path behind any reverse proxy.
        response = RedirectResponse(f"?{request.url.query}", 303)
        cookie = self._signer.sign(secrets.token_hex(16)).decode()
        return _set_cookie(response, request, _SESSION_COOKIE, cookie)


def _build_form_response(
    message: str,
    status_code: int,
    fields_html: str = _PASSWORD_FIELD,
    button_label: str = "Sign in",
) -> Response:
    html = _FORM_TEMPLATE.format(message=message, fields=fields_html, button=button_label)
    return HTMLResponse(html, status_code, {"Cache-Control": "no-store"})


def _is_same_origin(connection: HTTPConnection) -> bool:
    """Return whether the Origin header is absent or matches the Host header.

    Streamlit's own check accepts any localhost origin, and looks up this host's external address on
    the internet.
    """
    origin = connection.headers.get("origin")
    return origin is None or urlsplit(origin).netloc == connection.headers.get("host")


def _set_cookie(response: Response, connection: HTTPConnection, name: str, value: str) -> Response:
    is_https = connection.url.scheme == "https"
    response.set_cookie(name, value, _COOKIE_MAX_AGE_SECONDS, httponly=True, secure=is_https)
    return response


def _wrap_with_visitor_cookie(connection: HTTPConnection, send: Send) -> Send:
    """Wrap `send` to set a new visitor cookie on responses to HTML requests.

    Other responses get none, because a proxy may cache a script and serve it to other clients.
    """
    cookie_header = _set_cookie(
        Response(), connection, VISITOR_COOKIE, secrets.token_urlsafe(24)
    ).raw_headers[-1]

    async def send_with_cookie(message: Message) -> None:
        accepts_html = "text/html" in connection.headers.get("accept", "")
        if message["type"] == "http.response.start" and accepts_html:
            headers = [
                header for header in message["headers"] if header[0].lower() != b"cache-control"
            ]
            message = {
                **message,
                "headers": [*headers, cookie_header, (b"cache-control", b"no-store")],
            }
        await send(message)

    return send_with_cookie
