"""How values, errors and event streams are written."""

import json
import logging
import re
from collections.abc import AsyncIterator, Callable, Mapping
from http import HTTPStatus
from pathlib import PurePath
from typing import Any
from urllib.parse import quote

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse, StreamingResponse

from postilla.errors import NotFoundError, PostillaError, UsageError
from postilla.service.administration import ForbiddenError
from postilla.service.parts import EmptyIndexError
from postilla.service.uploads import DuplicateError, NameTakenError
from postilla.types import Asker, Notice

_STATUSES = {
    ForbiddenError: 403,
    NameTakenError: 409,
    DuplicateError: 409,
    EmptyIndexError: 409,
    NotFoundError: 404,
    UsageError: 400,
}
# For an error whose message has no code of its own.
_CODES = {
    401: "signed_out",
    403: "forbidden",
    404: "not_found",
    413: "too_big",
    429: "busy",
    500: "unavailable",
    503: "unavailable",
}
_CODES_BY_KIND: dict[type, str] = {
    ForbiddenError: "admins_only",
    EmptyIndexError: "no_documents",
    NameTakenError: "name_taken",
}
_DATABASE = "postgresql://"
# An address, or an absolute path.
_PLACE = re.compile(
    rf"{_DATABASE}.*"  # the driver's words, which follow, may name a host or a role
    r"|\w+://\S*[\w/]"
    r"|(?<![\w/])(?:[A-Z]:\\|/)(?:[^/\\\n,:]+[/\\])+[^\s,:]*[\w/]"  # spaces count before a slash
)
_RETRY_SECONDS = 5
_HUNG_UP = 499  # nobody receives it, but the metrics count it
logger = logging.getLogger("postilla")


class Reply(JSONResponse):
    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()  # as ASCII, which a lone surrogate cannot break


def shown_to(asker: Asker, value: Any) -> Reply:
    return Reply(discreet(asker, value))


def discreet(asker: Asker, value: Any) -> Any:
    """The value without the server's paths and addresses, unless the asker is an admin."""
    if asker.admin or not isinstance(value, dict | list | tuple):
        return value
    if not isinstance(value, dict):
        return [discreet(asker, item) for item in value]
    shown = {name: discreet(asker, item) for name, item in value.items()}
    if "root" in shown:
        shown["root"] = PurePath(shown["root"]).name
    messages = ["notices", "warnings", "reason", "store"]
    if shown.get("action") in ("error", "model"):
        messages.append("output")
    return shown | {name: _without_places(shown[name]) for name in messages if shown.get(name)}


def failure(error: Exception, asker: Asker | None = None) -> Reply:
    """In the shape that OpenAI's clients read."""
    status, body, headers = _explain(error, asker)
    return Reply(body, status, headers)


def event(value: object, name: str = "") -> str:
    return (f"event: {name}\n" if name else "") + f"data: {json.dumps(value)}\n\n"


def event_stream(events: Callable[[], AsyncIterator[str]], asker: Asker) -> StreamingResponse:
    async def guarded() -> AsyncIterator[str]:
        try:
            async for text in events():
                yield text
        except Exception as error:  # the status has been sent
            yield event(_explain(error, asker)[1], "error")

    headers = {"X-Accel-Buffering": "no"}
    return StreamingResponse(guarded(), headers=headers, media_type="text/event-stream")


def attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}


def _explain(
    error: Exception, asker: Asker | None
) -> tuple[int, dict[str, Any], Mapping[str, str] | None]:
    status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 0)
    message, headers = str(error), None
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        first = error.errors()[0]
        place = ".".join(str(part)[:40] for part in first["loc"])
        status, message = 422, f"{place}: {first['msg']}. /openapi.json describes the request."
        if isinstance(error.body, bytes):  # left unparsed, as `curl -d` sends it
            message = "Send the body as JSON, with the header Content-Type: application/json."
    elif isinstance(error, ClientDisconnect):
        return _HUNG_UP, {}, None
    elif not status:
        is_known = isinstance(error, PostillaError | OSError)
        logger.error("A request failed: %s", error, exc_info=None if is_known else error)
        status, headers = (503, {"Retry-After": str(_RETRY_SECONDS)}) if is_known else (500, None)
        # A tenant's admin does not run the database, whose errors name its host and role.
        if not (is_known and asker and asker.admin) or _DATABASE in message:
            message = "The server cannot do that just now. Its log tells the administrator why."
    kind = HTTPStatus(status).phrase.lower().replace(" ", "_")
    return status, {"error": {"message": message, "type": kind} | _coded(error, status)}, headers


def _coded(error: Exception, status: int) -> dict[str, Any]:
    said = error.detail if isinstance(error, HTTPException) else next(iter(error.args), None)
    is_meant = status < 500 or isinstance(error, HTTPException)  # else its values may be private
    if isinstance(said, Notice) and said.code and is_meant:
        return Notice.coded(said)
    return {"code": _CODES_BY_KIND.get(type(error)) or _CODES.get(status, "invalid"), "values": {}}


def _without_places(message: str | list[str]) -> str | list[str]:
    if isinstance(message, str):
        return _PLACE.sub("…", message)
    return [_PLACE.sub("…", line) for line in message]
