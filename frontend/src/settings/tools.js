// What the built-in agent may do: approvals, toolsets and the sandbox.

import { html, nothing } from "lit-html";
import { remote } from "../remote.js";
import { currentProfile } from "../store.js";
import { radioGroup } from "../ui/fields.js";
import { section } from "../ui/layout.js";
import { badge, notice } from "../ui/states.js";
import { rows, switchRow, textRow } from "./form.js";
import { mcpSection } from "./mcp.js";

const TOOLSETS = [
  ["file", "Files", "Read, search, write and edit in the workspace."],
  ["terminal", "Shell", "Run commands in the workspace."],
  ["memory", "Memory", "Keep notes between sessions."],
  ["skills", "Skills", "Load this profile's skills."],
  ["cronjob", "Schedules", "Set up scheduled runs."],
];

const APPROVALS = [
  {
    value: "ask",
    label: "Ask first",
    description: "Writes, commands and MCP calls wait for you in the inbox.",
  },
  {
    value: "auto",
    label: "Run what is sandboxed",
    description: "Writes in the workspace and sandboxed commands run without asking.",
  },
];

/** @type {(form: SettingsForm, overview: ProfileOverview) => View} */
export function toolsTab(form, overview) {
  const { agent } = currentProfile();
  if (agent.containment === "own_rules") {
    const text = `${agent.name} brings its own tools and permission rules, and is not in Hatstand's sandbox.`;
    return [notice({ icon: "shield-alert", text }), mcpSection(overview)];
  }
  const approval = radioGroup({
    label: "Before the agent changes something",
    name: "tool_approval",
    value: form.value("tool_approval"),
    choices: APPROVALS,
    error: form.errorOf("tool_approval"),
    onChange: (value) => form.set("tool_approval", value),
  });
  return [
    section({ title: "Approvals" }, html`<div class="card">${approval}</div>`),
    sandbox(form),
    mcpSection(overview),
    section({ title: "Built-in tools" }, rows(toolsets(form, overview))),
  ];
}

/** @type {(form: SettingsForm, overview: ProfileOverview) => View} */
function toolsets(form, { toolsets: chosen, terminal_backend }) {
  /** @type {string[]} */
  const disabled = form.value("disabled_toolsets") ?? [];
  return TOOLSETS.map(([name, label, hint]) => {
    const isRemote = name === "terminal" && terminal_backend !== "local";
    const whyOff = isRemote
      ? `Off, because terminal.backend in config.yaml is ${terminal_backend}.`
      : !chosen.includes(name) && "Off, because the toolsets in config.yaml leave it out.";
    const others = disabled.filter((each) => each !== name);
    return switchRow({
      label,
      hint: whyOff || hint,
      name: `toolsets.${name}`,
      checked: !whyOff && !disabled.includes(name),
      disabled: Boolean(whyOff),
      onChange: (isOn) => form.set("disabled_toolsets", isOn ? others : [...others, name]),
    });
  });
}

/** @param {SettingsForm} form */
function sandbox(form) {
  const status = remote("/sandbox").data;
  /** @type {(name: string, label: string, hint: string) => View} */
  const lines = (name, label, hint) =>
    textRow(form, `sandbox.${name}`, { label, hint, mono: true, rows: 2 });
  const lacking = `This machine has no sandbox (${status?.problem}), so every command needs your approval.`;
  return section(
    {
      id: "sandbox",
      title: "Sandbox",
      text: "Commands see the workspace, the system's programs, and what you grant here.",
      // The badge holds its place while the status loads, or the text beside it would wrap anew.
      actions: html`<span .style=${status?.available ? "" : "visibility: hidden"}
        >${badge("Active", { kind: "success", icon: "shield-check" })}</span
      >`,
    },
    [
      status && !status.available ? notice({ kind: "warning", text: lacking }) : nothing,
      rows(
        switchRow({
          label: "Network",
          hint: "Lets commands reach the internet, and services on this machine.",
          name: "sandbox.network",
          checked: form.value("sandbox.network"),
          onChange: (isOn) => form.set("sandbox.network", isOn),
        }),
        lines("read_only", "Read-only folders", "One a line, for toolchains such as ~/.rustup."),
        lines("writable", "Writable folders", "One a line, for caches such as ~/.cache/uv."),
        lines("path", "Added to PATH", "One folder a line, such as ~/.cargo/bin."),
        lines("env", "Environment", "One NAME=value a line."),
      ),
    ],
  );
}
