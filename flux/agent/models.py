"""From a model's name to a model that is ready to be asked."""

from msgspec.structs import replace

from flux.agent.agent import Agent
from flux.errors import ContextOverflow, FluxError
from flux.events import Notice, Waiting
from flux.providers import auth, catalog
from flux.providers.model import DEFAULT_WINDOW, Model
from flux.sessions.entries import Limit
from flux.text import tokens

_SMALLEST_WINDOW = 2048

NO_MODEL = (
    "No model is set up. Set ANTHROPIC_API_KEY, OPENAI_API_KEY or another provider's key, or run `flux login` "
    "or /login. For a server of your own, add it to ~/.flux/models.json and pass --model PROVIDER/ID."
)


def known(agent: Agent, name: str = "") -> Model:
    """The session's model, or the one named, as far as it is known without asking any server."""
    if not (name := name or agent.model_name):
        raise FluxError(NO_MODEL)
    model = catalog.find_model(name)
    return _narrowed(replace(model, served_window=agent.services.windows.get(model.name)), agent)


def window(agent: Agent) -> int:
    """The session's window, or the usual one while it has no model that works."""
    try:
        return known(agent).window
    except FluxError:
        return DEFAULT_WINDOW


def ready(agent: Agent, name: str = "") -> Model:
    """The same, with a credential, its server running, and its real window."""
    from flux.providers import client

    model, services = known(agent, name), agent.services
    auth.require(model)
    if model.provider.name == "llama" and model.name not in services.models:
        from flux.providers import llama

        services.stack.enter_context(llama.serve(model.name, agent.front.ask, agent.front.emit))
        services.models.add(model.name)
    if model.local:
        agent.front.emit(Waiting("Loading the model"))
    model = client.probe(catalog.find_model(model.name))
    services.windows[model.name] = model.served_window
    return _narrowed(model, agent)


def learn(agent: Agent, model: Model, overflow: ContextOverflow, refused: int) -> Model:
    """The model with the window that its refusal of about `refused` tokens shows."""
    # With no figure, or one that the prompt alone is within, all that is known is that this request was too much.
    named = overflow.limit if overflow.limit and (not overflow.size or overflow.limit < overflow.size) else None
    limit = named or max(_SMALLEST_WINDOW, refused * 9 // 10)
    if limit >= model.window:
        return model
    agent.session.append(Limit(model.name, limit))
    if not named:
        guess = f"flux now takes {model.name} to hold {tokens(limit)} tokens. `/model {model.name}` undoes that."
        agent.front.emit(Notice(guess))
    return ready(agent, model.name)


def _narrowed(model: Model, agent: Agent) -> Model:
    if model.drops_messages and model.served_window:  # Ollama's own figure wins, since the user may have raised it
        return model
    learned = agent.state.limits.get(model.name)
    return replace(model, served_window=learned) if learned and learned < model.window else model
