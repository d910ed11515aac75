"""Sign-in over HTTP, against a provider that can be made to misbehave."""

import base64
import json
import time
import zipfile
from urllib.parse import urlsplit

import httpx
import pytest
from joserfc import jwt
from joserfc.jwk import OctKey

from postilla import Asker, Postilla, UsageError
from postilla.interfaces.http.api import build
from postilla.interfaces.http.routes import sign_in as routes
from postilla.memory.values import now
from postilla.service.sign_ins import SignIns
from postilla.settings import Settings
from tests.conftest import also_on_postgres
from tests.interfaces.server.providers import (
    CLIENT_SECRET,
    new_key,
    scripted_provider,
    settings_for,
    signer,
)
from tests.interfaces.server.support import serving

DISCOVERY = "/.well-known/openid-configuration"
GOOGLE = {"oidc_issuer": "https://accounts.google.com", "oidc_allowed_domains": "acme.com"}
ADA = {"email": "Ada@acme.com", "email_verified": True}


class Browser:
    """Keeps cookies by name alone, so that it can also play a page behind https."""

    def __init__(self, server, origin=None):
        self.server, self.origin, self.cookies = server, origin or server.url, {}

    def send(self, method, path, headers=None, **options):
        jar = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        usual = {"Origin": self.origin, "Host": urlsplit(self.origin).netloc, "Cookie": jar}
        headers = {name: value for name, value in (usual | (headers or {})).items() if value}
        reply = self.server.http.request(method, path, headers=headers, **options)
        self.server.http.cookies.clear()
        for line in reply.headers.get_list("set-cookie"):
            self.cookies.update([line.partition(";")[0].split("=")])
        return reply

    def start(self, path="/", **body):
        return self.send("POST", "/auth/start", json={"page": self.origin + path} | body)

    def way_back(self, path="/"):
        sent = self.start(path).json()["url"]
        back = httpx.get(sent, trust_env=False, verify=False).headers["location"]
        return f"/auth/callback?{urlsplit(back).query}"

    def sign_in(self, path="/"):
        return self.send("GET", self.way_back(path))

    @property
    def me(self):
        reply = self.send("GET", "/api/me")
        return reply.json() if reply.status_code != 401 else None


def signed_in(server):
    browser = Browser(server)
    assert browser.sign_in().headers["location"] == "../#/"
    return browser


def write_settings(home, settings):
    home.mkdir(exist_ok=True)
    lines = [f"{name} = {json.dumps(value)}\n" for name, value in settings.items()]
    (home / "postilla.toml").write_text("".join(lines))


@pytest.fixture(scope="module")
def running_provider():
    with scripted_provider() as provider:
        yield provider


@pytest.fixture
def provider(running_provider):
    running_provider.reset()
    return running_provider


@pytest.fixture(scope="module")
def site(running_provider, module_home):
    home, stored = module_home, {"database_url": Settings.load(module_home).database_url}
    proxy = {"trusted_proxy": "127.0.0.1", "user_header": "X-User", "admin_group": "admins"}
    write_settings(home, settings_for(running_provider) | proxy | stored)
    with serving(home, requests_per_minute=1_000_000) as server:
        yield server


@pytest.fixture
def signin(site, command):
    return lambda *words: command("signin", *words, "--home", site.app.settings.home)


def test_a_sign_in_uses_pkce_and_returns_to_its_view(site, provider):
    browser = Browser(site)
    reply = browser.sign_in("/#/chat/a%20b")

    assert reply.headers["location"] == "../#/chat/a%20b"
    assert reply.headers["cache-control"] == "no-store"
    assert provider.asked["code_challenge_method"] == "S256"
    assert (browser.me["proof"], browser.me["groups"]) == ("session", ["board"])
    stored = b"".join(file.read_bytes() for file in site.app.settings.home.glob("access.db*"))
    assert browser.cookies["postilla_session"].encode() not in stored


def test_behind_https_and_a_prefix_the_cookie_is_secure(site, provider):
    browser = Browser(site, "https://policies.example.com")
    cookie, *flags = browser.sign_in("/hr/").headers["set-cookie"].split("; ")

    assert provider.asked["redirect_uri"] == "https://policies.example.com/hr/auth/callback"
    assert cookie.startswith("__Host-") and browser.me
    assert set(flags) == {"HttpOnly", "Secure", "SameSite=lax", "Path=/", "Max-Age=43200"}
    browser.cookies = {"postilla_session": cookie.partition("=")[2]}
    assert browser.me is None


