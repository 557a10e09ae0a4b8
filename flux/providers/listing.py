"""What a catalog or models.json says about one model, in models.dev's field names."""

from typing import Annotated, Any

from msgspec import Meta, Struct, field

from flux.providers.provider import Api

Dollars = Annotated[float, Meta(ge=0, le=1e6)]
Tokens = Annotated[int, Meta(gt=0)]


class Strict(Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Limit(Strict):
    context: Tokens | None = None
    input: Tokens | None = None
    output: Tokens | None = None


class Rates(Strict):
    """For a million tokens. Reasoning is billed as output, and flux sends no audio."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None
    reasoning: Any = None
    input_audio: Any = None
    output_audio: Any = None


class Threshold(Strict):
    size: Tokens
    type: str = ""


class Tier(Rates, kw_only=True):
    tier: Threshold


class Cost(Rates):
    tiers: list[Tier] = []
    context_over_200k: Rates | None = None

    @property
    def thresholds(self) -> list[int]:
        return sorted(tier.tier.size for tier in self.tiers) or ([200_000] if self.context_over_200k else [])

    def at(self, prompt_tokens: int) -> Rates:
        """Past a threshold, the whole request takes that tier."""
        if not self.tiers and self.context_over_200k and prompt_tokens > 200_000:
            return self.context_over_200k
        passed = [tier for tier in self.tiers if prompt_tokens > tier.tier.size]
        return max(passed, key=lambda tier: tier.tier.size) if passed else self


class ReasoningOption(Strict):
    type: str
    values: list[str | None] = []
    min: int | None = None
    max: int | None = None


class Modalities(Strict):
    input: list[str] = []
    output: list[str] = []


class Interleaved(Strict):
    field: str


class Listing(Strict):
    name: str | None = None
    limit: Limit = field(default_factory=Limit)
    cost: Cost | None = None
    modalities: Modalities | None = None
    reasoning: bool | None = None
    reasoning_options: list[ReasoningOption] | None = None
    interleaved: Interleaved | bool | None = None

    # flux's own
    api: Api | None = None
    cache_ttl: Annotated[float, Meta(ge=0, le=1e6)] | None = None
    supports_long_cache_retention: bool | None = None


class Override(Listing):
    """An entry of models.json. It may be pasted whole from models.dev; the fields here have no effect."""

    id: Any = None
    family: Any = None
    description: Any = None
    attachment: Any = None
    tool_call: Any = None
    structured_output: Any = None
    temperature: Any = None
    knowledge: Any = None
    release_date: Any = None
    last_updated: Any = None
    open_weights: Any = None
    status: Any = None
