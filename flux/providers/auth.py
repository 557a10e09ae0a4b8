"""Credentials: from the environment, or else from auth.json."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from flux import files, masking, paths, userfiles
from flux.errors import FluxError
from flux.providers import configured
from flux.providers.model import Model
from flux.providers.provider import BUILT_IN, Provider


class Credential(msgspec.Struct, omit_defaults=True):
    key: str  # an API key or an access token
    refresh: str = ""
    expires: float = 0  # Unix time
    client_id: str = ""
    variable: str = ""  # where it came from, if not from auth.json


def path() -> Path:
    return paths.home() / "auth.json"


def stored() -> dict[str, Credential]:
    credentials = userfiles.load(path(), dict[str, Credential]) if path().is_file() else {}
    masking.protect(secret for found in credentials.values() for secret in (found.key.strip(), found.refresh))
    return credentials


@contextmanager
def editing() -> Iterator[dict[str, Credential]]:
    """The stored credentials, with other processes locked out. Changes are saved at the end."""
    try:
        with files.locked(paths.home()):
            credentials = stored()
            yield credentials
            if credentials != stored():
                with suppress(FileNotFoundError):
                    path().chmod(0o600)
                files.write_private(path(), json.dumps(msgspec.to_builtins(credentials), indent=2).encode() + b"\n")
                stored()  # so that the new secrets are masked
    except OSError as error:
        raise FluxError(
            f"Cannot write {paths.display(path())}: {error.strerror}. Check the disk and the folder."
        ) from None


def save(provider: str, credential: Credential) -> None:
    check_key(credential.key, "That key")
    with editing() as credentials:
        credentials[provider] = credential


def check_key(key: str, source: str) -> None:
    """A key travels in a header, where a space or a line break would change the request."""
    if not key or not all("!" <= character <= "~" for character in key):
        raise FluxError(f"{source} is empty, or holds a space or a character that no key has. Copy it again.")


def find(provider: Provider) -> Credential | None:
    for variable in provider.key_variables:
        if key := os.environ.get(variable, "").strip():
            masking.protect([key])
            return Credential(key, variable=variable)
    return stored().get(provider.name)


def is_ready(provider: Provider) -> bool:
    return not provider.needs_key or find(provider) is not None


def how_to_connect(provider: Provider) -> str:
    login = f"`flux login {provider.name.removeprefix('github-')}`"
    if not provider.key_variables:
        return f"Run {login}."
    variable = "GEMINI_API_KEY" if "GEMINI_API_KEY" in provider.key_variables else provider.key_variables[0]
    return f"Set {variable}, or run {login}."


def require(model: Model) -> None:
    if not is_ready(model.provider):
        raise FluxError(f"There is no credential for {model.name}. {how_to_connect(model.provider)}")


def protect_keys() -> None:
    """Mask every credential that flux could use. A broken file is reported by whatever needs it."""
    providers = list(BUILT_IN.values())
    with suppress(FluxError):
        providers += configured.providers().values()
    variables = [variable for provider in providers for variable in provider.key_variables]
    masking.protect(os.environ.get(variable, "").strip() for variable in (*variables, "HF_TOKEN"))
    with suppress(FluxError, OSError):
        stored()