def test_a_return_address_cannot_be_on_another_site(site, provider):
    for page in ("https://other.example/", "//other.example/", f"{site.url}@other.example/"):
        assert Browser(site).start(page=page).status_code == 400
    reply = Browser(site).sign_in("/#//other.example/\\x y")
    assert reply.headers["location"] == "../#//other.example/%5Cx%20y"


def test_a_state_serves_once_in_one_browser_and_for_a_while(site, provider, monkeypatch):
    browser, other = Browser(site), Browser(site)
    stale = "../?sign_in=sign_in_stale#/"
    assert other.send("GET", browser.way_back()).headers["location"] == stale
    first, second = browser.way_back(), browser.way_back()  # two tabs
    assert [browser.send("GET", back).headers["location"] for back in (first, second, first)] == [
        "../#/",
        "../#/",
        stale,
    ]
    monkeypatch.setattr(routes, "_ATTEMPT_SECONDS", 0)
    late = other.way_back()
    assert other.send("GET", late).headers["location"] == stale
    assert other.me is None


def unsigned(claims):
    parts = (base64.urlsafe_b64encode(json.dumps(p).encode()) for p in ({"alg": "none"}, claims))
    return ".".join(part.decode().rstrip("=") for part in parts) + "."


def with_shared_key(claims):
    return jwt.encode({"alg": "HS256", "kid": "first"}, claims, OctKey.import_key(CLIENT_SECRET))


@pytest.mark.parametrize(
    ("claims", "sign", "code", "logged"),
    [
        ({"exp": int(time.time()) - 600}, None, "wrong_clock", "NTP"),
        ({"iat": int(time.time()) + 86_400}, None, "wrong_clock", "future"),
        ({"aud": "another"}, None, "bad_id_token", "another client"),
        ({"aud": ["postilla", "another"], "azp": "another"}, None, "bad_id_token", "azp"),
        ({"iss": "https://other.example"}, None, "bad_id_token", "another issuer"),
        ({"nonce": "replayed"}, None, "bad_id_token", "nonce"),
        ({"sub": ""}, None, "bad_id_token", "cannot be trusted"),
        ({}, signer(new_key("first")), "bad_id_token", "signature"),
        ({}, signer(new_key("unlisted")), "bad_id_token", "key"),
        ({}, unsigned, "bad_id_token", "cannot be trusted"),
        ({}, with_shared_key, "bad_id_token", "cannot be trusted"),
    ],
)
def test_a_bad_id_token_signs_nobody_in(site, provider, caplog, claims, sign, code, logged):
    provider.claims |= claims
    provider.sign = sign or provider.sign
    browser = Browser(site)

    assert browser.sign_in("/#/memory").headers["location"] == f"../?sign_in={code}#/memory"
    assert browser.me is None and logged in caplog.text


def test_a_withdrawn_key_is_trusted_no_longer(site, provider):
    signed_in(site)
    provider.key = new_key("second")
    assert "bad_id_token" in Browser(site).sign_in().headers["location"]
    provider.sign = signer(provider.key)
    signed_in(site)


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        ((401, {"error": "invalid_client", "error_description": CLIENT_SECRET}), "wrong_client"),
        ((400, {"error": "invalid_grant", "error_description": "redirect_uri"}), "wrong_redirect"),
        ((400, {"error": "invalid_grant"}), "sign_in_failed"),
        ((502, "down"), "provider_away"),
        ((200, []), "sign_in_failed"),
        ((200, {"access_token": "a", "userinfo": {"sub": "ada"}}), "bad_id_token"),
    ],
)
def test_a_failed_exchange_names_its_cause_and_no_secret(site, provider, caplog, reply, code):
    provider.replies["/token"] = reply
    with caplog.at_level("DEBUG"):
        assert Browser(site).sign_in().headers["location"] == f"../?sign_in={code}#/"
    assert "A sign-in failed" in caplog.text and CLIENT_SECRET not in caplog.text


