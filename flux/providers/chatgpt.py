"""Sign in with ChatGPT: OpenAI's route for open-source apps, which issues each sign-in a client id of its own."""

import base64
import hashlib
import json
import os
import secrets
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import urlencode

from flux import files, paths, userfiles
from flux.errors import FluxError, ProviderError
from flux.events import Emit
from flux.providers import auth, http
from flux.providers.auth import Credential

NAME = "chatgpt"
_RESOURCE = "https://api.openai.com/v1"
_PLAN_SCOPE = "chatgpt.tokens.use.direct"
_MARGIN_SECONDS = 180
_AGAIN = "Run `flux login chatgpt` again."


def sign_in(emit: Emit) -> None:
    from flux.providers import browser

    verifier, state, nonce = (secrets.token_urlsafe(32) for _ in range(3))
    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"=").decode()
    earlier = auth.stored().get(NAME)
    client_id = earlier.client_id if earlier else ""
    identity = (
        {"client_id": client_id} if client_id else {"client_id": "dynamic_agent_client", "agent_name_hint": "flux"}
    )
    with browser.Callback(state) as callback:
        query = identity | {
            "ext_agent_host_id": _host_id(),
            "response_type": "code",
            "redirect_uri": callback.url,
            "resource": _RESOURCE,
            "scope": f"openid profile email offline_access resource.invoke {_PLAN_SCOPE}",
            "state": state,
            "nonce": nonce,
            "code_challenge": challenge,
            "code_challenge_method": "S256",
        }
        browser.show(f"{_accounts()}/authorize?{urlencode(query)}", "Sign in with ChatGPT at", emit)
        answer = callback.wait()
    client_id = answer.get("client_id") or client_id
    if not answer.get("code") or not client_id:
        raise FluxError(f"ChatGPT did not grant access: {http.oauth_error(answer)}. {_AGAIN}")
    grant = {"code": answer["code"], "code_verifier": verifier, "redirect_uri": callback.url}
    tokens = _exchange("authorization_code", client_id, grant)
    if _PLAN_SCOPE not in str(tokens.get("scope")).split():
        raise FluxError("ChatGPT did not allow the use of your plan. Sign in again and allow it, or use an API key.")
    _check_identity(tokens.get("id_token"), client_id, nonce)
    auth.save(NAME, _credential(tokens, client_id, ""))


def fresh(credential: Credential) -> Credential:
    """The credential, renewed first if it is about to expire."""
    if not _is_due(credential):
        return credential
    # A refresh token works once. On its own thread, the new one is saved even if Ctrl-C ends the wait.
    pool = ThreadPoolExecutor(1)
    try:
        return pool.submit(_renew).result()
    finally:
        pool.shutdown(wait=False)


def _is_due(credential: Credential) -> bool:
    return credential.expires < time.time() + _MARGIN_SECONDS


def _renew() -> Credential:
    with auth.editing() as stored:
        old = stored.get(NAME)
        if old is None:
            raise ProviderError(f"You have signed out of ChatGPT. {_AGAIN}")
        if _is_due(old):  # unless another process renewed it while this one waited for the lock
            tokens = _exchange("refresh_token", old.client_id, {"refresh_token": old.refresh})
            stored[NAME] = _credential(tokens, old.client_id, old.refresh)
        return stored[NAME]


def _accounts() -> str:
    return (os.environ.get("FLUX_CHATGPT_AUTH_URL") or "https://auth.openai.com").rstrip("/") + "/api/accounts"


def _exchange(kind: str, client_id: str, grant: dict[str, str]) -> dict[str, Any]:
    fields = {"grant_type": kind, "client_id": client_id, **grant, "resource": _RESOURCE}
    tokens = http.post_form(f"{_accounts()}/oauth/token", fields)
    if not isinstance(tokens.get("access_token"), str):
        raise ProviderError(f"ChatGPT refused the sign-in: {http.oauth_error(tokens)}. {_AGAIN}")
    return tokens


def _credential(tokens: dict[str, Any], client_id: str, old_refresh: str) -> Credential:
    lifetime = tokens.get("expires_in")
    expires = time.time() + (lifetime if isinstance(lifetime, int) else 3600)
    return Credential(tokens["access_token"], str(tokens.get("refresh_token") or old_refresh), expires, client_id)


def _check_identity(id_token: Any, client_id: str, nonce: str) -> None:
    """The token came straight from the issuer over TLS, which OpenID Connect accepts in place of its signature."""
    try:
        claims = json.loads(base64.urlsafe_b64decode(id_token.split(".")[1] + "=="))
        audience = [claims["aud"]] if isinstance(claims["aud"], str) else claims["aud"]
        valid = claims["nonce"] == nonce and client_id in audience and claims["exp"] > time.time() - _MARGIN_SECONDS
    except (AttributeError, LookupError, TypeError, ValueError):
        valid = False
    if not valid:
        raise FluxError(f"The ID token from ChatGPT does not belong to this sign-in. Check the clock. {_AGAIN}")


def _host_id() -> str:
    """Names this installation to OpenAI, and outlasts a logout."""
    path = paths.home() / "host-id"
    with auth.editing():
        if not userfiles.read_text(path).strip():
            files.write_private(path, uuid.uuid4().urn.encode())
        return userfiles.read_text(path).strip()
