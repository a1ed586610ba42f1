"""Bodies and answers in either format: JSON, or the Python client's packets."""

import io
import json
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.datastructures import Headers

from gputree.service.errors import ServerError
from gputree.service.packets import MEDIA_TYPE, Packet, read_packet
from gputree.service.plain_json import json_bytes
from gputree.service.settings import MAX_JSON_BODY

_JSON = "application/json"


def sends_packet(request: Request) -> bool:
    return request.headers.get("content-type") == MEDIA_TYPE


def answer(request: Request, value: Any, status: int = 200) -> Response:
    if request.headers.get("accept") == MEDIA_TYPE:
        return Response(b"".join(Packet(value)), status, media_type=MEDIA_TYPE)
    return Response(json_bytes(value), status, media_type=_JSON)


class DecodingRoute(APIRoute):
    """FastAPI validates a packet's value just as it does JSON. No body is an empty object."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def decoding(request: Request) -> Response:
            return await handler(_Decoded(request, await _value_of(request)))

        return decoding if self.body_field else handler


class _Decoded(Request):
    def __init__(self, request: Request, value: Any) -> None:
        super().__init__(request.scope, request.receive)
        self._value = value
        self._headers = Headers(
            {"content-type": _JSON, "accept": request.headers.get("accept", "")}
        )

    async def body(self) -> bytes:
        return b"decoded"

    async def json(self) -> Any:
        return self._value


async def _value_of(request: Request) -> Any:
    body, is_packet = io.BytesIO(), sends_packet(request)
    async for piece in request.stream():
        body.write(piece)
        if not is_packet and body.tell() > MAX_JSON_BODY:
            raise ServerError(f"A JSON body may take at most {MAX_JSON_BODY:,} bytes.", 413)
    size = body.tell()
    body.seek(0)
    if is_packet:
        return read_packet(body, size)
    try:
        return json.load(body) if size else {}
    except (ValueError, RecursionError) as error:
        raise ServerError(f"The body is not JSON: {error}.", 400) from None