@pytest.mark.parametrize(
    ("reply", "described", "code", "said"),
    [
        ((404, {}), {}, "wrong_issuer", "it answers 404"),
        ((200, "<html>"), {}, "wrong_issuer", "does not describe"),
        (None, {"issuer": "https://other.example"}, "wrong_issuer", "https://other.example"),
        ((503, {}), {}, "provider_away", "cannot be reached"),
    ],
)
def test_a_wrong_issuer_is_named(site, provider, signin, reply, described, code, said):
    provider.replies, provider.described = {DISCOVERY: reply} if reply else {}, described
    refusal, checked = Browser(site).start(), signin("check", site.url)

    assert (refusal.status_code, refusal.json()["error"]["code"]) == (503, code)
    assert provider.issuer not in refusal.text
    assert checked.code == 1 and said in checked.err


def test_the_check_finds_a_wrong_clock(site, provider, signin):
    assert "The clocks agree" in signin("check", site.url).out
    provider.clock = 600
    assert "s behind the provider's" in signin("check", site.url).err


def test_another_site_cannot_use_the_cookie(site, provider):
    browser = signed_in(site)
    forged = ({"Origin": "https://other.example"}, {"Sec-Fetch-Site": "same-site"}, {"Origin": ""})
    for headers in forged:
        assert browser.send("DELETE", "/api/me", headers).status_code == 403
        assert browser.send("POST", "/auth/sign-out", headers).status_code == 403
        assert browser.send("POST", "/auth/start", headers, json={"page": ""}).status_code == 403
    assert browser.send("DELETE", "/api/me").is_success


def test_sessions_and_tokens_expire(site, provider, monkeypatch, command):
    browser, home = signed_in(site), site.app.settings.home
    create = ("token", "create", "--user", "eve", "--home", home, "--days")
    site.tokens["eve"] = command(*create, 0.5).json["token"]
    for hours, works in ((11.9, True), (12.1, False)):
        for module in ("sign_ins", "tokens"):
            monkeypatch.setattr(f"postilla.service.{module}.now", lambda h=hours: now(h / 24))
        assert bool(browser.me) == site.call("eve", "GET", "/api/me").is_success == works
    assert site.call("ada", "GET", "/api/me").is_success
    assert "expires 2" in command("token", "list", "--home", home).out
    assert command(*create, 0).code == command(*create, "nan").code == 2


def test_signing_out_ends_that_session_on_the_server(site, provider):
    browser, elsewhere = signed_in(site), signed_in(site)
    kept = dict(browser.cookies)
    assert "Max-Age=0" in browser.send("POST", "/auth/sign-out").headers["set-cookie"]
    browser.cookies = kept
    assert browser.me is None and elsewhere.me


@also_on_postgres
def test_only_the_tenant_s_admin_signs_a_person_out_everywhere(site, provider):
    spared = signed_in(site)
    provider.claims = {"sub": "leaver", "name": "Lea Ver"}
    browsers = [signed_in(site), signed_in(site)]
    user = browsers[0].me["user"]
    site.tokens["leaver"] = site.app.tokens.create(Asker(user, "acme"))[0]

    for who, status in (("ada", 403), ("stranger", 404)):
        assert site.call(who, "DELETE", f"/api/admin/sessions?user={user}").status_code == status
        assert "Lea Ver" not in site.call(who, "GET", "/api/admin/people").text
    ended = site.call("admin", "DELETE", f"/api/admin/sessions?user={user}").json()

    assert ended == {"sessions": 2, "tokens": 1}
    assert [browser.me for browser in browsers] == [None, None] and spared.me
    assert site.call("leaver", "GET", "/api/me").status_code == 401


def test_a_later_sign_in_changes_the_rights_of_open_sessions(site, provider, signin):
    provider.claims = {"sub": "mover", "groups": ["admins"]}
    first = signed_in(site)
    assert first.me["admin"]
    provider.claims = {"sub": "mover", "_claim_names": {"groups": "src1"}}
    signed_in(site)

    assert (first.me["groups"], first.me["admin"]) == ([], False)
    assert "too many groups" in signin("list").out


def test_identity_is_the_subject_and_never_the_e_mail(site, provider, signin):
    users = []
    for sub, email in (("one", "same@acme.com"), ("two", "same@acme.com"), ("one", "b@acme.com")):
        provider.claims = {"sub": sub, "email": email, "email_verified": True}
        users.append(signed_in(site).me["user"])
        if len(users) == 2:
            assert "several people" in signin("out", "same@acme.com").err
    assert users[0] == users[2] != users[1]
    assert "Give the subject" in signin("link", "b@acme.com", "--user", "cy").err


