"""Running one tool call: the tool declares, the gate decides, then the tool acts."""

from collections.abc import Callable
from contextlib import nullcontext

import msgspec

from flux.agent.agent import Agent
from flux.errors import FluxError, ToolError
from flux.events import Notice, Question, ToolEnded, ToolOutput, ToolStarted
from flux.messages import Call, Json
from flux.permissions.gate import Action, Verdict
from flux.sessions.entries import Entry, Result
from flux.text import ends, revealed
from flux.tools.bash import INTERRUPTED
from flux.tools.tool import Outcome, Plan, Tool, Workspace


class _Refused(ToolError):
    def __init__(self, message: str, said: str = "") -> None:
        super().__init__(message)
        self.said = said


def workspace(agent: Agent, room: int, progress: Callable[[str], None]) -> Workspace:
    """`room` is the bytes that the model's window can spare for the result."""

    def in_request() -> list[Entry]:
        view = agent.view()
        return [entry for entry in view.talk if entry.n not in view.pruned]

    limit = min(agent.settings.output.limit, max(room, 1000))
    return Workspace(agent.project, agent.cwd, agent.state, in_request, limit, agent.front.ask, progress)


def run_call(agent: Agent, call: Call, tools: dict[str, Tool], room: int) -> Result:
    """Logs and returns the result. Ctrl-C logs one too, before it is passed on."""
    emit = agent.front.emit

    def progress(text: str) -> None:
        agent.session.progress(text, call.id)
        emit(ToolOutput(call.id, text))

    plan, began, unseen_diff = None, False, ""
    try:
        plan = _tool(call, tools).plan(_arguments(call), workspace(agent, room, progress))
        emit(ToolStarted(call.id, call.name, plan.summary))
        asked = _authorise(agent, call, plan)
        with agent.tracker.changing(plan.action.writes) if _may_change(plan.action) else nullcontext():
            began = True
            outcome = plan.run()
        unseen_diff = "" if asked else plan.action.diff
    except (ToolError, FluxError, OSError) as error:
        message = f"{error.filename or call.name}: {error.strerror}" if isinstance(error, OSError) else str(error)
        said = error.said if isinstance(error, _Refused) else ""
        outcome = Outcome(Result("", ends(message, 20_000), is_error=True, said=said), message.partition("\n")[0])
    except KeyboardInterrupt:
        text = f"{INTERRUPTED} {'Its outcome is unknown.' if began else 'It was not run.'}"
        outcome = Outcome(Result("", text, is_error=True), INTERRUPTED, interrupted=True)
    result = outcome.result
    result.call_id = call.id
    agent.session.append(result)
    if plan is None:
        emit(ToolStarted(call.id, call.name, ""))
    emit(ToolEnded(call.id, call.name, result.text, result.is_error, outcome.brief, unseen_diff))
    if outcome.interrupted:
        raise KeyboardInterrupt
    return result


def _tool(call: Call, tools: dict[str, Tool]) -> Tool:
    if call.name not in tools:
        raise ToolError(f"There is no tool named {call.name!r}. The tools are: {', '.join(tools)}.")
    return tools[call.name]


def _arguments(call: Call) -> Json:
    try:
        return msgspec.json.decode(call.arguments.strip() or "{}", type=Json)
    except (ValueError, RecursionError) as error:
        raise ToolError(
            f"The arguments are not a valid JSON object ({error}), so nothing was run. "
            f"If they were cut off, do the work in smaller calls. They were: {ends(call.arguments, 300)}"
        ) from None


def _may_change(action: Action) -> bool:
    return bool(action.writes or action.external) or action.command is not None


def _authorise(agent: Agent, call: Call, plan: Plan) -> bool:
    """Returns whether the user was asked. Raises if the call may not run."""
    verdict = agent.gate.judge(plan.action, agent.mode)
    if verdict.decision == "allow":
        return False
    if verdict.decision == "deny":
        raise _Refused(f"Refused. {verdict.reason}")
    always, remember = _always(agent, plan.action, verdict)
    answer = agent.front.ask(_question(call, plan, verdict, ["yes", *always, "no"]))
    if answer is None:
        raise _Refused(f"Refused: this needs approval, and nobody is here to give it. {verdict.reason}")
    if answer.choice == "no":
        raise _Refused(f"The user said no{f': {answer.words}' if answer.words else '.'}", answer.words)
    if answer.choice != "yes":
        try:
            remember()
        except FluxError as error:
            agent.front.emit(Notice(str(error), "warning"))
    return True


def _always(agent: Agent, action: Action, verdict: Verdict) -> tuple[list[str], Callable[[], None]]:
    """The "always" option, if there is a safe one, and what choosing it does."""

    def edit_mode() -> None:
        agent.mode = "edit"
        agent.record_choices()

    if action.writes and agent.gate.judge(action, "edit").decision == "allow":
        return ["always (switch to edit mode)"], edit_mode
    rules = ", ".join(f"`{rule}`" for rule in verdict.rules)
    return [f"always allow {rules}"] if rules else [], lambda: agent.gate.remember(verdict.rules)


def _question(call: Call, plan: Plan, verdict: Verdict, options: list[str]) -> Question:
    action, why = plan.action, f"\n{verdict.reason}"
    if action.command is not None:
        return Question(f"Run this command?{why}", options, action.command, "bash", explain="no")
    if action.writes:
        unusual = len(options) < 3  # more than an edit inside the project
        return Question(f"Change {revealed(plan.summary)}?{why * unusual}", options, action.diff, "diff", explain="no")
    return Question(f"Allow {call.name}?{why}", options, plan.summary, explain="no")
