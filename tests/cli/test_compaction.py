import re

import pytest

from tests.support.cli import breaks, call, results
from tests.support.server import Reply

SMALL = {"limit": {"context": 32_000, "output": 4000}}
RULE = "Never touch the vendor folder."


def wants_summary(request):
    return "Write a summary" in request.blocks[-1].text


def filler(step, lines=40):
    return "".join(
        f"step {step} row {n}: {(step * 7919 + n * 104729) % 99991:x} lorem ipsum dolor\n" for n in range(lines)
    )


def chatting(summary="The narrative."):
    return lambda request: (
        (Reply(summary) if isinstance(summary, str) else summary)
        if wants_summary(request)
        else Reply(filler(len(request.blocks), 200))
    )


@pytest.mark.parametrize("api", ["anthropic", "openai-chat"])
def test_three_hundred_steps_in_a_small_window(flux, serve, api):
    steps = iter(range(1, 1000))

    def model(request):
        if wants_summary(request):
            return Reply("Things happened.")
        step = next(steps)
        (flux.project / "input.txt").write_text(filler(step) + f"detail-{step}: token{step * 31337}\n")
        calls = {
            1: [("bash", {"command": "echo first > first_changed.txt"})],
            300: [("recall", {"query": "detail-3:"})],
        }.get(
            step,
            [("read", {"path": "input.txt"})]
            if step % 7
            else [("write", {"path": f"out{step}", "content": filler(step)})],
        )
        return Reply(
            f"Step {step}. " + "Noted. " * 30, calls if step <= 300 else [], thinking=f"Thinking of step {step}."
        )

    provider = serve(model=model, api=api, window=32_000, catalog=SMALL)
    out = flux.say(f"{RULE} Now work.", args=["--mode", "yolo"])
    last = provider.requests[-1]
    assert re.search(r"Compacted the conversation — [\d.]+k → [\d.]+k of context\.", out) and "Pruned" in out
    assert RULE in last.text and "first_changed.txt" in last.text.partition("# Files changed")[2]
    assert "token94011" in results(last)[-1] and "token94011" not in provider.requests[-2].text
    logged = len(flux.entries("prune")) + len(flux.entries("compaction"))
    assert breaks(provider) == logged < 30

    flux.say("resumed", "/branch other", "forked", args=["-c"])
    assert breaks(provider) == logged
    assert provider.requests[-1].usage["cache_read"] >= provider.requests[-2].tokens


def test_compact_by_hand_reads_the_cache_and_can_be_undone(flux, serve):
    provider = serve(model=chatting(), catalog=SMALL)
    assert "nothing to summarise" in flux.say("hello", "/compact")
    assert len(provider.requests) == 1

    flux.say(RULE, "two", "three", "four", "five", "/compact the parser", "after", args=["-c"])
    before, summary, after = provider.requests[-3:]
    assert summary.extends(before) and summary.usage["cache_read"] == before.tokens
    assert "Focus on: the parser" in summary.blocks[-1].text
    assert all(
        summary.body.get(key) == before.body.get(key) for key in ("tools", "tool_choice", "thinking", "output_config")
    )
    assert "The narrative." in after.text and RULE in after.text and after.tokens < before.tokens

    flux.say("/compact undo", "whole again", args=["-c"])
    assert provider.requests[-1].extends(before) and "The narrative." not in provider.requests[-1].text


@pytest.mark.parametrize(
    "failure", [Reply(""), Reply("Cut of", stop="max_tokens"), call("read", path="x"), Reply("no", status=400)]
)
def test_a_failed_summary_is_never_stored(flux, serve, failure):
    provider = serve(model=chatting(failure), window=32_000, catalog=SMALL)
    assert "Nothing was changed" in flux.say(RULE, *"abcde", "/compact")
    assert flux.entries("compaction") == []
    assert "without a new summary" in flux.say(*"fghijklmnop", args=["-c"])
    assert RULE in provider.requests[-1].text and "Cut of" not in provider.requests[-1].text


def test_another_summarizer_goes_in_chunks(flux, serve):
    provider = serve(model=chatting())
    flux.write_home("models.json", '{"models": {"anthropic/tiny": {"limit": {"context": 4000, "output": 500}}}}')
    flux.write_home("config.toml", '[compaction]\nsummarizer = "anthropic/tiny"\nkeep_recent = 100')
    flux.say(*"abcdefgh", "/compact")
    chunks = [request for request in provider.requests if request.body["model"] == "tiny"]
    assert len(chunks) > 1 and max(request.tokens for request in chunks) < 3500
    assert "The narrative." in chunks[-1].text


@pytest.mark.parametrize("api", ["anthropic", "openai-chat", "openai-responses"])
def test_an_overflow_teaches_the_real_window(flux, serve, api):
    provider = serve(model=chatting(), api=api, window=12_000)
    flux.write_home("config.toml", "[compaction]\nauto = false")
    out = flux.say(RULE, *"abcdefgh")
    assert "too long" in out and "does not fit" not in out
    assert not provider.requests[-1].refused and RULE in provider.requests[-1].text
    assert 9000 < flux.entries("limit")[0]["tokens"] < 13_000


