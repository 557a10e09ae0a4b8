"""Names, prices, models.json and `flux models`."""

import json
import os

import pytest

from flux import masking
from flux.errors import FluxError
from flux.messages import Price
from flux.providers import auth
from flux.providers.catalog import default_model, find_model, list_models
from flux.providers.provider import BUILT_IN
from tests.providers.support import write_models
from tests.support.cli import SHARED
from tests.support.server import Reply

HAIKU = "anthropic/claude-haiku-5-5"
ENTRY = {"limit": {"context": 5000, "output": 100}, "cost": {"input": 7, "output": 9, "later": 1}, "new_field": 1}


@pytest.mark.parametrize("name", [HAIKU, " Anthropic/Claude-Haiku-5-5 ", "claude-haiku-5-5"])
def test_ways_to_name_a_model(name):
    assert find_model(name).name == HAIKU


def test_a_bare_id_prefers_the_provider_that_can_be_used(monkeypatch):
    assert find_model("gpt-6.2-sol").name == "openai/gpt-6.2-sol"
    auth.save("chatgpt", auth.Credential("token"))
    assert find_model("gpt-6.2-sol").name == "chatgpt/gpt-6.2-sol"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("antropic/x", "Did you mean anthropic"),
        ("claude-opus-55", "Did you mean claude-opus-5"),
        ("ollama/", "ollama/ID"),
    ],
)
def test_a_wrong_name_gets_a_suggestion(name, words):
    with pytest.raises(FluxError, match=words):
        find_model(name)


def test_an_unlisted_model_works_and_has_no_price():
    model = find_model("openrouter/some/New:model")
    assert (model.id, model.window, model.price(10), model.thinking_levels) == ("some/New:model", 128_000, None, ())
    assert find_model("openrouter/openrouter/auto").price(10) is None


def test_every_default_is_listed_with_a_price_and_chosen_by_its_key(monkeypatch):
    assert default_model() is None
    monkeypatch.setenv("GITHUB_TOKEN", "for-something-else")
    assert default_model() is None
    for provider in reversed([p for p in BUILT_IN.values() if p.key_variables]):
        monkeypatch.setenv(provider.key_variables[0], "dummy")
        model = find_model(default_model())
        assert model.provider == provider and model.price(0).output > 0 and model.known_window


def test_windows_and_tiers():
    sol = find_model("openai/gpt-6.2-sol")
    assert (sol.window, sol.price(272_000).input, sol.price(272_001).input) == (922_000, 2, 4)
    assert find_model(HAIKU).price(100_001) == Price(0.5, 0.05, 0.625, 1, 2.5)


def test_a_price_in_models_json_replaces_tiers_and_all_but_limits_go_one_by_one():
    write_models(models={HAIKU.upper(): {"cost": {"input": 2, "output": 3}, "limit": {"context": 200_000}}})
    model = find_model(HAIKU)
    assert (model.price(150_000), model.window, model.output) == (Price(2, 0.2, 2.5, 4, 3), 200_000, 128_000)


def test_the_legacy_tier_counts_only_when_there_is_no_other():
    cost = {"input": 1, "output": 1, "context_over_200k": {"input": 2, "output": 2}}
    tiers = [{"input": n, "output": n, "tier": {"type": "context", "size": n * 100_000}} for n in (4, 3)]
    write_models(models={"xai/old": {"cost": cost}, "xai/new": {"cost": cost | {"tiers": tiers}}})
    sizes = (250_000, 350_000, 450_000)
    assert [[find_model(f"xai/{m}").price(size).input for size in sizes] for m in ("old", "new")] == [
        [2] * 3,
        [1, 3, 4],
    ]


def test_where_a_cache_can_be_warmed():
    assert find_model(HAIKU).can_warm("high") and find_model("claude-haiku-4-5").can_warm("default")
    assert not find_model("claude-haiku-4-5").can_warm("low")
    assert not any(find_model(name).can_warm("default") for name in ("copilot", "openai", "openrouter"))


def test_usable_models_are_those_with_a_credential_or_no_need_of_one(monkeypatch):
    write_models(providers={"box": {"base_url": "https://box.invalid/v1"}}, models={"box/a": {}})
    monkeypatch.setenv("XAI_API_KEY", "dummy")
    assert {model.provider.name for model in list_models(usable=True)} == {"box", "xai"}


def test_a_missing_key_says_what_to_set():
    with pytest.raises(FluxError, match=r"Set GEMINI_API_KEY, or run `flux login google`"):
        auth.require(find_model("gemini"))


