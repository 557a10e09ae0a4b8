"""Keys, plans and `flux doctor`, against mocks written from the vendors' descriptions."""

import base64
import hashlib
import json
import subprocess
import sys
import time
import urllib.error
import urllib.request
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from flux.errors import ProviderError
from flux.messages import Call, Message, Output
from flux.providers import auth, catalog
from tests.providers.support import KEY, model_at, prompt, send, stream, user, write_models
from tests.support.cli import COMMAND
from tests.support.server import Reply

SCOPE = "openid chatgpt.tokens.use.direct"


def saved(flux):
    return json.loads((flux.home / "auth.json").read_text())


def test_a_key_is_saved_privately_used_and_removed(flux, server):
    flux.write_home("auth.json", "{}")
    assert KEY not in flux.run("login", "Gemini", stdin=f"\ufeff{KEY}\r\n").stdout
    assert (flux.home / "auth.json").stat().st_mode & 0o777 == 0o600
    provider = server()
    write_models(providers={"google": {"base_url": provider.url}})
    send(catalog.find_model(catalog.default_model()))
    assert provider.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert "google" in flux.run("logout", "xai", code=1).stderr
    flux.run("logout", "gemini")
    assert saved(flux) == {}


def test_a_key_typed_in_a_terminal_is_not_shown(flux):
    import pexpect

    child = pexpect.spawn(COMMAND[0], ["login"], env=flux.env, encoding="utf-8")
    child.expect("Which provider")
    child.sendline("1")
    child.expect("API key")
    child.sendline(KEY)
    assert KEY not in child.read() and saved(flux) == {"anthropic": {"key": KEY}}


@pytest.mark.parametrize("typed", ["", "two words", "clé"])
def test_what_cannot_be_a_key_is_not_saved(flux, typed):
    flux.run("login", "xai", stdin=typed, code=1)
    assert not (flux.home / "auth.json").exists()


def test_a_broken_auth_file_is_not_overwritten(flux):
    flux.write_home("auth.json", "{broken")
    assert "auth.json" in flux.run("login", "xai", stdin=KEY, code=1).stderr
    assert (flux.home / "auth.json").read_text() == "{broken"


