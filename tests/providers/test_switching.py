"""The real command, over every wire format."""

import itertools
import json

from tests.providers.support import KEY, ollama_pages, write_models
from tests.support.server import Reply

MODELS = {
    "anthropic": "anthropic/claude-opus-5-5",
    "chat": "deepseek/deepseek-flash",
    "responses": "openai/gpt-6.2-sol",
}


def test_one_conversation_crosses_the_three_formats_in_every_direction(flux, server):
    route = ["anthropic", "chat", "responses", "anthropic", "responses", "chat", "anthropic"]
    turns = [
        (
            Reply(
                "Looking.", [("bash", {"command": f"echo seen-{n}"}), ("glob", {"pattern": "*"})], thinking=f"Plan {n}."
            ),
            Reply(f"Answer {n}.", thinking=f"Check {n}."),
        )
        for n in range(len(route))
    ]
    provider = server(*itertools.chain(*turns))
    settings = {"base_url": f"{provider.url}/v1", "api_key_env": "DUMMY_KEY"}
    write_models(providers={name.partition("/")[0]: settings for name in MODELS.values()})
    flux.env |= {"DUMMY_KEY": KEY, "FLUX_MODE": "yolo"}
    lines = [f"/model {MODELS[wire]}\nStep {n}\n" for n, wire in enumerate(route)]

    flux.run(stdin="".join(lines[:4]))
    assert "Answer 6." in flux.run("-c", stdin="".join(lines[4:])).stdout

    requests = provider.requests
    assert [(r.wire, r.refused) for r in requests] == [(wire, "") for wire in route for _ in range(2)]
    for n in range(len(route)):
        opening, closing = requests[2 * n : 2 * n + 2]
        assert closing.extends(opening) and f"seen-{n}" in "".join(requests[-1].texts(kind="tool_result"))
        assert "Plan" not in json.dumps(opening.body) and f"Plan {n}." in json.dumps(closing.body)


def test_a_turn_goes_no_further_than_ollama_can_see(flux, server):
    provider = server(pages=ollama_pages(4096))
    flux.env |= {"OLLAMA_HOST": provider.url, "FLUX_MODEL": "ollama/qwen"}
    done = flux.run("-p", "word " * 5000, code=1)
    assert not done.stdout and all(request.tokens < 4096 for request in provider.requests)
