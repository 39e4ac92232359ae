// The part of the profile editor that says which agent runs.

import { html, nothing } from "lit-html";
import { live } from "lit-html/directives/live.js";
import { api } from "../api.js";
import { hatstandCommand } from "../command-line.js";
import { refreshProfile } from "../profiles/snapshot.js";
import { remote } from "../remote.js";
import { local } from "../store.js";
import { button } from "../ui/button.js";
import { copyButton } from "../ui/copy.js";
import { checkbox, selectField, textField } from "../ui/fields.js";
import { icon, logo } from "../ui/icon.js";
import { badge, loaded, notice } from "../ui/states.js";
import { signInButton } from "../workbench/sign-in.js";
import {
  asMapping,
  BUILTIN,
  chosenAgent,
  commandLine,
  CUSTOM,
  withAgent,
  withChanges,
} from "./runtime.js";

/**
 * @typedef {object} Editing
 * @property {Profile} profile As it is saved.
 * @property {import("./runtime.js").Written} runtime As it is being edited.
 * @property {import("./runtime.js").Written} saved
 * @property {(runtime: import("./runtime.js").Written) => unknown} onChange
 * @property {(field: string) => string | null | undefined} errorOf
 * @property {boolean} [unsaved] Whether `runtime` differs from what is saved.
 */

/** @type {() => import("../remote.js").Remote<{agents: Api.KnownAgent[]}>} */
export const knownAgents = () => remote("/agents", { on: ["profiles"] });

/** @type {(agents: Api.KnownAgent[], name: string) => Api.KnownAgent | undefined} */
const presetNamed = (agents, name) =>
  agents.find((agent) => [agent.id, ...agent.aliases].includes(name));

/** @param {Editing} editing */
export function agentSection(editing) {
  const known = knownAgents();
  return loaded(known, ({ agents }) => {
    const name = chosenAgent(editing.runtime);
    const preset = presetNamed(agents, name);
    const chosen = preset?.id ?? name;
    const { command, prefix } = asMapping(editing.runtime);
    const missing = preset && !preset.path && !command && !prefix;
    return html`<div class="stack">
      ${choices(editing, agents, chosen)}
      ${
        chosen === BUILTIN
          ? nothing
          : [
              missing ? installing(preset, known.reload) : nothing,
              confinement(editing),
              chosen === CUSTOM ? commandField(editing) : nothing,
              missing || name !== chosenAgent(editing.saved) ? nothing : account(editing),
              elsewhere(editing, preset),
            ]
      }
    </div>`;
  });
}

/** @type {(editing: Editing, agents: Api.KnownAgent[], chosen: string) => View} */
function choices({ runtime, saved, onChange, errorOf }, agents, chosen) {
  // The arrow keys pass through other agents, which must not cost the saved one its settings.
  const savedName = chosenAgent(saved);
  const savedId = presetNamed(agents, savedName)?.id ?? savedName;
  /** @type {(id: string, mark: View, name: string, note: View) => View} */
  const choice = (id, mark, name, note) =>
    html`<label class="tile" data-agent=${id}>
      ${mark}
      <span class="grow"><span class="item-title">${name}</span>${note}</span>
      <input
        type="radio"
        class="visually-hidden"
        name="runtime.preset"
        value=${id}
        .checked=${live(id === chosen)}
        @change=${() => onChange(id === savedId ? saved : withAgent(runtime, id))}
      />
    </label>`;
  const hint = (/** @type {string} */ text) => html`<span class="hint">${text}</span>`;
  const installed = html`<span class="hint success-text">Installed</span>`;
  const error = errorOf("runtime.preset");
  return html`<fieldset class="tiles">
      <legend class="visually-hidden">Agent</legend>
      ${choice(BUILTIN, icon("sparkles"), "Built-in", hint("Always there"))}
      ${agents.map(({ id, logo: mark, name, path }) =>
        choice(id, logo(mark), name, path ? installed : hint("Not installed")),
      )}
      ${choice(CUSTOM, icon("terminal"), "Custom", hint("Any ACP agent"))}
    </fieldset>
    ${error ? notice({ kind: "danger", text: error }) : nothing}`;
}

