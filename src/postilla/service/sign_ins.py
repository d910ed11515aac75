"""The people who sign in at the company's provider: who they are, their rights and sessions.

An account keeps what the provider last said. Rights are worked out from that at every request, so
a later sign-in or a changed setting reaches the sessions that are already open.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeGuard
from urllib.parse import urlsplit

from postilla.errors import NotFoundError, UsageError
from postilla.memory.values import checked_name, clip, now, storable
from postilla.service.tokens import Tokens, digest
from postilla.settings import Settings
from postilla.store.tokens import Account, Profile
from postilla.text.markers import one_line
from postilla.types import Asker, Notice

Claims = Mapping[str, Any]
_GOOGLE = "accounts.google.com"
_ENTRA = ("login.microsoftonline.com", "login.microsoftonline.us")


@dataclass(frozen=True, slots=True)
class Person:
    account: Account
    asker: Asker
    is_allowed: bool
    problems: tuple[Notice, ...]  # why they have fewer rights than an admin may expect
    sessions: int = 0

    @property
    def name(self) -> str:
        return self.account.profile.name or self.account.profile.email or self.account.user

    def to_dict(self) -> dict[str, Any]:
        account = self.account
        return {
            "user": account.user,
            "subject": account.subject,
            "name": self.name,
            "email": account.profile.email,
            "groups": self.asker.groups,
            "provider_groups": account.profile.groups,
            "admin": self.asker.admin,
            "allowed": self.is_allowed,
            "signed_in_at": account.signed_in_at,
            "sessions": self.sessions,
            "problems": self.problems,
            "problem_codes": [Notice.coded(problem) for problem in self.problems],
        }


def is_configured(settings: Settings) -> bool:
    """Any of the settings counts, so that half of them stop the server instead of opening it."""
    return any(name.startswith("oidc_") and getattr(settings, name) for name in settings.given)


class SignIns:
    def __init__(self, settings: Settings, tokens: Tokens) -> None:
        self._settings, self._tokens = settings, tokens
        self.issuer = settings.oidc_issuer.strip().rstrip("/")
        self.tenant = checked_name(settings.oidc_tenant, "oidc_tenant")
        self._host = _host_of(self.issuer)
        self.is_google = self._host == _GOOGLE
        self._claim = settings.oidc_groups_claim or ("email" if self.is_google else "groups")
        self._domains = {name.strip().lstrip("@").lower() for name in settings.oidc_allowed_domains}
        self._map = [self._pair(entry) for entry in settings.oidc_group_map]
        if self.is_google and not self._domains:
            raise UsageError(
                "Anyone can get a Google account, and could read the documents. Name your "
                'Workspace\'s domain: oidc_allowed_domains = ["example.com"].'
            )

    def keep_attempt(self, state: str, attempt: dict[str, Any], seconds: float) -> None:
        self._tokens.store().add_attempt(digest(state), attempt, now(), now(seconds / 86_400))

    def take_attempt(self, state: str) -> dict[str, Any] | None:
        return self._tokens.store().take_attempt(digest(state), now())

    def is_described_by(self, claims: Claims) -> bool:
        """Whether an ID token says enough, or the provider should be asked for more."""
        has_groups = self._groups(claims)[1] != "missing"
        return (
            has_groups and "email" in claims and ("email_verified" in claims or not self._domains)
        )

    def would_admit(self, claims: Claims) -> bool:
        return self._person(replace(self._account(""), profile=self._profile(claims))).is_allowed

    def admit(self, claims: Claims) -> Person:
        """Record a sign-in whose claims have been verified. The person may not be allowed in."""
        # Entra's `sub` differs for each app registration, and its admin centre shows only `oid`.
        subject = str((self._host in _ENTRA and claims.get("oid")) or claims["sub"])
        account = replace(self._account(subject), profile=self._profile(claims), signed_in_at=now())
        store = self._tokens.store()
        # Strangers leave no record: with Google, they are everyone in the world.
        if self._has_our_domain(account.profile) or store.account(account.id):
            store.save_profile(account)
        return self._person(store.account(account.id) or account)

    def begin(self, person: Person, session: str) -> None:
        expires_at = now(self._settings.session_hours / 24)
        self._tokens.store().add_session(digest(session), person.account.id, now(), expires_at)

    def recognise(self, session: str) -> Person | None:
        account = self._tokens.store().signed_in(digest(session), now())
        if account is None or (account.issuer, account.tenant) != (self.issuer, self.tenant):
            return None
        person = self._person(account)
        return person if person.is_allowed else None

    def end(self, session: str) -> None:
        self._tokens.store().end_session(digest(session))

    def people(self) -> list[Person]:
        found = self._tokens.store().accounts(self.issuer, self.tenant, now())
        people = [replace(self._person(account), sessions=live) for account, live in found]
        return sorted(people, key=lambda person: (person.name.casefold(), person.account.user))

    def find(self, name: str) -> Person:
        """By user or subject, or else by e-mail."""
        people = self.people()
        found = [one for one in people if name in (one.account.user, one.account.subject)] or [
            one for one in people if name and name.lower() == one.account.profile.email.lower()
        ]
        if not found:
            raise NotFoundError("No such person has signed in. `postilla signin list` shows all.")
        if len(found) > 1:
            subjects = ", ".join(one.account.subject for one in found)
            raise UsageError(f"That fits several people. Name one by their subject: {subjects}.")
        return found[0]

    def sign_out(self, person: Person) -> dict[str, int]:
        """End every session and revoke every token of the person's user, and count them."""
        self._tokens.store().end_sessions(person.account.id)
        owner = (person.account.user, self.tenant)
        grants = [
            self._tokens.revoke(grant.id)
            for grant in self._tokens.list()
            if (grant.asker.user, grant.asker.tenant) == owner and grant.is_valid(now())
        ]
        return {"sessions": person.sessions, "tokens": len(grants)}

    def link(self, subject: str, user: str) -> Person:
        """Whoever signs in as `subject` is `user` from now on. They need not have signed in yet."""
        account = self._account(checked_name(subject, "subject"))
        account = replace(account, user=checked_name(user, "user"))
        for other in (person.account for person in self.people()):
            if other.id != account.id and other.user == user:
                raise UsageError(
                    f"{user} is linked to the subject {other.subject} already. "
                    f"Run `postilla signin forget {user}` first."
                )
            # People can often choose their own address, so it must never pick whose history it is.
            if subject.lower() == other.profile.email.lower() and subject != other.subject:
                raise UsageError("That is an e-mail. Give the subject: `postilla signin list`.")
        store = self._tokens.store()
        store.end_sessions(account.id)
        store.save_user(account)
        return self._person(store.account(account.id) or account)

    def forget(self, person: Person) -> None:
        self._tokens.store().forget(person.account.id)

    def _account(self, subject: str) -> Account:
        """Its user follows from the identity, so a lost access.db costs nobody their history."""
        id = digest(json.dumps([self.issuer, self.tenant, subject]))[:24]
        return Account(id, self.issuer, self.tenant, storable(subject), f"sso-{id}", Profile())

    def _profile(self, claims: Claims) -> Profile:
        email = self._verified_email(claims)
        domain = _text(claims, "hd") if self.is_google else email.rpartition("@")[2]
        groups, fault = self._groups(claims)
        login = _text(claims, "preferred_username")  # often Entra's only address for a person
        return Profile(
            _text(claims, "name") or login,
            _text(claims, "email") or (login if "@" in login else ""),
            domain.lower() if email else "",
            groups,
            fault,
        )

    def _verified_email(self, claims: Claims) -> str:
        # Anyone can open a Google account under their work address; only `hd` shows a Workspace.
        is_managed = not self.is_google or bool(claims.get("hd"))
        is_verified = is_managed and claims.get("email_verified") in (True, "true")
        email = claims.get("email")
        return email.lower() if is_verified and _is_name(email) and "@" in email else ""

    def _groups(self, claims: Claims) -> tuple[tuple[str, ...], str]:
        """The provider's names for the person's groups, or the fault that leaves none."""
        if self._claim == "email":
            email = self._verified_email(claims)
            return ((email,), "") if email else ((), "missing")
        value: Any = claims
        for key in [self._claim] if self._claim in claims else self._claim.split("."):
            value = value.get(key) if isinstance(value, Mapping) else None
        if value is None:
            elsewhere = claims.get("_claim_names")
            is_elsewhere = isinstance(elsewhere, Mapping) and self._claim in elsewhere
            return (), "overflow" if is_elsewhere or claims.get("hasgroups") else "missing"
        names = [value] if isinstance(value, str) else value
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            return (), "unreadable"
        return tuple(dict.fromkeys(filter(_is_name, names))), ""

    def _person(self, account: Account) -> Person:
        settings, profile = self._settings, account.profile
        groups = theirs = profile.groups
        if self._map:
            groups = tuple(dict.fromkeys(ours for name, ours in self._map if name in theirs))
        elif self._claim == "email":
            groups = ()
        # The two settings below may use either name, but a group of the provider's that happens
        # to be called like one of ours is not that group.
        held = {*groups} | ({*theirs} - {ours for _, ours in self._map})
        problems = []
        if not self._has_our_domain(profile):
            text = "They are refused: the provider vouches for no address in oidc_allowed_domains."
            problems.append(Notice(text, "domain_not_allowed"))
        elif settings.oidc_allowed_groups and held.isdisjoint(settings.oidc_allowed_groups):
            text = "They are refused: they are in none of oidc_allowed_groups."
            problems.append(Notice(text, "group_not_allowed"))
        is_allowed = not problems
        if profile.groups_fault:
            problems.append(_about_groups(profile.groups_fault, self._claim))
        asker = Asker(account.user, account.tenant, groups, settings.admin_group in held)
        return Person(account, asker, is_allowed, tuple(problems) if account.signed_in_at else ())

    def _has_our_domain(self, profile: Profile) -> bool:
        return not self._domains or profile.domain in self._domains - {""}

    def _pair(self, entry: str) -> tuple[str, str]:
        theirs, _, ours = (part.strip() for part in entry.rpartition("="))
        if not (theirs and _is_name(ours)):
            raise UsageError(
                f'oidc_group_map has {entry!r}. Write each entry as "provider\'s name=our name".'
            )
        return theirs.lower() if self._claim == "email" else theirs, ours


