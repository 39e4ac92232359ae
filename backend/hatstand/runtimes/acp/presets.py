"""All that differs between the known agents, as data.

A preset's `env` may use `{secret}`, a random word. A wiring's may use `{url}`, `{key}`, `{model}`,
`{headers}` and `{dialect}`. A value that is a mapping is passed as JSON.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePath

from hatstand.errors import NotReady
from hatstand.profiles.endpoints.providers import Wire
from hatstand.profiles.profile import RuntimeSettings


@dataclass(frozen=True, kw_only=True)
class Wiring:
    """How an agent is pointed at the provider that a profile names."""

    dialects: Mapping[Wire, str]  # The wires it speaks, each with its own name for it.
    env: Mapping[str, object]
    files: Mapping[str, str] = field(default_factory=dict)  # In the home; the same for any model.
    model_prefix: str = ""
    messages_path: str = ""  # What it wants after the base URL of a Messages endpoint.
    optional_hosts: tuple[str, ...] = ()  # Like the preset's, once it has this provider.
    sends_headers: bool = False
    binds_session: bool = False  # A session can keep only the URL and model that it began with.


@dataclass(frozen=True, kw_only=True)
class Preset:
    id: str
    name: str
    logo: str
    aliases: tuple[str, ...] = ()
    command: tuple[str, ...] = ()
    install: str = ""
    hosts: tuple[str, ...] = ()  # Its maker's, for signing in and for its own models.
    optional_hosts: tuple[str, ...] = ()  # Others' that it tries as it starts, and can do without.
    home_variable: str | None = None
    env: Mapping[str, object] = field(default_factory=dict)
    wiring: Wiring | None = None
    login: tuple[str, ...] | None = None  # Arguments for its program; None to ask it over ACP.
    key_sign_in: Mapping[str, str] = field(default_factory=dict)  # Variable -> method it enables.
    usual_mode: str | None = None  # In place of a default that lets a model approve calls.
    plan_mode: str | None = None
    plan_option: str | None = None  # An option that is also set to `plan` in plan mode.
    asks_under_new_ids: bool = False  # It asks permission under another id than the call's.
    tokens_accumulate: bool = False  # A turn's `usage` is the total since the process started.
    cost_restarts: bool = False  # Its running cost starts from zero in each process.
    loads_any_id: bool = False  # Loading a session it has lost succeeds, but lists no modes.


_OPENCODE_RULES = {
    "permission": {"bash": "ask", "edit": "ask"},
    # Without this, the rule above would also let the plan agent edit.
    "agent": {"plan": {"permission": {"edit": "deny"}}},
}

_HERMES_CONFIG = """\
# Written by Hatstand at each start, while the profile names a provider.
model:
  provider: custom
  default: "${HATSTAND_MODEL}"
  base_url: "${HATSTAND_URL}"
  api_key: "${HATSTAND_KEY}"
  api_mode: "${HATSTAND_DIALECT}"
