"""A model at a provider: its limits, its price and how it thinks."""

from msgspec import Struct

from flux import config
from flux.messages import Price
from flux.providers import claude
from flux.providers.listing import Interleaved, Listing
from flux.providers.provider import Api, Provider

LEVELS = config.LEVELS[1:]  # from least to most, without "default"
DEFAULT_WINDOW = 128_000
DEFAULT_OUTPUT = 16_384
_HOUR = 3600


class Model(Struct, frozen=True):
    provider: Provider
    id: str
    api: Api
    listing: Listing
    local: bool = False  # on a server that may be able to tell its real window
    served_window: int | None = None  # what it told
    drops_messages: bool = False  # that server cuts a long prompt without saying so

    @property
    def name(self) -> str:
        return f"{self.provider.name}/{self.id}"

    @property
    def known_window(self) -> int | None:
        limit = self.listing.limit
        sizes = (limit.context, limit.input, self.provider.largest_window, self.served_window)
        return min(filter(None, sizes), default=None)

    @property
    def window(self) -> int:
        """The most tokens that a prompt may have."""
        return self.known_window or DEFAULT_WINDOW

    @property
    def output(self) -> int:
        return min(self.listing.limit.output or DEFAULT_OUTPUT, self.window)

    @property
    def images(self) -> bool:
        if self.listing.modalities:
            return "image" in self.listing.modalities.input
        return self.is_claude

    @property
    def is_claude(self) -> bool:
        return "claude" in self.id.lower()

    @property
    def generation(self) -> claude.Generation | None:
        """How to ask for thinking over Anthropic's API, which other vendors' models take as a budget."""
        if self.api != "anthropic" or self.listing.reasoning is False:
            return None
        by_budget = claude.Generation(tuple(claude.BUDGETS), adaptive=False, off="")
        return claude.generation(self.id) or (by_budget if self.listing.reasoning else None)

    @property
    def thinking_levels(self) -> tuple[str, ...]:
        if generation := self.generation:
            return generation.efforts if generation.off is None else ("off", *generation.efforts)
        if self.api == "anthropic" or self.listing.reasoning is False:
            return ()
        usual = ["low", "medium", "high"]
        if self.listing.reasoning_options is None:
            return tuple(usual) if self.listing.reasoning else ()
        options = {option.type: option.values for option in self.listing.reasoning_options}
        efforts = options.get("effort") or (usual if "budget_tokens" in options else [])
        can_stop = "toggle" in options or "none" in efforts
        return tuple(level for level in LEVELS if level in efforts or (level == "off" and can_stop))

    def nearest_level(self, thinking: str) -> str:
        """The level to send. "default" leaves the choice to the model, and only "off" turns thinking off."""
        levels = [level for level in self.thinking_levels if level != "off" or thinking == "off"]
        if thinking not in LEVELS or not levels:
            return "default"
        return min(levels, key=lambda level: abs(LEVELS.index(level) - LEVELS.index(thinking)))

    @property
    def drops_stale_thinking(self) -> bool:
        return bool(self.generation and self.generation.binds_thinking) and not self.on_plan

    @property
    def reasoning_field(self) -> str:
        """The field that every assistant message must have, in Chat Completions."""
        interleaved = self.listing.interleaved
        wanted = isinstance(interleaved, Interleaved) and interleaved.field == "reasoning_content"
        return "reasoning_content" if wanted else self.provider.reasoning_field

    @property
    def marks_cache(self) -> bool:
        """Whether the cache is Anthropic's, which holds only what a request marks."""
        return self.api == "anthropic" or (self.is_claude and self.provider.marks_claude_cache)

    @property
    def long_cache(self) -> bool:
        return self.marks_cache and bool(self.listing.supports_long_cache_retention)

    @property
    def cache_ttl(self) -> float:
        """Seconds for which a prompt stays cached, or 0 if that is not known."""
        ttl = self.listing.cache_ttl
        if ttl is None:
            bills_writes = self.api == "openai-responses" and self.listing.cost and self.listing.cost.cache_write
            ttl = 300 if self.marks_cache else 1800 if bills_writes else 0
        return max(ttl, min(ttl * 12, _HOUR)) if self.long_cache else ttl

    @property
    def on_plan(self) -> bool:
        return self.provider.plan

    @property
    def timeout(self) -> float:
        """Anthropic pings while it works. Others may reason in silence, and a laptop reads a long prompt slowly."""
        return self.provider.timeout or (1800 if self.local else 120 if self.api == "anthropic" else 300)

    def price(self, prompt_tokens: int) -> Price | None:
        if not self.listing.cost:
            return None
        rates = self.listing.cost.at(prompt_tokens)
        read, write = (0.1, 1.25) if self.marks_cache else (1, 1)
        return Price(
            input=rates.input,
            cache_read=rates.input * read if rates.cache_read is None else rates.cache_read,
            cache_write=rates.input * write if rates.cache_write is None else rates.cache_write,
            cache_write_1h=rates.input * 2,
            output=rates.output,
        )

    def can_warm(self, thinking: str) -> bool:
        """Whether a request for no tokens is allowed. It is not with a budget, which `max_tokens` must exceed."""
        budgeted = self.generation and not self.generation.adaptive and self.nearest_level(thinking) in claude.BUDGETS
        return self.api == "anthropic" and self.cache_ttl > 0 and not self.on_plan and not budgeted
