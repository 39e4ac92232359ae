// What an agent may do: approvals, web search, MCP servers and toolsets.

import { html } from "lit-html";
import { currentProfile } from "../store.js";
import { radioGroup } from "../ui/fields.js";
import { section } from "../ui/layout.js";
import { notice } from "../ui/states.js";
import { mcpSection } from "./mcp.js";
import { unconfined } from "./sandbox.js";
import { toolsetsSection } from "./toolsets.js";
import { webSearchSection } from "./web-search.js";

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
  const { runtime } = overview.settings;
  if (runtime && !/^built-?in$/i.test(runtime.type ?? runtime)) {
    const text = `${agent.name} brings its own tools and permission rules, and runs in the sandbox.`;
    return [
      agent.containment === "own_rules" ? unconfined() : notice({ text }),
      mcpSection(overview),
      webSearchSection(form),
    ];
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
    mcpSection(overview),
    webSearchSection(form),
    toolsetsSection(form, overview),
  ];
}