def test_every_key_is_masked_even_when_a_file_is_broken(flux, monkeypatch):
    secrets = [f"secret-number-{n}-{os.urandom(4).hex()}" for n in range(3)]
    flux.write_home("auth.json", json.dumps({"chatgpt": {"key": secrets[0], "refresh": secrets[1]}}))
    flux.write_home("models.json", "{")
    monkeypatch.setenv("GROQ_API_KEY", secrets[2])
    auth.protect_keys()
    assert [masking.mask(secret) for secret in secrets] == [masking.MASK] * 3


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ({"provider": {}}, "line 2: unknown key provider. Did you mean providers"),
        ({"providers": {"a": {"api": "openai"}}}, "Use one of: anthropic, openai-chat"),
        ({"providers": {"a": {}}}, "providers.a has no base_url"),
        ({"providers": {"a": {"base_url": "localhost:80"}}}, "base_url is not a web address"),
        ({"providers": {"xai": {"api_key_env": "xai-the-key-itself"}}}, "name of an environment variable"),
        ({"models": {"opus": {}}}, "PROVIDER/ID"),
        ({"models": {HAIKU: {"limit": {"contxt": 1}}}}, "Did you mean context"),
        ({"models": {HAIKU: {"cost": {"input": -1, "output": 1}}}}, "line 5"),
    ],
)
def test_a_mistake_in_models_json_is_located(flux, content, words):
    flux.write_home("models.json", json.dumps(content, indent=1))
    with pytest.raises(FluxError, match=rf"models\.json.*{words}") as caught:
        find_model(HAIKU)
    assert "the-key-itself" not in str(caught.value)


def test_models_json_as_people_save_it(flux):
    text = '\ufeff\r\n{"Providers": {"Box": {"API": "Anthropic", "base_url": " HTTPS://box.invalid/ "}}}\r\n\r\n'
    flux.write_home("models.json", text)
    model = find_model("box/claude-opus-5-5")
    assert (model.api, model.provider.base_url) == ("anthropic", "https://box.invalid")
    assert (model.window, model.price(0)) == (1_000_000, None)


def test_flux_models_lists_and_filters(flux):
    lines = flux.run("models", "HAIKU-5", "anthropic/").stdout.split("\n")
    assert lines[1].split()[:6] == [HAIKU, "1M", "128k", "0.1", "0.01", "0.5"] and "past 100k" in lines[1]
    assert "unknown" in flux.run("models", "openrouter/auto").stdout
    assert flux.run("models", "no-such-thing", "--json").stdout.strip() == "[]"


def refresh(flux, server, page, code=0):
    url = server(pages={"/api.json": page}).url
    return flux.run("models", "refresh", env={"FLUX_CATALOG_URL": f"{url}/api.json"}, code=code)


def test_refresh_adds_to_the_bundled_catalog(flux, server):
    models = {"new": ENTRY, "claude-opus-5-5": ENTRY, "bad": ENTRY | {"cost": {"input": -1, "output": 1}}}
    assert "2 models" in refresh(flux, server, {"anthropic": {"models": models}}).stdout
    assert [find_model(f"anthropic/{m}").window for m in ("new", "claude-opus-5-5", "bad")] == [5000, 5000, 128_000]
    assert find_model(HAIKU).price(0)
    flux.write_home("catalog.json", "{damaged")
    assert find_model("claude-opus-5-5").window == 1_000_000


@pytest.mark.parametrize(
    "page",
    [Reply(raw=b"<html>"), Reply(status=500), {}, {"schema": 2}, {"anthropic": {"models": {"a": {"limits": 1}}}}],
)
def test_a_bad_download_changes_nothing(flux, server, page):
    assert "unchanged" in refresh(flux, server, page, code=1).stderr
    assert not (flux.home / "catalog.json").exists()


@pytest.mark.skipif(not SHARED.is_dir(), reason="the sample is absent")
def test_refresh_reads_a_sample_of_models_dev(flux, server):
    sample = json.loads((SHARED / "models-dev.json").read_bytes())
    refresh(flux, server, sample)
    for provider, shelf in sample.items():
        for model_id, entry in shelf["models"].items():
            model = find_model(f"{provider}/{model_id}")
            assert model.window == min(entry["limit"]["context"], entry["limit"].get("input", 10**9))
            assert "cost" not in entry or model.price(0).input == entry["cost"]["input"]
