"""The `ask` tool."""

from msgspec import Struct

from flux.errors import ToolError
from flux.events import Question
from flux.permissions.gate import Action
from flux.sessions.entries import Result
from flux.tools.tool import Outcome, Plan, Workspace, tool


class Arguments(Struct):
    question: str
    options: list[str] = []


@tool
def ask(arguments: Arguments, workspace: Workspace) -> Plan:
    """Ask the user about a decision that is theirs and that you cannot find out yourself. options are optional."""

    def run() -> Outcome:
        answer = workspace.ask(Question(arguments.question, arguments.options, open=True))
        if answer is None:
            raise ToolError("Nobody answered. Use your own judgement, and say what you assumed.")
        words = answer.words or answer.choice
        return Outcome(Result("", words, said=f"{arguments.question} → {words}"), "")

    return Plan("the user", Action(), run)