"""

CUSTOM = Preset(id="custom", name="Custom agent", logo="acp")

PRESETS = (
    Preset(
        id="claude",
        name="Claude Code",
        logo="claude",
        aliases=("claude-code", "claude-acp"),
        command=("claude-agent-acp",),
        install="npm install -g @agentclientprotocol/claude-agent-acp",
        hosts=("api.anthropic.com", "console.anthropic.com", "claude.ai", "platform.claude.com"),
        home_variable="CLAUDE_CONFIG_DIR",
        env={"DISABLE_AUTOUPDATER": "1"},
        wiring=Wiring(
            dialects={"messages": "anthropic"},
            env={
                "ANTHROPIC_BASE_URL": "{url}",
                "ANTHROPIC_API_KEY": "{key}",
                "ANTHROPIC_MODEL": "{model}",
                "ANTHROPIC_AUTH_TOKEN": "",  # It would be sent to this URL as well.
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            },
        ),
        login=("--cli", "auth", "login"),
        usual_mode="default",
        plan_mode="plan",
        cost_restarts=True,
    ),
    Preset(
        id="codex",
        name="Codex",
        logo="codex",
        command=("codex-acp",),
        install="npm install -g @agentclientprotocol/codex-acp",
        hosts=("api.openai.com", "auth.openai.com", "chatgpt.com", "ab.chatgpt.com"),
        optional_hosts=("github.com", "api.github.com"),  # For its catalogue of plugins.
        home_variable="CODEX_HOME",
        wiring=Wiring(
            dialects={"responses": "responses"},
            env={
                "HATSTAND_KEY": "{key}",
                "MODEL_PROVIDER": "hatstand",
                "CODEX_CONFIG": {
                    "model": "{model}",
                    "model_providers": {
                        "hatstand": {
                            "name": "Hatstand",
                            "base_url": "{url}",
                            "env_key": "HATSTAND_KEY",
                            "http_headers": "{headers}",
                        }
                    },
                },
            },
            sends_headers=True,
        ),
        # A browser cannot call back to a port in the sandbox, so it signs in with a code.
        login=("cli", "login", "--device-auth"),
        key_sign_in={"CODEX_API_KEY": "api-key", "OPENAI_API_KEY": "api-key"},
        usual_mode="workspace-write",
        plan_mode="read-only",
        plan_option="collaboration_mode",
    ),
    Preset(
        id="gemini",
        name="Gemini CLI",
        logo="gemini",
        aliases=("gemini-cli",),
        command=("gemini", "--acp"),
        install="npm install -g @google/gemini-cli",
        hosts=(
            "generativelanguage.googleapis.com",
            "cloudcode-pa.googleapis.com",
            "oauth2.googleapis.com",
        ),
        home_variable="GEMINI_CLI_HOME",
        env={"NO_BROWSER": "true"},  # It then signs in with a code, as Codex does.
        login=(),
        key_sign_in={"GEMINI_API_KEY": "gemini-api-key"},
        plan_mode="plan",
    ),
    Preset(
        id="opencode",
        name="OpenCode",
        logo="opencode",
        command=("opencode", "acp"),
        install="npm install -g opencode-ai",
        hosts=("opencode.ai", "*.opencode.ai", "models.dev"),
        optional_hosts=("registry.npmjs.org",),  # For the library that its plugins use.
        env={
            "OPENCODE_SERVER_PASSWORD": "{secret}",  # It also listens on a loopback port.
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_CONFIG_CONTENT": _OPENCODE_RULES,
        },
        wiring=Wiring(
            dialects={
                "chat": "@ai-sdk/openai-compatible",
                "messages": "@ai-sdk/anthropic",
                "responses": "@ai-sdk/openai",
            },
            env={
                "HATSTAND_KEY": "{key}",
                "OPENCODE_DISABLE_MODELS_FETCH": "1",
                "OPENCODE_CONFIG_CONTENT": {
                    **_OPENCODE_RULES,
                    "model": "hatstand/{model}",
                    "enabled_providers": ["hatstand"],
                    "provider": {
                        "hatstand": {
                            "npm": "{dialect}",
                            "models": {"{model}": {}},
                            "options": {
                                "baseURL": "{url}",
                                "apiKey": "{env:HATSTAND_KEY}",
                                "headers": "{headers}",
                            },
                        }
                    },
                },
            },
            model_prefix="hatstand/",
            messages_path="/v1",
            sends_headers=True,
        ),
        login=("auth", "login"),
        plan_mode="plan",
    ),
    Preset(
        id="hermes",
        name="Hermes Agent",
        logo="hermes",
        aliases=("hermes-agent",),
        command=("hermes-acp",),
        install="uv tool install 'hermes-agent[acp,mcp]'",
        hosts=("*.nousresearch.com", "models.dev"),
        home_variable="HERMES_HOME",
        env={"HERMES_DISABLE_LAZY_INSTALLS": "1"},
        wiring=Wiring(
            dialects={"chat": "chat_completions", "messages": "anthropic_messages"},
            env={
                "HATSTAND_MODEL": "{model}",
                "HATSTAND_URL": "{url}",
                "HATSTAND_KEY": "{key}",
                "HATSTAND_DIALECT": "{dialect}",
            },
            files={"hermes/config.yaml": _HERMES_CONFIG},
            optional_hosts=("openrouter.ai",),  # For models' sizes and prices.
            # Asked to switch, it cuts ids at a colon and takes well-known ones to OpenRouter.
            # A session that it loads goes back to the old URL, with the new key.
            binds_session=True,
        ),
        login=("--setup",),
        asks_under_new_ids=True,
        tokens_accumulate=True,
        cost_restarts=True,
        loads_any_id=True,
    ),
)


def preset_of(runtime: RuntimeSettings) -> Preset:
    """The preset that is named, or else the one whose program the command runs."""
    if runtime.preset in (None, CUSTOM.id) and runtime.command:
        program = PurePath(runtime.command[0]).name
        return next((preset for preset in PRESETS if preset.command[0] == program), CUSTOM)
    for preset in PRESETS:
        if runtime.preset in (preset.id, *preset.aliases):
            return preset
    known = ", ".join(preset.id for preset in PRESETS)
    problem = f"No agent is called “{runtime.preset}”. Choose one of {known}, or give a command."
    raise NotReady(problem, "runtime.preset")


def preset_or_custom(runtime: RuntimeSettings) -> Preset:
    """For describing a profile, which a mistyped preset must not prevent."""
    try:
        return preset_of(runtime)
    except NotReady:
        return CUSTOM
