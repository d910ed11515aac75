"""Signing in and out in a browser, and the admin's list of those who have."""

import asyncio
import secrets
from dataclasses import asdict, dataclass
from typing import Annotated, Any
from urllib.parse import quote, urlsplit

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse

from postilla.errors import NotFoundError, PostillaError
from postilla.interfaces.http.context import Site, Visitor
from postilla.interfaces.http.gate import CALLBACK_PATH, SIGN_OUT_PATH, START_PATH
from postilla.interfaces.http.identity import SECURE_PREFIX, SESSION_COOKIE, session_of
from postilla.interfaces.http.provider import Provider, SignInError, stale
from postilla.interfaces.http.replies import Reply, logger
from postilla.service.sign_ins import SignIns
from postilla.service.tokens import digest
from postilla.types import Notice

_BROWSER_COOKIE = "postilla_signing_in"  # ties an attempt to the browser that began it
_ATTEMPT_SECONDS = 900

router = APIRouter(tags=["administration"])


class Departure(BaseModel):
    # The page's own address gives the scheme and the prefix, which a proxy hides from the server.
    page: str = Field(max_length=2000)
    afresh: bool = False


@dataclass(frozen=True, slots=True)
class _Attempt:
    base: str  # the page's address, less its last slash
    view: str  # what followed the #
    browser: str  # the digest of its cookie
    protocol: dict[str, Any]  # Authlib's state, nonce and PKCE verifier

    @property
    def prefix(self) -> str:
        return _prefix(self.base)


class Entrance:
    """The routes that a browser uses before it is anybody."""

    def __init__(self, site: Site, sign_ins: SignIns) -> None:
        self._doorkeeper, self._sign_ins = site.doorkeeper, sign_ins
        self._provider = Provider(site.app.settings, sign_ins)
        self._session_seconds = round(site.app.settings.session_hours * 3600)
        self.router = APIRouter(include_in_schema=False)
        self.router.post(START_PATH)(self.start)
        self.router.get(CALLBACK_PATH)(self.finish)
        self.router.post(SIGN_OUT_PATH)(self.sign_out)

    async def start(self, request: Request, body: Departure) -> Response:
        origin = self._own_origin(request)
        if not body.page.startswith(f"{origin}/"):
            raise HTTPException(400, "A sign-in can return only to this server's own page.")
        page = urlsplit(body.page)
        base = origin + page.path.rpartition("/")[0]
        cookie = _prefix(base) + _BROWSER_COOKIE
        # Tabs that sign in side by side share the cookie.
        browser = request.cookies.get(cookie, "")[:64] or secrets.token_urlsafe(32)
        attempt = _Attempt(base, page.fragment, digest(browser), {})
        request.scope["session"] = attempt.protocol
        try:
            url, state = await self._provider.start(
                request, base + CALLBACK_PATH, afresh=body.afresh
            )
        except SignInError as error:
            logger.warning("A sign-in could not begin. %s", error)
            told = Notice("Sign-in is not working. The server's log says why.", error.code)
            raise HTTPException(503, told) from None
        await asyncio.to_thread(
            self._sign_ins.keep_attempt, state, asdict(attempt), _ATTEMPT_SECONDS
        )
        return _with_cookie(Reply({"url": url}), cookie, browser, _ATTEMPT_SECONDS)

    async def finish(self, request: Request) -> Response:
        attempt = None
        try:
            attempt = await asyncio.to_thread(self._continued, request)
            request.scope["session"] = attempt.protocol
            claims = await self._provider.finish(request, attempt.base + CALLBACK_PATH)
            cookie, secret = attempt.prefix + SESSION_COOKIE, secrets.token_urlsafe(32)
            earlier = session_of(request.headers)
            await asyncio.to_thread(self._let_in, claims, f"{cookie}={secret}", earlier)
        except PostillaError as error:
            logger.warning("A sign-in failed. %s", error)
            code = error.code if isinstance(error, SignInError) else "unavailable"
            return _to_page(attempt, f"?sign_in={code}")
        return _with_cookie(_to_page(attempt), cookie, secret, self._session_seconds)

    def sign_out(self, request: Request) -> Response:
        self._own_origin(request)
        reply = Response(status_code=204)
        if session := session_of(request.headers):
            self._sign_ins.end(session)
            _with_cookie(reply, session.partition("=")[0], "", 0)
        return reply

    def _let_in(self, claims: Any, session: str, earlier: str) -> None:
        self._sign_ins.end(earlier)
        person = self._sign_ins.admit(claims)
        about = f"{person.name} ({person.account.user}): {' '.join(person.problems)}"
        if not person.is_allowed:
            raise SignInError(Notice(about, "sign_in_not_allowed"))
        if person.problems:
            logger.warning("Signed in %s", about)
        self._sign_ins.begin(person, session)

    def _own_origin(self, request: Request) -> str:
        self._doorkeeper.check_origin(request.headers)
        if "origin" not in request.headers:
            raise HTTPException(403, "Only the page signs in and out. Programs use a token.")
        return request.headers["origin"]

    def _continued(self, request: Request) -> _Attempt:
        if kept := self._sign_ins.take_attempt(request.query_params.get("state", "")):
            attempt = _Attempt(**kept)
            shown = request.cookies.get(attempt.prefix + _BROWSER_COOKIE, "")
            if secrets.compare_digest(digest(shown), attempt.browser):
                return attempt
        raise stale()


def _prefix(address: str) -> str:
    return SECURE_PREFIX if address.startswith("https:") else ""


def _to_page(attempt: _Attempt | None, query: str = "") -> Response:
    """Relative, so that it cannot lead to another site."""
    view = quote(attempt.view if attempt else "", safe="/%?=&:")
    return RedirectResponse(f"../{query}#{view or '/'}", 303)


def _with_cookie(reply: Response, name: str, value: str, seconds: int) -> Response:
    secure = name.startswith(SECURE_PREFIX)
    reply.set_cookie(name, value, seconds, secure=secure, httponly=True, samesite="lax")
    return reply


async def _tenants_sign_ins(visit: Visitor) -> SignIns | None:
    visit.app.administration(visit.asker)  # which refuses anyone else
    sign_ins = visit.site.doorkeeper.sign_ins
    return sign_ins if sign_ins and sign_ins.tenant == visit.asker.tenant else None


OurSignIns = Annotated[SignIns | None, Depends(_tenants_sign_ins)]


@router.get("/api/admin/people")
def people(sign_ins: OurSignIns) -> dict[str, list[dict[str, Any]]]:
    """Who has signed in, with their groups, and the reason if they have fewer rights."""
    return {"people": [person.to_dict() for person in sign_ins.people()] if sign_ins else []}


@router.delete("/api/admin/sessions")
def sign_out_everywhere(user: str, sign_ins: OurSignIns) -> dict[str, int]:
    """End a person's sessions and revoke their tokens, and count both."""
    everyone = sign_ins.people() if sign_ins else []
    person = next((one for one in everyone if one.account.user == user), None)
    if not (sign_ins and person):
        raise NotFoundError("No such person has signed in.")
    return sign_ins.sign_out(person)