def test_claims_about_someone_else_are_ignored(site, provider):
    provider.claims = {"sub": "plain"}
    provider.replies["/me"] = (200, {"sub": "boss", "groups": ["admins"]})
    assert signed_in(site).me["groups"] == []


@also_on_postgres
def test_a_linked_user_keeps_their_history(site, provider, signin):
    site.app.conversations(Asker("bo", "acme")).begin("old", "Where is the canteen?")
    provider.claims = {"sub": "bo-at-provider", "groups": ["sales"]}
    before = signed_in(site)
    assert "no token, conversation or memory" in signin("link", "x", "--user", "boo").err
    assert signin("link", "bo-at-provider", "--user", "bo").code == 0
    assert "linked to the subject" in signin("link", "someone", "--user", "bo").err

    after = signed_in(site)
    assert before.me is None and (after.me["user"], after.me["groups"]) == ("bo", ["sales"])
    assert "canteen" in after.send("GET", "/api/conversations/old").text
    assert signin("forget", "bo").code == 0
    assert after.me is None and signed_in(site).me["user"] != "bo"


def test_tokens_and_the_proxy_work_beside_it(site):
    assert site.call("ada", "GET", "/api/me").json()["proof"] == "token"
    assert site.call(None, "GET", "/api/me", {"X-User": "al"}).json()["proof"] == "proxy"


def test_a_limit_on_who_may_sign_in_ends_sessions_too(home, provider, caplog):
    with serving(home, {}, **settings_for(provider), oidc_allowed_groups="board") as server:
        browser = signed_in(server)
        provider.claims, provider.replies = {"sub": "ada"}, {"/me": (503, {})}
        assert "provider_away" in Browser(server).sign_in().headers["location"] and browser.me
        provider.claims["groups"], provider.replies = ["sales"], {}
        assert "sign_in_not_allowed" in Browser(server).sign_in().headers["location"]
        assert browser.me is None and "none of oidc_allowed_groups" in caplog.text


def test_loopback_is_never_the_local_admin_even_once_the_settings_are_lost(home, provider):
    for settings in (settings_for(provider), {}):
        with serving(home, {}, **settings) as server:
            assert server.call(None, "GET", "/api/me").status_code == 401


def test_a_session_does_not_outlive_its_issuer(home, provider):
    with serving(home, {}, **settings_for(provider)) as server:
        browser = signed_in(server)
    with serving(home, {}, **settings_for(provider) | {"oidc_issuer": "https://b.example"}) as new:
        moved = Browser(new)
        moved.cookies = browser.cookies
        assert moved.me is None


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"oidc_issuer": ""}, "needs oidc_issuer"),
        ({"oidc_client_secret": ""}, "POSTILLA_OIDC_CLIENT_SECRET"),
        ({"oidc_client_secret": 73519}, "oidc_client_secret is not shown"),
        ({"oidc_issuer": "login.example.com"}, "not an address"),
        ({"oidc_issuer": "http://login.example.com"}, "https://"),
        ({"oidc_issuer": f"https://login.example.com{DISCOVERY}"}, "Leave that part out"),
        ({"oidc_issuer": "https://accounts.google.com/"}, "oidc_allowed_domains"),
        ({"oidc_group_map": "hr"}, "our name"),
    ],
)
def test_unsafe_settings_stop_the_server(home, provider, changes, message):
    with (
        pytest.raises(UsageError, match=message) as raised,
        Postilla(home, **settings_for(provider) | changes) as app,
    ):
        build(app, Asker("local", admin=True))
    assert "73519" not in str(raised.value)


def test_a_backup_holds_no_secret_and_restores_no_session(site, provider, command, tmp_path, home):
    browser, old_home = signed_in(site), site.app.settings.home
    said = command("backup", tmp_path / "b.zip", "--home", old_home, "--json")
    with zipfile.ZipFile(tmp_path / "b.zip") as archive:
        saved = b"".join(archive.read(name) for name in archive.namelist()).decode("latin-1")
    status = command("status", "--json", "--home", old_home).out
    assert CLIENT_SECRET not in saved + said.out + said.err + status + repr(site.app.settings)

    assert command("restore", tmp_path / "b.zip", "--home", home).code == 0
    with serving(home, {}, oidc_client_secret=CLIENT_SECRET) as restored:
        moved = Browser(restored)
        moved.cookies = browser.cookies
        assert moved.me is None and signed_in(restored).me["user"] == browser.me["user"]