def unpadded(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def sign_in(flux, server, scope=SCOPE, **claims):
    """Play the browser and OpenAI. Returns what the browser was asked for, and how flux ended."""
    asked = {}

    def token(visit):
        form = visit.form
        challenge = unpadded(hashlib.sha256(form["code_verifier"].encode()).digest())
        if (challenge, form["code"], form["client_id"]) != (asked["code_challenge"], "the-code", "issued"):
            return {"error": "invalid_grant"}
        identity = json.dumps({"aud": ["issued"], "nonce": asked["nonce"], "exp": time.time() + 60} | claims)
        tokens = {
            "access_token": "access",
            "refresh_token": "refresh",
            "id_token": f"e30.{unpadded(identity.encode())}.x",
        }
        return tokens | {"scope": scope, "expires_in": 3600}

    env = flux.env | {"FLUX_CHATGPT_AUTH_URL": server(pages={"/api/accounts/oauth/token": token}).url}
    with subprocess.Popen([*COMMAND, "login", "chatgpt"], env=env, stdout=subprocess.PIPE, text=True) as login:
        asked.update(parse_qsl(urlsplit(login.stdout.readline().split()[-1]).query))
        back = f"{asked['redirect_uri']}?{urlencode({'code': 'the-code', 'client_id': 'issued'})}&state="
        with pytest.raises(urllib.error.HTTPError):
            urllib.request.urlopen(back + "wrong")
        urllib.request.urlopen(back + asked["state"]).close()
        return asked, login.wait()


def test_sign_in_with_chatgpt_registers_once_and_keeps_its_identity(flux, server):
    (first, code), (second, _) = sign_in(flux, server), sign_in(flux, server)
    assert (code, first["client_id"], first["agent_name_hint"]) == (0, "dynamic_agent_client", "flux")
    assert (second["client_id"], second["ext_agent_host_id"]) == ("issued", first["ext_agent_host_id"])
    assert saved(flux)["chatgpt"]["refresh"] == "refresh" and catalog.default_model().startswith("chatgpt/")


@pytest.mark.parametrize("wrong", [{"scope": "openid"}, {"nonce": "other"}])
def test_a_grant_that_is_not_the_one_asked_for_is_not_saved(flux, server, wrong):
    assert sign_in(flux, server, **wrong)[1] == 1
    assert not (flux.home / "auth.json").exists()


def on_plan(provider, expires):
    write_models(providers={"chatgpt": {"base_url": f"{provider.url}/v1"}})
    auth.save("chatgpt", auth.Credential("old-access", "old-refresh", expires, "issued"))
    return catalog.find_model("chatgpt")


def test_processes_share_one_refresh(flux, server):
    def token(visit):
        time.sleep(0.5)
        return {"access_token": "new-access", "refresh_token": "new-refresh", "expires_in": 3600}

    issuer, provider = server(pages={"/api/accounts/oauth/token": token}), server()
    on_plan(provider, expires=1)
    code = "from tests.providers.support import *; send(catalog.find_model('chatgpt'))"
    env = flux.env | {"FLUX_CHATGPT_AUTH_URL": issuer.url}
    running = [subprocess.Popen([sys.executable, "-c", code], env=env) for _ in range(3)]
    assert [process.wait() for process in running] == [0] * 3
    assert [visit.form["refresh_token"] for visit in issuer.visits] == ["old-refresh"]
    assert {request.headers["Authorization"] for request in provider.requests} == {"Bearer new-access"}
    assert saved(flux)["chatgpt"]["refresh"] == "new-refresh"
    assert "max_output_tokens" not in provider.requests[0].body


def test_a_refused_refresh_says_to_sign_in_again(server, monkeypatch):
    refusal = Reply(status=400, raw=b'{"error": "invalid_grant"}')
    monkeypatch.setenv("FLUX_CHATGPT_AUTH_URL", server(pages={"/api/accounts/oauth/token": refusal}).url)
    with pytest.raises(ProviderError, match=r"invalid_grant.*flux login chatgpt"):
        send(on_plan(server(), expires=1))


def test_a_used_up_plan_stops_and_says_where_to_look(server):
    failed = {"type": "response.failed", "response": {"error": {"code": "subscription_sharing_usage_limit_exceeded"}}}
    with pytest.raises(ProviderError, match="settings/usage") as caught:
        send(on_plan(server(Reply(raw=stream(failed))), expires=time.time() + 3600))
    assert not caught.value.retryable


def test_copilot_device_login_uses_the_users_own_client_id(flux, server):
    answers = iter([{"error": "authorization_pending"}, {"error": "slow_down", "interval": 0}, {"access_token": KEY}])
    device = {"device_code": "d", "user_code": "AB-12", "verification_uri": "https://github.invalid", "interval": 0}
    github = server(pages={"/login/device/code": device, "/login/oauth/access_token": lambda _: next(answers)})
    flux.write_home("config.toml", '[copilot]\nclient_id = "mine"\n')
    assert "AB-12" in flux.run("login", "copilot", env={"FLUX_GITHUB_URL": github.url}).stdout
    assert {visit.form["client_id"] for visit in github.visits} == {"mine"}
    assert saved(flux) == {"github-copilot": {"key": KEY}}


@pytest.mark.parametrize(
    ("name", "wire"), [("claude-opus-5.5", "anthropic"), ("gpt-6-sol", "responses"), ("x", "chat")]
)
def test_copilot_routes_by_model_and_reports_its_allowance(server, name, wire):
    quota = {"x-quota-snapshot-premium_interactions": "ent=300&rem=42.5&rst=2027-02-01T00%3A00%3A00Z"}
    provider = server(Reply("Hi", headers=quota))
    model = model_at(provider.url, f"copilot/{name}")
    assert send(model).allowance == "42.5% left, resets 2027-02-01"
    send(model, prompt(user("Go"), Message("assistant", [Call("c", "bash", "{}")]), user(Output("c", "ok"))))
    assert [(r.wire, r.headers["X-Initiator"]) for r in provider.requests] == [(wire, "user"), (wire, "agent")]
    headers = provider.requests[0].headers
    assert headers["Authorization"] == f"Bearer {KEY}" and headers["User-Agent"].startswith("flux/")


def test_doctor_passes_a_working_set_up_without_spending(flux, serve):
    provider = serve(pages={"/v1/models": {"data": [{"id": "claude-opus-5-5"}]}})
    assert "the provider answers" in flux.run("doctor").stdout and not provider.requests


def test_doctor_says_what_to_fix(flux, serve):
    assert "flux login" in flux.run("doctor", code=1).stdout
    serve(pages={"/v1/models": Reply("invalid x-api-key", status=401)})
    flux.write_home("auth.json", "{}")
    (flux.home / "auth.json").chmod(0o644)
    report = flux.run("doctor", env={"PATH": "/nowhere"}, code=1).stdout
    assert all(words in report for words in ("ANTHROPIC_API_KEY", "chmod 600", "git is not", "invalid x-api-key"))
    flux.write_home("config.toml", "modle = 1")
    assert flux.run("doctor", code=1).stdout.count("Did you mean model") == 1
