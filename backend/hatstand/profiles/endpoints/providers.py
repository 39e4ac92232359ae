"""The providers that Hatstand knows by name."""

from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

Wire = Literal["chat", "messages", "responses"]

WIRES: dict[str, Wire] = {
    "chat_completions": "chat",
    "anthropic_messages": "messages",
    "codex_responses": "responses",
}


@dataclass(frozen=True)
class Builtin:
    id: str
    label: str
    base_url: str | None
    key_variables: tuple[str, ...]
    url_variable: str
    aliases: tuple[str, ...] = ()
    vendor: bool = False  # Makes its own models, so `vendor/model` can mean it.
    needs_key: bool = True
    wire: Wire = "chat"


CUSTOM = Builtin(
    "custom", "OpenAI-compatible server", None, (), "CUSTOM_BASE_URL",
    ("ollama", "vllm", "llamacpp", "local"), needs_key=False,
)  # fmt: skip

_TABLE = (
    Builtin("openrouter", "OpenRouter", "https://openrouter.ai/api/v1",
            ("OPENROUTER_API_KEY",), "OPENROUTER_BASE_URL"),
    Builtin("anthropic", "Anthropic", "https://api.anthropic.com",
            ("ANTHROPIC_API_KEY",), "ANTHROPIC_BASE_URL", ("claude",), True, wire="messages"),
    Builtin("openai", "OpenAI", "https://api.openai.com/v1",
            ("OPENAI_API_KEY",), "OPENAI_BASE_URL", ("openai-api",), True),
    Builtin("gemini", "Google Gemini", "https://generativelanguage.googleapis.com/v1beta/openai",
            ("GOOGLE_API_KEY", "GEMINI_API_KEY"), "GEMINI_BASE_URL", ("google",), True),
    Builtin("deepseek", "DeepSeek", "https://api.deepseek.com/v1",
            ("DEEPSEEK_API_KEY",), "DEEPSEEK_BASE_URL", (), True),
    Builtin("xai", "xAI", "https://api.x.ai/v1",
            ("XAI_API_KEY",), "XAI_BASE_URL", ("x-ai", "grok"), True),
    Builtin("zai", "Z.ai", "https://api.z.ai/api/paas/v4",
            ("GLM_API_KEY", "ZAI_API_KEY"), "GLM_BASE_URL", ("z-ai", "glm", "zhipu"), True),
    Builtin("minimax", "MiniMax", "https://api.minimax.io/anthropic",
            ("MINIMAX_API_KEY",), "MINIMAX_BASE_URL", (), True, wire="messages"),
    Builtin("mistral", "Mistral", "https://api.mistral.ai/v1",
            ("MISTRAL_API_KEY",), "MISTRAL_BASE_URL", (), True),
    Builtin("kimi-coding", "Kimi", "https://api.moonshot.ai/v1",
            ("KIMI_API_KEY",), "KIMI_BASE_URL", ("kimi", "moonshot")),
    Builtin("alibaba", "Alibaba Cloud", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
            ("DASHSCOPE_API_KEY",), "DASHSCOPE_BASE_URL", ("qwen", "dashscope")),
    Builtin("nvidia", "NVIDIA NIM", "https://integrate.api.nvidia.com/v1",
            ("NVIDIA_API_KEY",), "NVIDIA_BASE_URL", ("nim",)),
    Builtin("huggingface", "Hugging Face", "https://router.huggingface.co/v1",
            ("HF_TOKEN",), "HF_BASE_URL", ("hf",)),
    Builtin("kilocode", "Kilo Code", "https://api.kilo.ai/api/gateway",
            ("KILOCODE_API_KEY",), "KILOCODE_BASE_URL", ("kilo",)),
    Builtin("opencode-go", "OpenCode Go", "https://opencode.ai/zen/go/v1",
            ("OPENCODE_GO_API_KEY",), "OPENCODE_GO_BASE_URL"),
    Builtin("ollama-cloud", "Ollama Cloud", "https://ollama.com/v1",
            ("OLLAMA_API_KEY",), "OLLAMA_BASE_URL"),
    Builtin("lmstudio", "LM Studio", "http://127.0.0.1:1234/v1",
            ("LM_API_KEY",), "LM_BASE_URL", ("lm-studio",), needs_key=False),
    CUSTOM,
)  # fmt: skip

BUILTINS = {builtin.id: builtin for builtin in _TABLE}
BY_ANY_NAME = {name: builtin for builtin in _TABLE for name in (builtin.id, *builtin.aliases)}
KEY_VARIABLES = frozenset(name for builtin in _TABLE for name in builtin.key_variables)


def normalise(name: str) -> str:
    return name.strip().lower().replace(" ", "-")


def needs_sign_in(name: str) -> bool:
    return name in ("nous", "openai-codex", "copilot", "bedrock") or name.endswith("-oauth")


def origin(url: str | None) -> tuple[str, str, int] | None:
    """Scheme, host and port, or None for what is not an HTTP URL."""
    if not url or not url.isprintable() or " " in url:
        return None
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return None
    if parts.scheme not in ("http", "https") or not parts.hostname:
        return None
    return parts.scheme, parts.hostname, port or (443 if parts.scheme == "https" else 80)


_BY_ORIGIN = {origin(builtin.base_url): builtin for builtin in _TABLE if builtin.base_url}


def builtin_at(url: str | None) -> Builtin | None:
    return _BY_ORIGIN.get(origin(url))


def vendor_of(model: str) -> Builtin | None:
    """The vendor that `vendor/rest` names."""
    prefix, _, rest = model.partition("/")
    builtin = BY_ANY_NAME.get(normalise(prefix))
    return builtin if rest and builtin and builtin.vendor else None
