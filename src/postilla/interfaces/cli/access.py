"""Who may use the server: `postilla token`, and `postilla signin` for the company's sign-in."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

import typer

from postilla.errors import NotFoundError, UsageError
from postilla.interfaces.cli.common import emit, warn
from postilla.interfaces.cli.options import (
    Commands,
    CommonOptions,
    HomeOptions,
    JsonOptions,
    asker_of,
)
from postilla.memory.values import now

if TYPE_CHECKING:
    from postilla.service.app import Postilla
    from postilla.service.sign_ins import Person, SignIns
    from postilla.store.tokens import Grant

tokens = Commands(no_args_is_help=True, help="Create, list and revoke the server's tokens.")
signin = Commands(no_args_is_help=True, help="Check sign-in, and manage the people who use it.")
Who = Annotated[str, typer.Argument(metavar="PERSON", help="Their user, subject or e-mail.")]


class HolderOptions(CommonOptions):
    user: Annotated[str, typer.Option("--user", help="Whom the token stands for.")]


@tokens.command()
def create(
    admin: Annotated[
        bool, typer.Option("--admin", help="May manage the tenant's documents.")
    ] = False,
    days: Annotated[
        float | None, typer.Option("--days", help="It expires after so many. Default: never.")
    ] = None,
    *,
    options: HolderOptions,
) -> None:
    """Print a new token, as JSON. It is shown only this once."""
    with options.open() as service:
        is_first = not service.tokens.required()
        asker = replace(options.asker, admin=admin)
        token, grant = service.tokens.create(asker, days)
    emit({"token": token, **grant.to_dict()})
    if is_first and not options.as_json:
        warn("From now on, the server asks everyone for a token.")


@tokens.command("list")
def list_tokens(options: JsonOptions) -> None:
    """List the tokens, without their secrets."""
    with options.open() as service:
        grants = service.tokens.list()
    options.show(
        {"tokens": [grant.to_dict() for grant in grants]},
        map(_token_line, grants),
        "There are no tokens. Make one with `postilla token create --user NAME`.",
    )


@tokens.command()
def revoke(
    name: Annotated[str, typer.Argument(metavar="ID", help="A token's id, or the token.")],
    options: JsonOptions,
) -> None:
    """Stop a token from working, at once."""
    with options.open() as service:
        grant = service.tokens.revoke(name)
    options.show(grant.to_dict(), _token_line(grant))


def _token_line(grant: "Grant") -> str:
    asker = grant.asker
    facts = [
        f"{asker.user} in {asker.tenant}",
        asker.groups and f"groups {', '.join(asker.groups)}",
        asker.admin and "admin",
        f"created {grant.created_at[:10]}",
        grant.expires_at
        and f"{'expires' if now() < grant.expires_at else 'expired'} {grant.expires_at[:10]}",
        grant.revoked_at and f"revoked {grant.revoked_at[:10]}",
    ]
    return f"{grant.id}  " + " · ".join(str(fact) for fact in facts if fact)


@signin.command()
def check(
    address: Annotated[str, typer.Argument(help="Where staff open the page.")], options: JsonOptions
) -> None:
    """Ask the provider about the issuer, the clock, the secret and the redirect address."""
    import asyncio

    from postilla.interfaces.http.gate import CALLBACK_PATH
    from postilla.interfaces.http.provider import Provider

    if urlsplit(address).scheme not in ("http", "https"):
        raise UsageError("Give the page's whole address, like https://policies.example.com.")
    redirect = address.removesuffix(CALLBACK_PATH).rstrip("/") + CALLBACK_PATH
    with _opened(options) as (service, sign_ins):
        found = asyncio.run(Provider(service.settings, sign_ins).check(redirect))
    options.show({"redirect": redirect, "found": found}, found)


@signin.command("list")
def list_people(options: JsonOptions) -> None:
    """List who has signed in, with their groups, and the reason if they have fewer rights."""
    with _opened(options) as (_, sign_ins):
        people = sign_ins.people()
    options.show(
        {"people": [person.to_dict() for person in people]},
        map(_person_lines, people),
        "Nobody has signed in yet.",
    )


@signin.command()
def out(name: Who, options: JsonOptions) -> None:
    """Sign a person out everywhere: end their sessions, and revoke their tokens."""
    with _opened(options) as (_, sign_ins):
        person = sign_ins.find(name)
        ended = sign_ins.sign_out(person)
    options.show(
        ended,
        f"Signed {person.name} out. Sessions ended: {ended['sessions']}. Tokens revoked: "
        f"{ended['tokens']}. They can sign in again for as long as the provider lets them.",
    )


@signin.command()
def link(
    subject: Annotated[str, typer.Argument(help="The provider's id for them; `list` shows it.")],
    user: Annotated[str, typer.Option("--user", help="The user that they have been so far.")],
    options: JsonOptions,
) -> None:
    """Give a sign-in the conversations and memories of an existing user."""
    with _opened(options) as (service, sign_ins):
        tenant = sign_ins.tenant
        holders = {(grant.asker.user, grant.asker.tenant) for grant in service.tokens.list()}
        if (user, tenant) not in holders and not _has_records(service, user, tenant):
            raise NotFoundError(
                f"The user {user} has no token, conversation or memory in the tenant {tenant}. "
                "Check the name, and oidc_tenant."
            )
        users = {one.account.subject: one.account.user for one in sign_ins.people()}
        person = sign_ins.link(subject, user)
        if (earlier := users.get(subject, user)) != user and _has_records(service, earlier, tenant):
            warn(
                f"What they have asked as {earlier} stays with that user. To erase it: "
                f"`postilla memory purge --user {earlier} --tenant {tenant} --yes`."
            )
    options.show(person.to_dict(), _person_lines(person))


@signin.command()
def forget(name: Who, options: JsonOptions) -> None:
    """Delete a person's name, e-mail, groups, sessions and link. Their history stays."""
    with _opened(options) as (_, sign_ins):
        sign_ins.forget(person := sign_ins.find(name))
    options.show(
        {"user": person.account.user},
        f"Forgot the sign-in of {person.name}. To erase their conversations and memories too: "
        f"`postilla memory purge --user {person.account.user} --tenant {sign_ins.tenant} --yes`.",
    )


@contextmanager
def _opened(options: HomeOptions) -> Iterator[tuple["Postilla", "SignIns"]]:
    from postilla.service.sign_ins import SignIns

    with options.open() as service:
        yield service, SignIns(service.settings, service.tokens)


def _has_records(service: "Postilla", user: str, tenant: str) -> bool:
    kept = service.export(asker_of(user, tenant, None))
    return bool(kept["conversations"] or kept["memories"] or kept["log"])


def _person_lines(person: "Person") -> str:
    account, asker = person.account, person.asker
    unmapped = account.profile.groups != asker.groups and ", ".join(account.profile.groups)
    facts = [
        person.name != account.user and person.name,
        person.name != account.profile.email and account.profile.email,
        f"subject {account.subject}",
        asker.groups and f"groups {', '.join(asker.groups)}",
        unmapped and f"at the provider {unmapped}",
        asker.admin and "admin",
        f"last sign-in {account.signed_in_at[:10]}" if account.signed_in_at else "never signed in",
        person.sessions and f"sessions: {person.sessions}",
    ]
    line = f"{account.user}  " + " · ".join(str(fact) for fact in facts if fact)
    return "\n    ".join([line, *person.problems])