def _host_of(issuer: str) -> str:
    if not issuer:
        raise UsageError("Sign-in needs oidc_issuer, the provider's address. See docs/sign-in.md.")
    try:
        address = urlsplit(issuer)
        if address.scheme in ("http", "https") and address.hostname and address.port != 0:
            return address.hostname
    except ValueError:
        pass
    raise UsageError("oidc_issuer is not an address. Write it like https://login.example.com.")


def _about_groups(fault: str, claim: str) -> Notice:
    if fault == "overflow":
        return Notice(
            "They are in too many groups for the provider to send, so they have none here. "
            "Have it send only the groups assigned to Postilla.",
            "groups_overflow",
        )
    if fault == "unreadable":
        return Notice(
            f"The claim {claim!r} is not a list of names, so they have no groups. "
            "Check oidc_groups_claim.",
            "groups_unreadable",
            claim=claim,
        )
    return Notice(
        f"The provider sent no claim {claim!r}, so they have no groups. If they should have "
        "some, add the claim at the provider, or check oidc_groups_claim and oidc_scopes.",
        "groups_missing",
        claim=claim,
    )


def _text(claims: Claims, name: str) -> str:
    value = claims.get(name)
    return clip(one_line(storable(value)).strip(), 200) if isinstance(value, str) else ""


def _is_name(value: object) -> TypeGuard[str]:
    try:
        checked_name(value, "name")
    except UsageError:
        return False
    return True
