import json
import re
import signal
import subprocess
import time

import pytest

from tests.support.cli import breaks, call, results, wait_until
from tests.support.server import PRICES, Reply

LARGE = "word " * 30_000  # about 38k tokens, worth $0.18 of cache
SHORT_CACHE = {"cache_ttl": 2}


def total(out):
    return float(re.search(r"Cost: \$([\d.]+)", out)[1])


def refreshes(provider):
    return [request for request in provider.requests if request.warming]


def test_the_total_equals_the_servers_bill(flux, serve):
    base = {bucket: PRICES[bucket] for bucket in ("input", "output", "cache_read", "cache_write")}
    tier = {bucket: 2 * price for bucket, price in base.items()} | {"tier": {"type": "context", "size": 60_000}}
    provider = serve(
        call("write", path="new.py", content="x = 1\n"), "Written.", call("bash", command="sleep 2.5"), "Slept.",
        "A summary.", call("read", path="new.py"), "1. new.py:1 has no test.", "Fixed.",
        ttl=2, tiers={60_000: {bucket: 2 * price for bucket, price in PRICES.items()}},
        catalog=SHORT_CACHE | {"cost": base | {"tiers": [tier]}},
    )  # fmt: skip
    out = flux.say(LARGE, LARGE + "more", "/compact", "/review", "/cost", args=["--mode", "yolo"])

    assert sum(spend["cost"] for spend in flux.entries("spend")) == pytest.approx(provider.dollars)
    assert total(out) == round(provider.dollars, 2)
    assert all(
        re.search(rf"(?m)^  {purpose} +\$", out) for purpose in ("agent", "review", "compaction", "cache warming")
    )
    assert "a compaction" in out.partition("Cache misses")[2]
    after_sleep = provider.requests[provider.requests.index(refreshes(provider)[-1]) + 1]
    assert after_sleep.usage["cache_read"] > 70_000

    flux.say("/branch fork", "more", "/rewind 1", args=["-c"])
    usage = json.loads(flux.run("usage", "--json").stdout)
    assert sum(row["cost"] for row in usage) == pytest.approx(provider.dollars, abs=1e-5)


@pytest.mark.parametrize(
    ("prompt", "config", "args"),
    [
        ("a small prompt", "", []),
        (LARGE, "[agent]\ncache_warming = 'off'", []),
        (LARGE, "", ["--model", "anthropic/claude-opus-4-5", "--thinking", "high"]),
    ],
    ids=["not worth it", "off", "fixed budget"],
)
def test_when_no_refresh_goes_out(flux, serve, prompt, config, args):
    provider = serve(call("bash", command="sleep 1.2"), ttl=1)
    flux.write_home(
        "models.json", json.dumps({"models": {f"anthropic/claude-opus-{v}-5": {"cache_ttl": 1} for v in "45"}})
    )
    flux.write_home("config.toml", config)
    out = flux.say(prompt, "/cost", args=["--mode", "yolo", *args])
    assert refreshes(provider) == []
    assert "a pause" in out or prompt != LARGE


def test_refreshes_stop_once_they_have_cost_the_miss(flux, serve):
    cost = {"input": 4, "output": 20, "cache_read": 1.5, "cache_write": 5}
    provider = serve(call("bash", command="sleep 4.5"), prices=PRICES | cost, catalog={"cache_ttl": 1.5, "cost": cost})
    flux.say(LARGE, args=["--mode", "yolo"])
    assert len(refreshes(provider)) == 2 and breaks(provider) == 0


def test_no_refresh_after_a_sleep_that_outlasted_the_cache(flux, serve):
    provider = serve(call("bash", command="touch started; sleep 3.5"), catalog=SHORT_CACHE)
    process = flux.spawn("-p", LARGE[:120_000], "--mode", "yolo", stdin=subprocess.DEVNULL)
    wait_until((flux.project / "started").exists)
    process.send_signal(signal.SIGSTOP)
    time.sleep(2.2)
    process.send_signal(signal.SIGCONT)
    assert process.wait(20) == 0 and refreshes(provider) == []


