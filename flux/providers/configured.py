"""The providers and model overrides in force: those built in, the environment and models.json."""

import functools
import os
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from msgspec import Meta
from msgspec.structs import replace

from flux import paths, userfiles
from flux.errors import FluxError
from flux.providers.listing import Override, Strict
from flux.providers.provider import BUILT_IN, Api, Provider, canonical
from flux.text import did_you_mean


class _ProviderSettings(Strict):
    api: Api | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    timeout: Annotated[float, Meta(gt=0, le=86_400)] | None = None


class _ModelsFile(Strict):
    providers: dict[str, _ProviderSettings] = {}
    models: dict[str, Override] = {}


def path() -> Path:
    return paths.home() / "models.json"


def providers() -> dict[str, Provider]:
    """Every provider, at the address that models.json or flux gives it."""
    return _load()[0]


def overrides(provider: str) -> dict[str, Override]:
    """The entries of models.json for one provider, by model id."""
    return _load()[1].get(provider, {})


def provider(name: str) -> Provider:
    """The provider at the address to use. As in the vendors' SDKs, one that is spelled out beats the variable."""
    known = providers()
    found = known.get(name.strip().lower()) or known.get(canonical(name))
    if not found:
        hint = did_you_mean(name, known) or f" The providers are: {', '.join(known)}."
        raise FluxError(f"There is no provider {name}.{hint} Others can be added in {paths.display(path())}.")
    address = os.environ.get(found.url_variable, "").strip().rstrip("/")
    if not address:
        return found
    if found.name == "ollama" and "://" not in address:  # OLLAMA_HOST may be only a host, or only a port
        host = f"127.0.0.1{address}" if address.startswith(":") else address
        address = f"http://{host}" if host.rpartition(":")[2].isdigit() else f"http://{host}:11434"
    address = _checked_url(address, found.url_variable)
    return replace(found, base_url=address.removesuffix(found.url_suffix) + found.url_suffix)


def _load() -> tuple[dict[str, Provider], dict[str, dict[str, Override]]]:
    try:
        status = path().stat()
    except OSError:
        return BUILT_IN, {}
    return _read(path(), (status.st_mtime_ns, status.st_size))


@functools.lru_cache(1)
def _read(file: Path, _version: tuple[int, int]) -> tuple[dict[str, Provider], dict[str, dict[str, Override]]]:
    written = userfiles.load(file, _ModelsFile)
    known = dict(BUILT_IN)
    for name, settings in written.providers.items():
        place = f"{paths.display(file)}: providers.{name}"
        key = name.strip().lower() if settings.api and settings.base_url else canonical(name)
        known[key] = _configured(key, settings, place)
    entries: dict[str, dict[str, Override]] = {}
    for name, override in written.models.items():
        owner, _, model_id = name.strip().partition("/")
        key = owner.lower() if owner.lower() in known else canonical(owner)
        if not model_id or key not in known:
            hint = did_you_mean(owner, known) or " Write it as PROVIDER/ID, and add the provider if it is new."
            raise FluxError(f'{paths.display(file)}: "{name}" under models names no known provider.{hint}')
        entries.setdefault(key, {})[model_id] = override
    return known, entries


def _configured(name: str, settings: _ProviderSettings, place: str) -> Provider:
    if not name or "/" in name:
        raise FluxError(f"{place}: a provider's name cannot be empty or hold a slash. Rename it.")
    if name not in BUILT_IN and not settings.base_url:
        hint = did_you_mean(name, BUILT_IN) or ' Add one, such as "http://127.0.0.1:8080/v1".'
        raise FluxError(f"{place} has no base_url.{hint}")
    result = BUILT_IN.get(name) or Provider(name, name, "")
    if settings.base_url:
        result = replace(result, base_url=_checked_url(settings.base_url, f"{place}.base_url"), url_variable="")
    if settings.api:
        result = replace(result, api=settings.api, routes=(("", settings.api),))
    if variable := (settings.api_key_env or "").strip():
        if not variable.isidentifier():  # it may be the key itself, so it is not quoted
            raise FluxError(f"{place}.api_key_env must be the name of an environment variable, such as MY_KEY.")
        result = replace(result, key_variables=(variable,))
    return replace(result, timeout=settings.timeout)


def _checked_url(url: str, place: str) -> str:
    url = url.strip().rstrip("/")
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.geturl()
    except ValueError:
        pass
    raise FluxError(f"{place} is not a web address. Write it like https://host/v1 or http://127.0.0.1:8080/v1.")
