"""Having a model write a summary: for the price of a cache read where it can, and in chunks where it must."""

from collections.abc import Iterator, Sequence

from flux import config
from flux.agent import models
from flux.agent.agent import Agent
from flux.agent.requesting import Listener, ask_model
from flux.context import cache, measure
from flux.context.request import build_request, extended
from flux.errors import ContextOverflow, FluxError
from flux.messages import Call, Message, Request, Text, text_of
from flux.providers.model import Model
from flux.sessions.entries import Assistant, Entry, Result, User
from flux.text import ends
from flux.tokens import rough

_SYSTEM = "You summarise the transcript of a session between a user and a coding agent. Never continue it."
_RESULT_CHARACTERS = 1500
_MOST_REFUSALS = 3


class SummaryFailed(FluxError):
    pass


def words_for(model: Model) -> int:
    return max(100, min(1500, model.window // 25))


def summarise(
    agent: Agent, model: Model, instruction: str, entries: Sequence[Entry], earlier: str = "", use_cache: bool = True
) -> str:
    """A summary of `entries`, which go on from the summary `earlier`. Raises unless the summary is whole."""
    summarizer = _summarizer(agent, model)
    fits = use_cache and agent.used() + rough(instruction) + 2 * words_for(model) < model.window
    cached = summarizer.name == model.name and fits and cache.is_warm(agent.state.timeline, model, agent.thinking)
    refusals = 0
    while True:
        try:
            if not cached:
                return _from_transcript(agent, summarizer, instruction, entries, earlier)
            view = agent.view()
            return _written(agent, model, extended(build_request(view, model), instruction), measure.size(view))
        except ContextOverflow as overflow:
            if (refusals := refusals + 1) > _MOST_REFUSALS:
                raise
            refused = overflow.size or (agent.used() if cached else summarizer.window // 2)
            summarizer, cached = models.learn(agent, summarizer, overflow, refused), False


def _from_transcript(agent: Agent, model: Model, instruction: str, entries: Sequence[Entry], earlier: str) -> str:
    for chunk in _chunks(entries, model.window * 3 // 2):  # about half the window
        before = f"<earlier_summary>\n{ends(earlier, model.window // 2)}\n</earlier_summary>\n"
        text = f"{before if earlier else ''}<transcript>\n{chunk}\n</transcript>"
        request = Request(_SYSTEM, [], [Message("user", [Text(text), Text(instruction)])])
        earlier = _written(agent, model, request, rough(text))
    return earlier


def _summarizer(agent: Agent, model: Model) -> Model:
    name = agent.settings.compaction.summarizer
    if not name:
        return model
    from_project = agent.config.sources.get("compaction.summarizer") == config.PROJECT_FILE
    if from_project and not name.lower().startswith(f"{model.provider.name}/".lower()):
        agent.front.warn_once(
            f"Ignored in {config.PROJECT_FILE}: compaction.summarizer. "
            f"A project may only name a model of the session's own provider, {model.provider.name}."
        )
        return model
    return models.ready(agent, name)


def _written(agent: Agent, model: Model, request: Request, size: int) -> str:
    reply = ask_model(agent, model, request, "compaction", size, Listener("Summarising"))
    text = text_of(reply.parts).strip()
    if any(isinstance(part, Call) for part in reply.parts):
        raise SummaryFailed("The model called a tool instead of writing the summary.")
    if reply.stop != "end":
        raise SummaryFailed(f"The summary was {'refused' if reply.stop == 'refusal' else 'cut off'}.")
    if not text:
        raise SummaryFailed("The summary was empty.")
    return text


def _chunks(entries: Sequence[Entry], most: int) -> Iterator[str]:
    """The entries as a transcript, in pieces of at most about `most` bytes."""
    chunk: list[str] = []
    length = 0
    for line in (ends(line, most // 4) for entry in entries for line in _transcript(entry)):
        if chunk and length + len(line.encode()) > most:
            yield "\n\n".join(chunk)
            chunk, length = [], 0
        chunk.append(line)
        length += len(line.encode())
    if chunk:
        yield "\n\n".join(chunk)


def _transcript(entry: Entry) -> Iterator[str]:
    if isinstance(entry, User):
        yield f"User: {entry.text}"
    elif isinstance(entry, Result):
        yield f"{'Error' if entry.is_error else 'Result'}: {ends(entry.text, _RESULT_CHARACTERS)}"
    elif isinstance(entry, Assistant):
        if text := text_of(entry.parts).strip():
            yield f"Agent: {text}"
        for part in entry.parts:
            if isinstance(part, Call):
                yield f"Agent calls {part.name}: {ends(part.arguments, _RESULT_CHARACTERS)}"
