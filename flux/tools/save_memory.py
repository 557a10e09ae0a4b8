"""The `save_memory` tool."""

from msgspec import Struct

from flux.permissions.gate import Action
from flux.project.memory import Memories
from flux.sessions.entries import Result
from flux.tools.tool import Outcome, Plan, Workspace, tool


class Arguments(Struct):
    text: str
    name: str = ""


@tool
def save_memory(arguments: Arguments, workspace: Workspace) -> Plan:
    """Keep a lasting preference, correction or decision of the user's for future sessions in this project, in a
    sentence or two. Not for the task's progress. Using a memory's name again replaces it."""

    def run() -> Outcome:
        saved = str(Memories(workspace.project).save(arguments.text, arguments.name))
        return Outcome(Result("", saved), f"{arguments.text}\n{saved}")

    return Plan(arguments.name, Action(), run)
