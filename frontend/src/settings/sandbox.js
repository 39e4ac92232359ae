// A profile's sandbox: the hosts and folders that it may reach, and its limits.

import { html, nothing } from "lit-html";
import { remote } from "../remote.js";
import { pathTo } from "../router.js";
import { currentProfile } from "../store.js";
import { networkChoice } from "../traffic/network.js";
import { button } from "../ui/button.js";
import { section } from "../ui/layout.js";
import { badge, notice } from "../ui/states.js";
import { rows, switchRow, textRow } from "./form.js";
import { toWhole } from "./values.js";

const LIMITS = [
  ["memory_mb", "Memory in MB", "For all of its processes together.", "4096"],
  ["processes", "Processes", "Running at one time.", "1024"],
  ["tmp_mb", "/tmp in MB", "It is held in memory too.", "2048"],
];

/** @type {(form: SettingsForm, name: string, label: string, hint: string) => View} */
const lines = (form, name, label, hint) =>
  textRow(form, `sandbox.${name}`, { label, hint, mono: true, rows: 2 });

/** @param {SettingsForm} form */
export const sandboxTab = (form) => [unconfined(), folders(form), network(form), limits(form)];

export function unconfined() {
  const { name, containment } = currentProfile().agent;
  const text = `${name} is not in Hatstand's sandbox. It can reach all of your files and any host.`;
  return containment === "own_rules"
    ? notice({ kind: "warning", icon: "shield-alert", text })
    : nothing;
}

/** @param {SettingsForm} form */
function folders(form) {
  /** @type {Api.SandboxStatus | undefined} */
  const status = remote("/sandbox").data;
  return section(
    {
      id: "sandbox",
      title: "Sandbox",
      text: "What commands, MCP servers and agents see beside the workspace and programs.",
      // The badge holds its place while the status loads, or the text beside it would wrap anew.
      actions: html`<span .style=${status?.available ? "" : "visibility: hidden"}
        >${badge("Active", { kind: "success", icon: "shield-check" })}</span
      >`,
    },
    [
      status && !status.available ? missing(form, status) : nothing,
      rows(
        lines(form, "read_only", "Read-only folders", "One a line, such as ~/reference."),
        lines(form, "writable", "Writable folders", "One a line, beside the workspace."),
        lines(
          form,
          "path",
          "Added to PATH",
          "One folder a line. The server's PATH is there already.",
        ),
        lines(form, "env", "Environment", "For commands. One NAME=value a line."),
      ),
    ],
  );
}

/** @type {(form: SettingsForm, status: Api.SandboxStatus) => View} */
function missing(form, { problem, remedy }) {
  const steps = (remedy ?? "")
    .split("`")
    .map((part, at) => (at % 2 ? html`<code class="remedy-command">${part}</code>` : part));
  const text = html`This machine has no sandbox (${problem}), so every command needs your approval.
  ${steps}`;
  return [
    notice({ kind: "warning", text }),
    rows(
      switchRow({
        label: "Run agents and MCP servers without a sandbox",
        hint: "They can then read and change all of your files, every profile's keys included, and reach any host.",
        name: "sandbox.allow_missing",
        checked: Boolean(form.value("sandbox.allow_missing")),
        onChange: (isOn) => form.set("sandbox.allow_missing", isOn),
      }),
    ),
  ];
}

/** @param {SettingsForm} form */
function network(form) {
  const name = "sandbox.network";
  const choice = networkChoice(form.value(name), (to) => form.set(name, to), form.errorOf(name));
  const hint = "One a line, such as pypi.org, *.example.com or 127.0.0.1:5432.";
  return section(
    {
      title: "Network",
      text: "The profile's own model and MCP addresses need no entry.",
      actions: button({ label: "See the traffic", small: true, href: pathTo("traffic") }),
    },
    [rows(lines(form, "hosts", "Allowed hosts", hint)), html`<div class="card">${choice}</div>`],
  );
}

/** @param {SettingsForm} form */
const limits = (form) =>
  section(
    {
      title: "Limits",
      text: "For each session, MCP server and agent. Reaching one ends the command.",
    },
    rows(
      LIMITS.map(([name, label, hint, placeholder]) =>
        textRow(form, `sandbox.limits.${name}`, { label, hint, placeholder, read: toWhole }),
      ),
    ),
  );
