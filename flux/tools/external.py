"""An MCP server's tool, behind the same gate and the same size limit as the built-in ones."""

import msgspec

from flux.masking import mask_bytes
from flux.mcp.servers import Servers
from flux.messages import Json, ToolSpec
from flux.permissions.gate import Action
from flux.tools import output
from flux.tools.tool import Outcome, Plan, Tool, Workspace


def external_tool(spec: ToolSpec, servers: Servers) -> Tool:
    def plan(arguments: Json, workspace: Workspace) -> Plan:
        def run() -> Outcome:
            answer = servers.call(spec.name, arguments)
            capture = output.start("", workspace, trim=False)
            capture.feed(mask_bytes(answer.text.encode(errors="replace")))
            outcome = output.finish(capture)
            outcome.result.is_error, outcome.result.images = answer.is_error, answer.images
            return outcome

        return Plan(msgspec.json.encode(arguments).decode(), Action(external=spec.name), run)

    return Tool(spec, plan)