@pytest.mark.parametrize("setting", ["idle", "streaming"])
def test_between_turns(flux, serve, terminal, setting):
    provider = serve("First.", Reply("Second.", usage={"cache_write": 400_000}), catalog=SHORT_CACHE)
    flux.write_home("config.toml", f"[agent]\ncache_warming = '{setting}'")
    flux.say("hello")
    opened = terminal("-c")
    opened.enter("large")
    if setting == "idle":
        opened.until(lambda: refreshes(provider))
        assert refreshes(provider)[0].blocks == provider.requests[1].blocks
    else:
        opened.expect("The cache is cold after a pause: the next send costs about $1.92 extra.")
        assert refreshes(provider) == []


def test_the_long_cache_is_asked_for_and_priced(flux, serve):
    provider = serve(catalog={"supports_long_cache_retention": True})
    out = flux.say(LARGE, "/cost")
    assert provider.requests[0].usage["cache_write_1h"] > 30_000 and total(out) == round(provider.dollars, 2)


def test_an_unknown_price_is_never_zero(flux, serve):
    serve()
    out = flux.say("hi", "/cost", args=["--model", "anthropic/unheard-of"])
    assert "Cost: unknown" in out and "$0" not in out


def test_the_budget_stops_a_headless_turn_that_can_be_resumed(flux, serve):
    provider = serve(*[Reply(calls=[("glob", {"pattern": f"{n}"})], usage={"input": 100_000}) for n in range(4)])
    assert "--max-cost" in flux.run("-p", "go", "--max-cost", "0.5", code=1).stderr
    assert len(provider.requests) == 2
    assert flux.run("-c", "-p", "go on", "--max-cost", "5").stdout == "Done.\n" and breaks(provider) == 0


def test_the_repl_asks_at_the_budget(flux, serve, terminal):
    serve(Reply(calls=[("glob", {"pattern": "*"})], usage={"input": 500_000}))
    flux.write_home("config.toml", "[agent]\nmax_cost = 1")
    opened = terminal()
    opened.enter("go")
    opened.expect("its budget is $1.00")
    opened.send("y\r")
    opened.expect("Done.")


def test_a_review_is_fresh_and_read_only(flux, serve):
    provider = serve("Hello.", call("write", path="x", content=""), "No findings.", "1. Broken at new.py:1", "Fixed.")
    assert "no uncommitted changes" in flux.say("an earlier secret", "/review")
    (flux.project / "new.py").write_text("untracked = True\n")
    flux.write_home("config.toml", "[reviewer]\nmodel = 'anthropic/claude-sonnet-5-6'")

    assert "No findings." in flux.say("/review naming", args=["-c", "--mode", "yolo"])
    review = provider.requests[-1]
    assert "+untracked = True" in review.text and "naming" in review.text and "earlier secret" not in review.text
    assert review.body["model"] == "claude-sonnet-5-6" and "no tool named" in results(review)[0]

    assert "Fixed." in flux.say("/review", args=["-c"])
    assert provider.requests[-1].extends(provider.requests[0])
    assert "Broken at new.py:1" in provider.requests[-1].texts("user")[-1]


@pytest.mark.parametrize(
    ("review", "clean"),
    [
        ("The changes look good. No issues found.", True),
        ("Looks good.\n\n- a.txt:1 crashes on empty input", False),
        ("No security issues. The loop skips the last item.", False),
        ("I read both files and their callers.\n\nNo findings.", True),
        ("It drops data. Otherwise LGTM", False),
    ],
)
def test_only_findings_start_a_turn(flux, serve, review, clean):
    provider = serve(review)
    (flux.project / "a.txt").write_text("new")
    flux.say("/review")
    assert len(provider.requests) == (1 if clean else 2)


def test_the_cache_is_kept_through_a_retry_and_a_review(flux, serve):
    busy = Reply("busy", status=429, headers={"retry-after": "2.5"})
    provider = serve(
        call("write", path="a", content="x"), busy, "Written.", Reply("1. Bad.", hang=2.5), ttl=2, catalog=SHORT_CACHE
    )
    out = flux.say(LARGE, "/review", "/cost", args=["--mode", "yolo"])
    assert "Cache misses" not in out and provider.requests[-1].usage["cache_read"] > 30_000