/** @param {string} command */
const commandToRun = (command) =>
  html`<span class="agent-command"
    ><code class="grow">${command}</code>${copyButton(command, "Copy the command")}</span
  >`;

/** @type {(agent: Api.KnownAgent, lookAgain: () => unknown) => View} */
const installing = (agent, lookAgain) =>
  html`<div class="card stack tight">
    <div class="row">
      <p class="grow">Install ${agent.name} on the machine that runs Hatstand.</p>
      ${button({
        label: "Look again",
        small: true,
        onClick: () => Promise.all([lookAgain(), refreshProfile()]),
      })}
    </div>
    ${commandToRun(agent.install)}
  </div>`;

/** @type {(written: import("./runtime.js").Written) => boolean} */
const wantsSandbox = (written) =>
  asMapping(written).sandbox !== false && !asMapping(written).prefix;

/** @param {Editing} editing */
function confinement({ profile, runtime, saved }) {
  // Unconfined although the saved settings ask for the sandbox: this machine has none.
  const isMissing = profile.agent.containment !== "sandbox" && wantsSandbox(saved);
  if (wantsSandbox(runtime) && !isMissing) {
    return notice({
      icon: "shield-check",
      text: `It runs in the sandbox, with its own home and its session's folder.
        Hosts other than its own service follow this profile's network setting.`,
    });
  }
  const reach = asMapping(runtime).prefix
    ? "It can reach whatever the command prefix lets it."
    : "It can reach whatever your account can, other profiles' keys included.";
  return notice({
    kind: "warning",
    icon: "shield-alert",
    text: `This agent is not in Hatstand's sandbox. ${reach}
      Only what it chooses to ask comes to your inbox.`,
  });
}

/** @param {Editing} editing */
function account({ profile, unsaved }) {
  // Named after the settings that it checks, so that its result never outlives them.
  const check = local(`agent check ${profile.version} ${unsaved}`, () => ({
    problem: /** @type {string | null} */ (null),
    done: false,
  }));
  async function startAgent() {
    Object.assign(check, { problem: null, done: false });
    const { problem } = await api.post("/agents/check", {});
    await refreshProfile();
    Object.assign(check, { problem, done: true });
  }
  const needed = Boolean(profile.agent.sign_in);
  return html`<div class="card stack tight">
    <div class="row">
      <div class="grow row wrap" role="status">
        <strong>Account</strong>
        ${needed ? badge("Sign-in needed", { kind: "warning", icon: "log-in" }) : nothing}
        ${
          check.done && !needed && !check.problem
            ? badge("The agent starts", { kind: "success", icon: "check" })
            : nothing
        }
      </div>
      ${unsaved ? nothing : signInButton(profile.name, startAgent)}
      ${button({ label: "Check the agent", small: true, disabled: unsaved, onClick: startAgent })}
    </div>
    <p class="hint">
      This profile has its own sign-in, shared with no other. Sign in here, give it the agent's API
      key, or run this on the machine that runs Hatstand:
    </p>
    ${commandToRun(hatstandCommand(`login ${profile.name}`))}
    ${
      check.problem
        ? notice({ kind: "danger", text: html`<p class="agent-problem">${check.problem}</p>` })
        : nothing
    }
  </div>`;
}

/** @type {(editing: Editing, usual?: string) => View} */
const commandField = ({ runtime, onChange, errorOf }, usual) =>
  textField({
    label: "Command",
    name: "runtime.command",
    mono: true,
    value: commandLine(asMapping(runtime).command),
    placeholder: usual ?? "my-agent --acp",
    hint: "It must speak the Agent Client Protocol on standard input and output.",
    error: errorOf("runtime.command"),
    onInput: (command) => onChange(withChanges(runtime, { command })),
  });

