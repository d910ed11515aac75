"""Every request passes here first. A path needs an asker unless it is listed as public."""

import asyncio
import time
from urllib.parse import quote

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from postilla.interfaces.http.context import Site
from postilla.interfaces.http.identity import Identity
from postilla.interfaces.http.replies import failure

STATIC_PATH, UPLOAD_PATH = "/static", "/api/admin/uploads"
START_PATH, CALLBACK_PATH, SIGN_OUT_PATH = "/auth/start", "/auth/callback", "/auth/sign-out"
_PUBLIC = ("/", "/healthz", "/openapi.json")
_SIGNING = (START_PATH, CALLBACK_PATH, SIGN_OUT_PATH)  # open to all, but never cached
_FOR_PROGRAMS = ("/api/", "/v1/", "/metrics")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_CHAT_BODY_KB = 10_240  # chat front ends send pictures inline, again with each later message


class Gate:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app, self._site = app, site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        is_public = scope["path"] in _PUBLIC or scope["path"].startswith(f"{STATIC_PATH}/")
        needs_asker = not is_public and scope["path"] not in _SIGNING
        status, start, asker = 0, time.perf_counter(), None

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                caching = {"Cache-Control": "no-cache" if is_public else "no-store"}
                MutableHeaders(scope=message).update(_HEADERS | caching)
            await send(message)

        try:
            headers, identity = Headers(scope=scope), None
            is_stray = needs_asker and _is_stray(scope, headers)
            if scope["path"] != "/healthz":  # probes know only the address
                identity = await asyncio.get_running_loop().run_in_executor(
                    self._site.lookups, self._admit, scope, headers, needs_asker and not is_stray
                )
            if is_stray:
                await _to_page(scope["path"])(scope, receive, send_with_headers)
                return
            if identity:
                scope.setdefault("state", {})["identity"], asker = identity, identity.asker
                self._site.rate.spend(identity.key)
            await self._app(scope, self._bounded(scope, headers, receive), send_with_headers)
        except Exception as error:
            if status:
                raise
            await failure(error, asker)(scope, receive, send_with_headers)
        finally:
            route = getattr(scope.get("route"), "path_format", "other")
            self._site.metrics.count_request(route, status, time.perf_counter() - start)

    def _admit(self, scope: Scope, headers: Headers, needs_asker: bool) -> Identity | None:
        """It asks the database, so it must not run on the event loop."""
        doorkeeper, peer = self._site.doorkeeper, (scope["client"] or [""])[0]
        doorkeeper.check_host(headers)
        return doorkeeper.identify(headers, peer, scope["method"]) if needs_asker else None

    def _bounded(self, scope: Scope, headers: Headers, receive: Receive) -> Receive:
        settings = self._site.app.settings
        left, limit = settings.max_body_kb << 10, f"{settings.max_body_kb} KB (max_body_kb)"
        if scope["path"] == UPLOAD_PATH:
            left, limit = (
                settings.max_upload_mb << 20,
                f"{settings.max_upload_mb} MB (max_upload_mb)",
            )
        elif scope["path"] == "/v1/chat/completions" and "max_body_kb" not in settings.given:
            left, limit = _CHAT_BODY_KB << 10, f"{_CHAT_BODY_KB} KB (max_body_kb)"
        refusal = f"The request is larger than {limit}. Send less."
        if int(headers.get("content-length", 0)) > left:
            raise HTTPException(413, refusal)

        async def counted() -> Message:  # a chunked body states no length
            nonlocal left
            message = await receive()
            left -= len(message.get("body", b""))
            if left < 0 and message["type"] == "http.request":
                raise HTTPException(413, refusal)
            return message

        return counted


def _is_stray(scope: Scope, headers: Headers) -> bool:
    """Whether a person has opened in a browser an address that is not for programs either."""
    is_opened = scope["method"] == "GET" and headers.get("accept", "").startswith("text/html")
    return is_opened and not scope["path"].startswith(_FOR_PROGRAMS)


def _to_page(path: str) -> RedirectResponse:
    """The page has that view, or says that there is none. Relative, for a proxy's prefix."""
    return RedirectResponse(f"./{'../' * (path.count('/') - 1)}#{quote(path)}")
