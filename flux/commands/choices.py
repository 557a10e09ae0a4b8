"""Choosing the model, how hard it thinks, and what may run unasked."""

from collections.abc import Iterator

from flux import config
from flux.agent import models
from flux.commands.app import App
from flux.commands.registry import Completions, command
from flux.errors import FluxError
from flux.providers import auth, catalog
from flux.providers.model import LEVELS, Model
from flux.sessions.entries import Limit
from flux.styled import Line, Span, table
from flux.text import tokens

_MODES = {
    "plan": "only reads; every change is refused",
    "ask": "asks before edits and commands",
    "edit": "edits the project's files unasked; asks before commands",
    "yolo": "runs everything but the deny list",
}


def _facts(model: Model) -> list[str]:
    price = model.price(0)
    cost = (
        "on your plan" if model.on_plan else f"${price.input:g} in, ${price.output:g} out" if price else "price unknown"
    )
    return [f"{tokens(model.window)} window", cost]


def _model_names(_: App) -> Completions:
    return [(model.name, ", ".join(_facts(model))) for model in catalog.list_models(usable=True)]


@command("/model [provider/id]", "Switch model, and make it the default", _model_names)
def choose_model(app: App, name: str) -> Iterator[Line]:
    agent = app.agent
    if not name:
        usable = catalog.list_models(usable=True)
        rows = table([[model.name, *(Span(fact, "dim") for fact in _facts(model))] for model in usable], right={1})
        title = f"The model is {agent.model_name}. Prices are for a million tokens." if agent.model_name else ""
        if not (app.pickers and usable):
            yield from [title or models.NO_MODEL, *rows]
            return
        if (index := app.pickers.row(title, rows)) is None:
            return
        name = usable[index].name
    model = catalog.find_model(name)
    auth.require(model)
    agent.model_name = model.name
    agent.record_choices()
    if agent.state.limits.get(model.name):
        agent.session.append(Limit(model.name, 0))
    yield f"Model: {model.name} ({', '.join(_facts(model))})."
    config.save("model", model.name)
    agent.config = config.load(agent.project.tree)
    if (source := agent.config.sources["model"]) != "settings.toml" and agent.settings.model != model.name:
        yield Span(f"New sessions still start with {agent.settings.model}, since {source} sets it and wins.", "dim")


@command("/login", "Set up a provider: a key, a plan or a local model")
def login(app: App, _: str) -> Iterator[Line]:
    from flux.providers import first_run

    if not app.front.attended:
        raise FluxError("/login asks questions, so it needs a terminal. `flux login PROVIDER` takes a piped key.")
    if name := first_run.set_up(app.front.ask, app.front.emit):
        yield from choose_model(app, name)


def _levels(app: App) -> list[str]:
    return ["default", *(models.known(app.agent).thinking_levels if app.agent.model_name else LEVELS)]


@command("/thinking [level]", "Show or set how hard the model thinks", lambda app: [(x, "") for x in _levels(app)])
def choose_thinking(app: App, level: str) -> Iterator[Line]:
    agent, levels = app.agent, _levels(app)
    offered = f"{agent.model_name or 'A model'} takes: {', '.join(levels)}."
    if not level:
        yield f"Thinking: {agent.thinking}. {offered}"
        return
    if level.lower() not in levels:
        raise FluxError(f"{level} is not a thinking level here. {offered}")
    agent.thinking = level.lower()
    agent.record_choices()
    yield f"Thinking: {agent.thinking}."


@command("/mode [mode]", "Show or set what runs without asking", lambda _: _MODES.items())
def choose_mode(app: App, name: str) -> Iterator[Line]:
    agent = app.agent
    if not name:
        yield from table([["●" if m == agent.mode else "", Span(m, "accent"), about] for m, about in _MODES.items()])
        return
    agent.mode = config.validated("agent.mode", name, "/mode")
    agent.record_choices()
    yield f"Mode: {agent.mode} ({_MODES[agent.mode]})."
