"""GitHub's device login, with the client id of an OAuth app that the user has registered."""

import os
import time

from flux.errors import FluxError
from flux.events import Emit
from flux.providers import auth, browser, http
from flux.text import one_line

NAME = "github-copilot"


def sign_in(client_id: str, emit: Emit) -> None:
    login = (os.environ.get("FLUX_GITHUB_URL") or "https://github.com").rstrip("/") + "/login"
    device = http.post_form(f"{login}/device/code", {"client_id": client_id, "scope": "read:user"})
    match device:
        case {"device_code": str(code), "user_code": str(shown), "verification_uri": str(page)}:
            browser.show(page, f"Enter the code {one_line(shown)} at", emit)
        case _:
            advice = "Check copilot.client_id, and that the app has the device flow enabled."
            raise FluxError(f"GitHub did not start the login: {http.oauth_error(device)}. {advice}")
    poll = {"client_id": client_id, "device_code": code, "grant_type": "urn:ietf:params:oauth:grant-type:device_code"}
    interval = _seconds(device.get("interval"), 5)
    deadline = time.monotonic() + _seconds(device.get("expires_in"), 900)
    while time.monotonic() < deadline:
        time.sleep(interval)
        answer = http.post_form(f"{login}/oauth/access_token", poll)
        match answer:
            case {"access_token": str(token)}:
                return auth.save(NAME, auth.Credential(token))
            case {"error": "slow_down"}:
                interval = _seconds(answer.get("interval"), interval + 5)
            case {"error": "authorization_pending"}:
                pass
            case _:
                raise FluxError(
                    f"GitHub refused the login: {http.oauth_error(answer)}. Run `flux login copilot` again."
                )
    raise FluxError("The code expired before it was entered. Run `flux login copilot` again.")


def _seconds(stated: object, usual: float) -> float:
    return stated if isinstance(stated, (int, float)) and 0 <= stated <= 3600 else usual