/** @type {(editing: Editing, preset: Api.KnownAgent | undefined) => View} */
function elsewhere(editing, preset) {
  const { runtime, onChange, errorOf } = editing;
  const { command, prefix, folders, mode, sandbox } = asMapping(runtime);
  // Decided once, so that emptying a field does not fold it away.
  const { open } = local("agent-more", () => ({
    open: Boolean(prefix || folders || mode || sandbox === false || (preset && command)),
  }));
  return html`<details class="fold agent-more" ?open=${open}>
    <summary>Mode, sandbox and other machines${icon("chevron-right", "muted")}</summary>
    <div class="rows">
      ${modeField(editing)} ${preset ? commandField(editing, preset.command) : nothing}
      ${textField({
        label: "Command prefix",
        name: "runtime.prefix",
        mono: true,
        value: commandLine(prefix),
        placeholder: "ssh build-host",
        hint: "Goes before the command, to start the agent in a container or on another machine.",
        error: errorOf("runtime.prefix"),
        onInput: (prefix) => onChange(withChanges(runtime, { prefix })),
      })}
      ${prefix || folders ? folderFields(editing) : nothing}
      ${prefix ? nothing : sandboxField(editing)}
    </div>
  </details>`;
}

/** @type {(editing: Editing) => View} */
const sandboxField = ({ runtime, onChange }) =>
  checkbox({
    label: "Run it in the sandbox",
    name: "runtime.sandbox",
    checked: asMapping(runtime).sandbox !== false,
    hint: "If it only lacks a folder or a host, grant that under Sandbox instead.",
    onChange: (isOn) => onChange(withChanges(runtime, { sandbox: isOn ? undefined : false })),
  });

/** @param {Editing} editing */
function modeField({ profile, runtime, onChange, unsaved }) {
  const { mode = "" } = asMapping(runtime);
  const modes = unsaved && !mode ? [] : profile.agent.modes;
  const unlisted = mode && !modes.some(({ id }) => id === mode) ? [{ id: mode, name: mode }] : [];
  return selectField({
    label: "Permission mode",
    name: "runtime.mode",
    value: mode,
    choices: [
      { value: "", label: "The agent's usual one" },
      ...[...modes, ...unlisted].map(({ id, name }) => ({ value: id, label: name })),
    ],
    hint: modes.length ? null : "The agent's modes are listed once it has started.",
    onChange: (mode) => onChange(withChanges(runtime, { mode })),
  });
}

/** @param {Editing} editing */
function folderFields({ runtime, onChange }) {
  const folders = asMapping(runtime).folders ?? {};
  // Rows are kept as typed: on its way to ~/code2, a second row is for a moment the first one's twin.
  const typed = local("agent-folders", () => ({
    folders: {},
    pairs: /** @type {string[][]} */ ([]),
  }));
  const pairs = [...(typed.folders === folders ? typed.pairs : Object.entries(folders)), ["", ""]];
  /** @type {(index: number, pair: string[]) => unknown} */
  const change = (index, pair) => {
    const changed = pairs.map((old, at) => (at === index ? pair : old));
    typed.pairs = changed.filter(([here, there]) => here || there);
    typed.folders = Object.fromEntries(typed.pairs);
    return onChange(withChanges(runtime, { folders: typed.folders }));
  };
  return pairs.map(
    ([here, there], index) =>
      html`<div class="columns agent-folders">
        ${textField({
          label: "Folder on this machine",
          mono: true,
          value: here,
          placeholder: "~/code",
          onInput: (text) => change(index, [text, there]),
        })}
        ${textField({
          label: "The same folder for the agent",
          mono: true,
          value: there,
          placeholder: "/srv/code",
          onInput: (text) => change(index, [here, text]),
        })}
      </div>`,
  );
}
