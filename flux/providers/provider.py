"""The services that flux knows by name, with their quirks as data."""

from typing import Literal
from urllib.parse import urlsplit

from msgspec import Struct

Api = Literal["anthropic", "openai-chat", "openai-responses"]


class Provider(Struct, frozen=True):
    name: str
    label: str
    base_url: str
    api: Api = "openai-chat"
    key_variables: tuple[str, ...] = ()  # the first that is set wins
    url_variable: str = ""  # replaces `base_url`, as it does in the vendor's SDK
    url_suffix: str = ""  # what that SDK appends to the variable
    header_variables: tuple[tuple[str, str], ...] = ()  # headers that the SDK takes from the environment
    default: str = ""  # the model to start with
    catalog: str = ""  # whose models it serves, if not its own
    routes: tuple[tuple[str, Api], ...] = ()  # the API for ids with each prefix, where it is not `api`
    plan: bool = False  # paid for by subscription
    self_hosted: bool = False  # free to use, and on loopback never behind a proxy
    timeout: float | None = None  # seconds of silence after which a request has stalled
    largest_window: int | None = None

    # Chat Completions
    cap_field: str = "max_tokens"
    effort_style: Literal["plain", "nested", "switched"] = "plain"
    cache_key_field: str = ""
    reasoning_field: str = ""  # required on every assistant message, if only as ""
    foreign_signature: str = ""  # stands in for the signature on calls that another model made
    asks_for_usage: bool = True
    marks_claude_cache: bool = False  # Claude is cached only when the request says so
    short_call_ids: bool = False  # exactly nine letters and digits
    answers_results: bool = False  # a user message may not follow a tool message directly

    @property
    def needs_key(self) -> bool:
        return self.plan or bool(self.key_variables)

    @property
    def is_loopback(self) -> bool:
        return urlsplit(self.base_url).hostname in ("127.0.0.1", "localhost", "::1", "0.0.0.0")


# In the order in which a default model is looked for.
BUILT_IN = {
    provider.name: provider
    for provider in (
        Provider(
            "anthropic",
            "Anthropic",
            "https://api.anthropic.com",
            "anthropic",
            key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
            url_variable="ANTHROPIC_BASE_URL",
            default="claude-sonnet-5-6",
        ),
        Provider(
            "openai",
            "OpenAI",
            "https://api.openai.com/v1",
            "openai-responses",
            key_variables=("OPENAI_API_KEY",),
            url_variable="OPENAI_BASE_URL",
            header_variables=(("OpenAI-Organization", "OPENAI_ORG_ID"), ("OpenAI-Project", "OPENAI_PROJECT_ID")),
            default="gpt-6.2-sol",
            cap_field="max_completion_tokens",
        ),
        Provider(
            "chatgpt",
            "ChatGPT",
            "https://api.openai.com/v1",
            "openai-responses",
            default="gpt-6.2-sol",
            catalog="openai",
            plan=True,
            largest_window=272_000,
        ),
        Provider(
            "google",
            "Google Gemini",
            "https://generativelanguage.googleapis.com/v1beta/openai",
            key_variables=("GOOGLE_API_KEY", "GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"),
            url_variable="GOOGLE_GEMINI_BASE_URL",
            url_suffix="/v1beta/openai",
            default="gemini-3.8-flash",
            foreign_signature="skip_thought_signature_validator",
        ),
        Provider(
            "openrouter",
            "OpenRouter",
            "https://openrouter.ai/api/v1",
            key_variables=("OPENROUTER_API_KEY",),
            default="anthropic/claude-sonnet-5.6",
            effort_style="nested",
            cache_key_field="session_id",
            marks_claude_cache=True,
        ),
        Provider(
            "deepseek",
            "DeepSeek",
            "https://api.deepseek.com",
            key_variables=("DEEPSEEK_API_KEY",),
            default="deepseek-flash",
            effort_style="switched",
            reasoning_field="reasoning_content",
        ),
        Provider(
            "xai",
            "xAI",
            "https://api.x.ai/v1",
            key_variables=("XAI_API_KEY",),
            default="grok-4.7",
        ),
        Provider(
            "mistral",
            "Mistral",
            "https://api.mistral.ai/v1",
            key_variables=("MISTRAL_API_KEY",),
            default="mistral-large-latest",
            asks_for_usage=False,
            short_call_ids=True,
            answers_results=True,
        ),
        Provider(
            "groq",
            "Groq",
            "https://api.groq.com/openai/v1",
            key_variables=("GROQ_API_KEY",),
            url_variable="GROQ_BASE_URL",
            url_suffix="/openai/v1",
            default="openai/gpt-oss-120b",
            cap_field="max_completion_tokens",
        ),
        Provider(
            "github-copilot",
            "GitHub Copilot",
            "https://api.githubcopilot.com",
            key_variables=("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"),
            default="claude-sonnet-5.5",
            routes=(("claude-", "anthropic"), *((prefix, "openai-responses") for prefix in ("gpt-", "grok-", "mai-"))),
            plan=True,
        ),
        Provider(
            "ollama",
            "Ollama",
            "http://127.0.0.1:11434/v1",
            url_variable="OLLAMA_HOST",
            url_suffix="/v1",
            self_hosted=True,
        ),
        Provider("llamacpp", "llama.cpp", "http://127.0.0.1:8080/v1", self_hosted=True),
        Provider("lmstudio", "LM Studio", "http://127.0.0.1:1234/v1", self_hosted=True),
        Provider("llama", "llama-server", "", self_hosted=True),  # its address is known once flux has started it
    )
}

_ALIASES = {"gemini": "google", "copilot": "github-copilot", "llama.cpp": "llamacpp"}


def canonical(name: str) -> str:
    name = name.strip().lower()
    return _ALIASES.get(name, name)
