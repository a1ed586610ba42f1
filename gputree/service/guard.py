"""What every request passes first: who may ask, how much they may send, and how errors look."""

import asyncio
import logging
import re
import traceback
from collections.abc import Mapping
from secrets import compare_digest

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gputree.service.errors import ServerError, problem_of
from gputree.service.plain_json import json_bytes
from gputree.service.settings import UPLOADS_IN_FLIGHT, Settings, check_upload_size

# A browser cannot send a token for the page that asks for one. Neither says anything of the data.
_PUBLIC_PATHS = ("/docs", "/openapi.json")
_HOST = re.compile(r"(?:\[([^\]]+)\]|([^:]+))(?::\d+)?")
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 408: {"Connection": "close"}}


def error_response(error: Exception, headers: Mapping[str, str] | None = None) -> Response:
    status, problem = problem_of(error)
    return Response(
        json_bytes(problem), status, headers or _HEADERS.get(status), "application/json"
    )


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._bytes_in_flight = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, limits, received = Headers(scope=scope), self._settings.limits, 0

        async def counted() -> Message:
            nonlocal received
            message = await self._in_time(receive)
            size = len(message.get("body", b""))
            received += size
            self._bytes_in_flight += size
            check_upload_size("The request", received, limits.max_upload)
            # Searches are small, and go on while uploads are turned away.
            if received > 1 << 16 and self._bytes_in_flight > UPLOADS_IN_FLIGHT * limits.max_upload:
                raise ServerError("The server is taking too many uploads. Try again later.", 429)
            return message

        try:
            self._check_origin(headers)
            if scope["path"] not in _PUBLIC_PATHS:
                self._check_token(headers)
            stated = int(headers.get("content-length", 0))
            check_upload_size("The request", stated, limits.max_upload)
            await self._app(scope, counted, send)
        except ClientDisconnect:
            pass
        except Exception as error:
            response = error_response(error)
            if response.status_code >= 500:
                logging.getLogger(__name__).exception("A request failed.")
            _release(error)
            await response(scope, receive, send)
        finally:
            self._bytes_in_flight -= received

    async def _in_time(self, receive: Receive) -> Message:
        seconds = self._settings.limits.stall_seconds
        try:
            async with asyncio.timeout(seconds):
                return await receive()
        except TimeoutError:
            raise ServerError(
                f"The request's body stalled for {seconds:,} s (--stall-seconds).", 408
            ) from None

    def _check_origin(self, headers: Headers) -> None:
        """A web page can reach loopback: by pointing its own name there, or by posting a form."""
        host, hosts = headers.get("host", "").lower(), self._settings.hosts
        parts = _HOST.fullmatch(host)
        if hosts is not None and not (parts and (parts[1] or parts[2]) in hosts):
            raise ServerError(
                f"The server does not answer to the Host {host!r}. Call it localhost, or start it "
                "with --allow-host.",
                403,
            )
        origin = headers.get("origin")
        if origin is not None and origin.lower().partition("://")[2] != host:
            raise ServerError(f"The server takes no requests from pages of {origin!r}.", 403)

    def _check_token(self, headers: Headers) -> None:
        if (token := self._settings.token) is None:
            return
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not compare_digest(given.encode(), token.encode()):
            raise ServerError(
                f"{'The token is wrong' if given else 'The server needs a token'}. Set "
                "GPUTREE_TOKEN, or send the header 'Authorization: Bearer <token>'.",
                401,
            )


def _release(error: BaseException | None) -> None:
    """An error's frames hold tables, in cycles that only a later garbage collection would free."""
    while error:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__
