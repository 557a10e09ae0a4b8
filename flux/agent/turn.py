"""One turn: from the user's message, through replies and tool calls, to the model's answer."""

from collections import Counter
from typing import Literal

from flux.agent import briefing, models, warming
from flux.agent.agent import Agent
from flux.agent.calls import run_call
from flux.agent.replying import next_reply
from flux.errors import FluxError
from flux.events import Notice, TurnEnded
from flux.messages import Call, Reply, text_of
from flux.providers.model import Model
from flux.sessions.entries import Result, User
from flux.sessions.state import total_cost

MAX_REPEATS = 6


def run_turn(agent: Agent, message: User) -> TurnEnded:
    """Reports through `agent.front`. However the turn ends, the session can go on."""
    status: Literal["done", "failed", "interrupted"] = "done"
    answer, emit = "", agent.front.emit
    try:
        model = models.ready(agent)
        briefing.connect_mcp(agent)
        agent.record_choices()
        briefing.brief(agent, model)
        agent.tracker.settle()
        agent.session.append(message)
        answer = converse(agent, model)
    except FluxError as error:
        status = "failed"
        emit(Notice(str(error), "error"))
    except KeyboardInterrupt:
        status = "interrupted"
        emit(Notice("Interrupted.", "warning"))
    warming.keep_warm(agent, idle=True)
    agent.tracker.settle(patience=0.05)
    agent.session.sync()
    ended = TurnEnded(agent.session.id, status, answer, total_cost(agent.state.spends))
    emit(ended)
    return ended


def converse(agent: Agent, model: Model) -> str:
    """Ask the model and run its calls, until it answers without any."""
    tools, repeats = briefing.tools(agent), _Repeats()
    acted = False
    while True:
        reply, model = next_reply(agent, model)
        calls = [part for part in reply.parts if isinstance(part, Call)]
        if reply.stop == "refusal":
            _leave_unrun(agent, calls)
            raise FluxError(f"The model refused to answer. {reply.detail or 'Reword the request, or try /model.'}")
        if not calls:
            return _answer(agent, reply, acted)
        acted, start = True, len(agent.state.timeline)
        try:
            room = model.window * 5 // 4  # bytes, so that all the results fill about a third of the window at most
            for index, call in enumerate(calls):
                result = run_call(agent, call, tools, min(model.window, room // (len(calls) - index)))
                room -= len(result.text.encode())
                repeats.note(call, result)
        except KeyboardInterrupt:
            answered = sum(isinstance(entry, Result) for entry in agent.state.timeline[start:])
            _leave_unrun(agent, calls[answered:])
            raise
        repeats.check()


def _answer(agent: Agent, reply: Reply, acted: bool) -> str:
    text = text_of(reply.parts)
    if reply.stop in ("length", "window"):
        agent.front.emit(Notice('The reply was cut off at the model\'s limit. Say "continue" for the rest.', "warning"))
    if not text.strip() and not acted:
        raise FluxError("The model sent an empty reply. Send the message again, or try /model.")
    return text


def _leave_unrun(agent: Agent, calls: list[Call]) -> None:
    for call in calls:
        agent.session.append(Result(call.id, "The turn ended before this call was run.", is_error=True))


class _Repeats:
    """Counts each call's failures. Only the success of something new counts as progress."""

    def __init__(self) -> None:
        self._failures: Counter[tuple[str, str]] = Counter()
        self._succeeded: set[tuple[str, str]] = set()

    def note(self, call: Call, result: Result) -> None:
        key = (call.name, call.arguments)
        if result.is_error:
            self._failures[key] += 1
        elif key not in self._succeeded:
            self._succeeded.add(key)
            self._failures.clear()

    def check(self) -> None:
        for (name, _), times in self._failures.most_common(1):
            if times >= MAX_REPEATS:
                raise FluxError(
                    f"Stopped: the model repeated the same failing {name} call {times} times. "
                    "Tell it what to do differently."
                )
