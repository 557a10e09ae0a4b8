"""Fetching a newer catalog from models.dev. Nothing changes unless the download makes sense."""

import os
from typing import Any

import msgspec
from msgspec import inspect

from flux import files, paths
from flux.errors import FluxError
from flux.providers import catalog, configured, http
from flux.providers.listing import Listing

_FLUX_ONLY = ("api", "cache_ttl", "supports_long_cache_retention")


def refresh() -> int:
    """Returns how many models were taken."""
    url = os.environ.get("FLUX_CATALOG_URL") or "https://models.dev/api.json"
    unchanged = "The catalog is unchanged; try again later."
    with http.request(url) as response:
        download = response.json()
    if response.status != 200 or not isinstance(download, dict):
        raise FluxError(f"{url} did not send a catalog (HTTP {response.status}). {unchanged}")
    offered = {name: _tool_models(download.get(name)) for name in configured.providers()}
    shape = inspect.type_info(Listing)
    taken = {
        name: {model_id: listing for model_id, entry in models.items() if (listing := _listing(entry, shape))}
        for name, models in offered.items()
    }
    count = sum(map(len, taken.values()))
    if count * 2 <= sum(map(len, offered.values())) or not any(m.cost for s in taken.values() for m in s.values()):
        raise FluxError(f"{url} is not in the shape that this version of flux reads. {unchanged}")
    path = catalog.refreshed_path()
    try:
        files.write_private(path, msgspec.json.encode({name: {"models": m} for name, m in taken.items() if m}))
    except OSError as error:
        raise FluxError(f"Cannot write {paths.display(path)}: {error.strerror}. Check the disk.") from None
    return count


def _tool_models(provider: Any) -> dict[str, dict[str, Any]]:
    match provider:
        case {"models": dict(models)}:
            entries = ((model_id, entry) for model_id, entry in models.items() if isinstance(entry, dict))
            return {key: entry for key, entry in entries if key.isprintable() and entry.get("tool_call", True)}
    return {}


def _listing(entry: dict[str, Any], shape: inspect.Type) -> Listing | None:
    """None for an entry with no window, or with a value that cannot be right."""
    try:
        listing = msgspec.convert(_known({k: v for k, v in entry.items() if k not in _FLUX_ONLY}, shape), Listing)
        msgspec.json.encode(listing)
    except (ValueError, RecursionError):
        return None
    return listing if listing.limit.context else None


def _known(value: Any, shape: inspect.Type) -> Any:
    """The value without the fields that flux has no use for."""
    match shape, value:
        case inspect.StructType(fields=fields), dict():
            return {f.encode_name: _known(value[f.encode_name], f.type) for f in fields if f.encode_name in value}
        case inspect.ListType(item_type=item_type), list():
            return [_known(item, item_type) for item in value]
        case inspect.UnionType(types=types), _:
            for option in types:
                value = _known(value, option)
    return value
