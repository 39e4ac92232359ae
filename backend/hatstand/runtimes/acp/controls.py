"""The models, modes and options that an agent's session offers, and how each is changed.

The protocol has two generations of this: `models` and `modes` with a method each, and
`configOptions`. Agents use either or both.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from hatstand.loose_json import Json, mapping, mappings, text
from hatstand.runtimes.acp.presets import Preset

MODEL, MODE, EFFORT = "model", "mode", "thought_level"

_OWN_METHODS = {  # Field of a session, its list, an item's id, its current item, method, argument.
    MODEL: ("models", "availableModels", "modelId", "currentModelId", "set_model", "modelId"),
    MODE: ("modes", "availableModes", "id", "currentModeId", "set_mode", "modeId"),
}


@dataclass
class Control:
    choices: dict[str, str] = field(default_factory=dict)  # Id -> name.
    current: str | None = None
    initial: str | None = None
    has_method: bool = False
    option_id: str | None = None
    is_switch: bool = False


class Controls:
    def __init__(self) -> None:
        self._controls: dict[str, Control] = {}

    def __getitem__(self, name: str) -> Control:
        """By category or option id. One that the agent does not offer has no choices."""
        by_id = (each for each in self._controls.values() if each.option_id == name)
        return self._controls.get(name) or next(by_id, None) or self._add(name)

    def read(self, reply: Json) -> None:
        """Take in a session as the agent describes it, whole or in part."""
        for name, (key, items, item_id, current, *_) in _OWN_METHODS.items():
            if state := mapping(reply, key):
                self[name].has_method = True
                self._describe(self[name], mappings(state.get(items)), item_id, state.get(current))
        for option in mappings(reply.get("configOptions")):
            if option_id := text(option.get("id")):
                self._read_option(option_id, option)
        for control in self._controls.values():
            control.initial = control.initial or control.current

    def restore(self, name: str, control: Control) -> None:
        """What an earlier process offered. Which choice now stands is not known."""
        self._controls[name] = replace(control, current=None)

    def requests(self, name: str, value: str) -> Iterator[tuple[str, Json]]:
        """The requests that might set it, the newer way first."""
        control = self[name]
        if control.option_id:
            switch = {"type": "boolean", "value": value.lower() == "true"}
            setting = switch if control.is_switch else {"value": value}
            yield "session/set_config_option", {"configId": control.option_id, **setting}
        if name in _OWN_METHODS and (control.has_method or not control.option_id):
            *_, method, argument = _OWN_METHODS[name]
            yield f"session/{method}", {argument: value}

    def _add(self, name: str) -> Control:
        return self._controls.setdefault(name, Control())

    def _read_option(self, option_id: str, option: Json) -> None:
        category = option.get("category")
        name = category if category in (MODEL, MODE, EFFORT) else option_id
        control = self[name] if self[name].option_id in (None, option_id) else self._add(option_id)
        control.option_id, control.is_switch = option_id, option.get("type") == "boolean"
        listed = mappings(option.get("options"))
        flat = [item for each in listed for item in mappings(each.get("options")) or [each]]
        self._describe(control, flat, "value", option.get("currentValue"))

    @staticmethod
    def _describe(control: Control, items: list[Json], id_key: str, current: object) -> None:
        named = {text(item.get(id_key)): text(item.get("name"), item.get(id_key)) for item in items}
        control.choices = {choice: name for choice, name in named.items() if choice}
        control.current = text(current) or None


def plan_mode_among(modes: dict[str, str], preferred: str | None) -> str | None:
    if preferred in modes:
        return preferred
    plans = (id for id, name in modes.items() if {id.lower(), name.lower()} & {"plan", "plan mode"})
    return next(plans, None)


def usual_mode(preset: Preset, control: Control) -> str | None:
    """The mode of a session that chooses none."""
    return preset.usual_mode if preset.usual_mode in control.choices else control.initial
