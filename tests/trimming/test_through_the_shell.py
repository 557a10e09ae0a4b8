"""Trimming as the model meets it, through the real command."""

import re
from pathlib import Path

import pytest

from tests.support.cli import call

CHECK = 'for n in $(seq 900); do echo "test_$n ... ok"; [ $n = 450 ] && echo "a.c:7: error: boom" >&2; done; exit 3'


@pytest.mark.parametrize("compress", ["1", "0"])
def test_the_model_gets_the_error_and_a_way_to_the_rest(flux, serve, compress):
    (flux.project / "check").write_text(CHECK)
    provider = serve(call("bash", command="sh check"))
    flux.run("--mode", "yolo", "-p", "Run the check.", env={"FLUX_COMPRESS": compress})
    (result,) = provider.requests[-1].texts(kind="tool_result")
    assert "a.c:7: error: boom" in result
    assert ("test_300 ... ok" in result) == (compress == "0")
    if compress == "1":
        assert "test_300 ... ok" in Path(re.search(r"Full output: (.+)\]", result)[1]).read_text()