@pytest.mark.parametrize(
    "written",
    [
        'oidc_client_secret = "hush"\n# oidc_client_secret = "hush-old"',
        '"oidc_client_secret" = """\nhush"""',
        "# the secret is hush\noidc_client_secret='hush' # from Okta",
    ],
)
def test_the_secret_is_left_out_however_it_is_written(home, command, tmp_path, written):
    command("token", "create", "--user", "ada", "--home", home)
    (home / "postilla.toml").write_text(f'exclude = ["già"]\n{written}\nlog_days = 5', "utf-16")
    command("backup", tmp_path / "b.zip", "--home", home)
    command("restore", tmp_path / "b.zip", "--home", tmp_path / "new")

    settings = Settings.load(tmp_path / "new")
    assert (settings.exclude, settings.log_days) == (("già",), 5)
    assert "hush" not in (tmp_path / "new/postilla.toml").read_text("utf-8")


MAPPED = {"oidc_group_map": ["CN=HR,DC=acme=hr", "1f2e=admins", "1f2e=hr"]}
BY_EMAIL = GOOGLE | {"oidc_group_map": "ADA@acme.com=admins"}
LIMITED = {"oidc_allowed_domains": "@ACME.com"}


@pytest.mark.parametrize(
    ("settings", "claims", "groups", "is_admin", "codes"),
    [
        ({}, {"groups": ["hr", "admins", "hr", "", "a\nb"]}, ("hr", "admins"), True, []),
        ({}, {"groups": "hr,admins"}, ("hr,admins",), False, []),
        ({"admin_group": ""}, {"groups": [""]}, (), False, []),
        ({}, {}, (), False, ["groups_missing"]),
        ({}, {"hasgroups": True}, (), False, ["groups_overflow"]),
        ({}, {"groups": {"admins": 1}}, (), False, ["groups_unreadable"]),
        ({"oidc_groups_claim": "realm.roles"}, {"realm": {"roles": ["hr"]}}, ("hr",), False, []),
        (MAPPED, {"groups": ["CN=HR,DC=acme", "board", "admins"]}, ("hr",), False, []),
        (MAPPED, {"groups": ["1f2e"]}, ("admins", "hr"), True, []),
        (MAPPED | {"admin_group": "Bosses"}, {"groups": ["Bosses"]}, (), True, []),
        (LIMITED, ADA | {"groups": []}, (), False, []),
        (LIMITED, {"email": "ada@acme.com", "groups": []}, (), False, ["domain_not_allowed"]),
        (
            LIMITED,
            ADA | {"email": "a@xacme.com", "groups": []},
            (),
            False,
            ["domain_not_allowed"],
        ),
        (BY_EMAIL, ADA | {"hd": "acme.com"}, ("admins",), True, []),
        (BY_EMAIL, ADA, (), False, ["domain_not_allowed", "groups_missing"]),
        (GOOGLE, ADA | {"hd": "other.com"}, (), False, ["domain_not_allowed"]),
    ],
)
def test_rights_follow_from_the_claims(home, settings, claims, groups, is_admin, codes):
    usual = {"oidc_issuer": "https://login.example.com", "admin_group": "admins"}
    with Postilla(home, **usual | settings) as app:
        sign_ins = SignIns(app.settings, app.tokens)
        person = sign_ins.admit({"sub": "s"} | claims)

        assert (person.asker.groups, person.asker.admin) == (groups, is_admin)
        assert [problem.code for problem in person.problems] == codes
        assert person.is_allowed == bool(sign_ins.people()) == ("domain_not_allowed" not in codes)


def test_entra_s_people_are_known_by_their_object_id(home):
    with Postilla(home, oidc_issuer="https://login.microsoftonline.com/tenant/v2.0") as app:
        sign_ins = SignIns(app.settings, app.tokens)
        sign_ins.link("object-id", "ada")
        assert sign_ins.admit({"sub": "pairwise", "oid": "object-id"}).asker.user == "ada"
    with Postilla(home, oidc_issuer="https://login.example.com") as app:
        person = SignIns(app.settings, app.tokens).admit({"sub": "s", "oid": "object-id"})
        assert person.account.subject == "s"