def test_what_cannot_shrink_is_named_and_the_session_goes_on(flux, serve):
    provider = serve(model=chatting(), window=8000)
    done = flux.run("-p", "a huge paste", stdin=filler(1, 2000), code=1)
    assert "conversation" in done.stderr and "a huge paste" in done.stderr and len(provider.requests) == 1
    flux.run("-c", "-p", "something small")
    assert 'recall "#' in provider.requests[-1].text and not provider.requests[-1].refused


def test_a_pruned_result_comes_back_through_recall(flux, serve):
    for n in range(9):
        (flux.project / f"f{n}").write_text(filler(n, 300))

    def fetch(request):
        return call("recall", query=re.search(r'recall "(#\d+)"', results(request)[0])[1])

    provider = serve(*(call("read", path=f"f{n}") for n in range(8)), fetch, call("read", path="f1"), catalog=SMALL)
    flux.run("-p", "go")
    told = results(provider.requests[-1])
    assert told[0].startswith("[Output of f0 pruned") and told[-2:] == [filler(0, 300), filler(1, 300)]
    assert breaks(provider) == len(flux.entries("prune")) == 1


def test_context_adds_up_to_what_the_provider_reported(flux, serve):
    (flux.project / "big.py").write_text(filler(1, 300) + "<|endoftext|>")
    (flux.project / "AGENTS.md").write_text("Be careful. " * 100)
    provider = serve(call("read", path="big.py"))
    assert "estimate" in flux.say("/context")
    out = flux.say("go", "/context")
    rows = {name: int(n.replace(",", "")) for name, n in re.findall(r"(?m)^  (\S.*?) +([\d,]+) +[\d.]+%", out)}
    assert f"{provider.requests[-1].tokens:,} of 1,000,000" in out and "estimate" not in out
    assert sum(rows.values()) == 1_000_000 == rows.pop("free") + provider.requests[-1].tokens
    assert list(rows.values()) == sorted(rows.values(), reverse=True) and len(rows) == 7
    assert "read big.py" in out and "AGENTS.md" in out


def test_ctrl_o_shows_and_hides_the_summary(flux, serve, terminal):
    serve(model=chatting("A narrative to show."), catalog=SMALL)
    flux.say(*"abcdef", "/compact")
    opened = terminal("-c")
    opened.wait_for_prompt()
    opened.send("\x0f")
    opened.expect("A narrative to show.")
    opened.send("\x0f")
    opened.until(lambda: "A narrative to show." not in opened.text)


def test_results_are_never_pruned_unseen_and_one_round_fits(flux, serve):
    for n in range(5):
        (flux.project / f"f{n}").write_text(filler(n, 700))
    provider = serve(Reply(calls=[("read", {"path": f"f{n}"}) for n in range(5)]), window=32_000, catalog=SMALL)
    flux.run("-p", "go")
    assert [text[:12] for text in results(provider.requests[-1])] == [f"step {n} row 0" for n in range(5)]
    assert breaks(provider) == 0


def test_an_overflow_is_retried_once_even_if_little_can_be_saved(flux, serve):
    too_long = Reply("prompt is too long: 210000 tokens > 200000 maximum", status=400)
    provider = serve("One.", "Two.", too_long, "A summary.", "Recovered.", too_long, "Again.", too_long)
    out = flux.say("one", "two", "three", "four")
    assert "Recovered." in out and "cannot shrink it" in out and len(provider.requests) == 8


def test_the_reported_usage_decides_and_a_full_window_is_not_compacted_in_a_loop(flux, serve):
    def model(request):
        return Reply("A summary.") if wants_summary(request) else Reply(filler(1, 20), usage={"input": 190_000})

    serve(model=model, catalog={"limit": {"context": 200_000}})
    out = flux.say(*"abcdefgh")
    assert len(flux.entries("compaction")) == 1 and out.count("compacting would free little") == 1


def test_a_summary_that_is_refused_as_too_long_goes_in_chunks(flux, serve):
    provider = serve(model=chatting())
    flux.say("/settings compaction.keep_recent 100", *"abcdef")
    provider.window = 6000
    assert "Compacted" in flux.say("/compact", args=["-c"])
    assert flux.entries("compaction")[0]["narrative"] == "The narrative."
    assert "of 1,000,000" in flux.say("/model claude-opus-5-5", "/context", args=["-c"])


def test_a_compaction_keeps_the_round_that_is_waiting(flux, serve):
    for n in range(7):
        (flux.project / f"f{n}").write_text(filler(n, 800))
    reads = Reply(calls=[("read", {"path": f"f{n}"}) for n in range(7)])
    provider = serve(filler(9, 2700), reads, "A summary.", window=64_000, catalog={"limit": {"context": 64_000}})
    assert "Compacted" in flux.say("first", "second")
    assert [text[:12] for text in results(provider.requests[-1])] == [f"step {n} row 0" for n in range(7)]
