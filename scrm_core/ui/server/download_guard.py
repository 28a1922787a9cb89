"""Restricts a download's URL to the visitor who requested it.

Streamlit serves a download to any client, at a URL that is a hash of its media type, its name and a
sample of its bytes. The owner is therefore encoded in the media type, and checked in the response.
"""

import re
import secrets
from hashlib import sha256

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from scrm_core.ui.server.authentication import VISITOR_COOKIE

_OWNER_TAG = re.compile(r"; owner=(\w+); nonce=\w+")


def tag_media_type(media_type: str, visitor_id: str) -> str:
    """Return `media_type` with parameters that identify `visitor_id` and make the URL unique.

    Without the nonce, two large files that differ only outside the sample would share a URL, and
    the older one would be served.
    """
    return f"{media_type}; owner={_hash_visitor(visitor_id)}; nonce={secrets.token_hex(16)}"


class DownloadGuard:
    """ASGI middleware that responds with 404 to a request for another visitor's download."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_refused = False

        async def send_if_owner(message: Message) -> None:
            nonlocal is_refused
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if tag := _OWNER_TAG.search(headers.get("content-type", "")):
                    visitor_id = HTTPConnection(scope).cookies.get(VISITOR_COOKIE, "")
                    is_refused = tag[1] != _hash_visitor(visitor_id)
                    headers["content-type"] = _OWNER_TAG.sub("", headers["content-type"])
                    headers["cache-control"] = "no-store"
            if not is_refused:
                await send(message)

        await self._app(scope, receive, send_if_owner)
        if is_refused:
            await PlainTextResponse("File not found", 404)(scope, receive, send)


def _hash_visitor(visitor_id: str) -> str:
    return sha256(f"download {visitor_id}".encode()).hexdigest()
