"""Finding a model by name, in the bundled catalog, a refreshed one and models.json."""

import functools
import re
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from flux import paths
from flux.errors import FluxError
from flux.providers import auth, configured
from flux.providers.listing import Cost, Limit, Listing
from flux.providers.model import Model
from flux.providers.provider import BUILT_IN, Api, Provider
from flux.text import did_you_mean

BUNDLED = paths.DATA / "models.json"
_MAKERS = {"anthropic": "anthropic", "openai-responses": "openai"}


class _Shelf(msgspec.Struct):
    models: dict[str, msgspec.Raw]  # decoded one by one, as they are needed


def refreshed_path() -> Path:
    return paths.home() / "catalog.json"


def find_model(name: str) -> Model:
    """The model that `name` means: PROVIDER/ID, whether listed or not, or an id that is listed."""
    owner, slash, model_id = name.strip().partition("/")
    try:
        provider = configured.provider(owner)
    except FluxError:
        if owner.lower() in configured.providers():
            raise
        if found := _by_id(name.strip()):
            return found
        if slash:
            raise
        hint = did_you_mean(name, {model.id for model in list_models()})
        raise FluxError(f"There is no model {name}.{hint} Write PROVIDER/ID; `flux models` lists them.") from None
    if not (model_id := model_id.strip() or provider.default):
        raise FluxError(f"{name} names no model. Write {provider.name}/ID.")
    return _model(provider, model_id, _shelf(provider.catalog or provider.name))


def list_models(usable: bool = False) -> list[Model]:
    """Every listed model. With `usable`, only where there is a credential or no need for one."""
    models = []
    for name in configured.providers():
        provider = configured.provider(name)
        if not usable or auth.is_ready(provider):
            shelf = _shelf(provider.catalog or name)
            ids = {model_id.lower(): model_id for model_id in (*configured.overrides(name), *shelf)}
            models += [_model(provider, model_id, shelf) for model_id in ids.values()]
    return models


def default_model() -> str | None:
    """A good model at the first provider that has a credential."""
    for provider in configured.providers().values():
        credential = auth.find(provider) if provider.default else None
        # These two are set for many reasons, and say nothing about a Copilot plan.
        if credential and credential.variable not in ("GH_TOKEN", "GITHUB_TOKEN"):
            return f"{provider.name}/{provider.default}"
    return None


def _by_id(model_id: str) -> Model | None:
    """Of several providers that list the id, the one that can be used, or else the only one that is not a reseller."""
    found = [model for model in list_models() if model.id.lower() == model_id.lower()]
    found = [model for model in found if auth.is_ready(model.provider)] or found
    found = [model for model in found if not model.on_plan] or found
    if len(found) > 1:
        raise FluxError(f"Several providers have {model_id}. Choose one: {', '.join(model.name for model in found)}.")
    return found[0] if found else None


def _model(provider: Provider, model_id: str, shelf: dict[str, msgspec.Raw]) -> Model:
    if model_id not in shelf:
        model_id = next((listed for listed in shelf if listed.lower() == model_id.lower()), model_id)
    listing = _listing(shelf, model_id)
    local = listing is None and (provider.self_hosted or provider.base_url.startswith("http://"))
    api = _api(provider, model_id, listing)
    if listing is None:
        # A gateway serves the maker's model with the maker's limits, but at a price of its own.
        makers = _listing(_shelf(_MAKERS[api]), model_id) if api in _MAKERS else None
        free = provider.self_hosted and not model_id.endswith("cloud")
        listing = replace(makers or Listing(), cost=Cost(0, 0) if free else None)
    for written, override in configured.overrides(provider.name).items():
        if written.lower() == model_id.lower():
            listing = _overlaid(listing, override)
    return Model(provider, model_id, listing.api or api, listing, local)


def _api(provider: Provider, model_id: str, listing: Listing | None) -> Api:
    for prefix, api in provider.routes:
        if model_id.startswith(prefix):
            return api
    if provider.name == "openai" and provider.base_url != BUILT_IN["openai"].base_url:
        # Many servers that stand in for OpenAI have only Chat Completions, which is enough unless a GPT reasons.
        reasons = listing.reasoning if listing else re.match(r"gpt-[5-9]|o\d", model_id)
        return provider.api if reasons else "openai-chat"
    return provider.api


def _overlaid(listing: Listing, override: Listing) -> Listing:
    """Limits are replaced one by one; any other field, a price with its tiers too, as a whole."""
    old, new = listing.limit, override.limit
    limit = Limit(
        new.context or old.context, new.input if new.context else new.input or old.input, new.output or old.output
    )
    given = {key: value for key, value in asdict(override).items() if value is not None and hasattr(listing, key)}
    return replace(listing, **given | {"limit": limit})


def _listing(shelf: dict[str, msgspec.Raw], model_id: str) -> Listing | None:
    try:
        return msgspec.json.decode(shelf[model_id], type=Listing) if model_id in shelf else None
    except msgspec.DecodeError:
        raise FluxError(
            f"{paths.display(refreshed_path())} is damaged. Delete it, or run `flux models refresh`."
        ) from None


def _shelf(provider: str) -> dict[str, msgspec.Raw]:
    """The newer catalog wins, so a download does not hold back a later release of flux."""
    files = sorted((file.stat().st_mtime_ns, file) for file in (BUNDLED, refreshed_path()) if file.is_file())
    return _merged(provider, tuple(files))


@functools.lru_cache(64)
def _merged(provider: str, files: tuple[tuple[int, Path], ...]) -> dict[str, msgspec.Raw]:
    models: dict[str, msgspec.Raw] = {}
    for _, file in files:
        try:
            if shelf := msgspec.json.decode(file.read_bytes(), type=dict[str, msgspec.Raw]).get(provider):
                models |= msgspec.json.decode(shelf, type=_Shelf).models
        except (OSError, ValueError):
            continue  # a download is only a cache
    return models
