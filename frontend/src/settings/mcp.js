// A profile's MCP servers, with how each is doing.

import { html, nothing } from "lit-html";
import { commandLine } from "../agents/runtime.js";
import { api } from "../api.js";
import { draft as keptDraft } from "../drafts.js";
import { plural } from "../format.js";
import { remote } from "../remote.js";
import { button } from "../ui/button.js";
import { confirm, openForm } from "../ui/dialog.js";
import { checkbox, segmented, textField } from "../ui/fields.js";
import { logo } from "../ui/icon.js";
import { section } from "../ui/layout.js";
import { menuButton } from "../ui/menu.js";
import { badge, errorState } from "../ui/states.js";
import { toast } from "../ui/toast.js";
import { openEntryForm, savedNow } from "./entry-form.js";
import { itemRow, rows, saveSettings } from "./form.js";
import { asText, toLines, toName, toPairs } from "./values.js";

/** @typedef {Record<string, any>} Written One server, as config.yaml has it. */
/** @typedef {Api.McpStatus} Status */

const KEYS = "Keys are moved to the profile's .env.";

/** @type {Record<string, (status: Status) => View>} */
const STATES = {
  idle: () => badge("Not started"),
  disabled: () => badge("Off", { icon: "circle-pause" }),
  starting: () => badge("Starting", { kind: "info", icon: "loader-circle" }),
  connected: ({ tools }) => badge(plural(tools.length, "tool"), { kind: "success", icon: "check" }),
  failed: () => badge("Failed", { kind: "danger", icon: "circle-alert" }),
  signed_out: () => badge("Signed out", { kind: "warning", icon: "log-in" }),
};

const isNo = (/** @type {unknown} */ value) => /^(false|no|off|0)$/i.test(String(value));

/** @type {(name: string, server: Written | null) => Promise<void>} */
const saveServer = (name, server) => saveSettings({ mcp_servers: { [name]: server } });

/**
 * A server's name may stand in config.yaml with nothing under it.
 * @type {(overview: ProfileOverview, name: string) => Written | undefined}
 */
function serverIn({ settings: { mcp_servers } }, name) {
  if (!Object.hasOwn(mcp_servers, name)) return undefined;
  return typeof mcp_servers[name] === "object" ? { ...mcp_servers[name] } : {};
}

/** @type {(name: string, on: boolean) => Promise<void>} */
async function turn(name, on) {
  const server = serverIn(await savedNow(), name);
  if (server) await saveServer(name, { ...server, enabled: on ? null : false, disabled: null });
}

/** @param {ProfileOverview} overview */
export function mcpSection(overview) {
  const statuses = remote("/mcp", { on: ["mcp", "profiles"] });
  const names = Object.keys(overview.settings.mcp_servers);

  /** @param {string} name */
  function row(name) {
    const server = serverIn(overview, name) ?? {};
    /** @type {Status | undefined} */
    const status = statuses.data?.servers.find((/** @type {Status} */ each) => each.name === name);
    const isOff = isNo(server.enabled) || !isNo(server.disabled ?? false);
    const start = [server.command, server.args].flat().filter(Boolean).join(" ") || urlOf(server);
    // The server's words would send the reader to this very row.
    const error =
      status?.state === "signed_out"
        ? "It needs a sign-in, or a token in its headers."
        : status?.error;
    const problems = [error, ...(status?.warnings ?? [])].filter(Boolean);
    const unconfined = badge("No sandbox", { kind: "warning", icon: "shield-alert" });
    const unasked = server.tool_approval === "auto" ? ["all"] : status?.unasked;
    const text = html`<span class="mono clamp">${start}</span>
      ${status?.sandboxed === false ? html`<span>${unconfined}</span>` : nothing}
      ${status?.signed_in ? html`<span>Signed in, for this profile alone.</span>` : nothing}
      ${problems.map((problem) => html`<span class="item-problem">${problem}</span>`)}
      ${namesLine("", status?.tools)} ${namesLine("Left out: ", status?.filtered_out)}
      ${namesLine("Without asking: ", unasked)}`;

    const path = `/mcp/${encodeURIComponent(name)}`;

    async function connect() {
      await api.post(`${path}/connect`);
      await statuses.reload();
    }

    const signIn = async () => location.assign((await api.post(`${path}/sign-in`)).url);

    async function signOut() {
      const { revoked } = await api.delete(`${path}/sign-in`);
      const rest = revoked ? "" : " The service did not confirm it, so withdraw the access there.";
      toast(`Signed out of ${name}.${rest}`, { failed: !revoked });
      await statuses.reload();
    }

    /** @type {import("../ui/menu.js").MenuItem[]} */
    const account = status?.signed_in
      ? [
          { label: "Sign in again", icon: "log-in", run: signIn },
          { label: "Sign out", icon: "log-out", run: signOut },
        ]
      : status?.signed_in === false
        ? [{ label: "Sign in", icon: "log-in", run: signIn }]
        : [];

    async function remove() {
      const text = "Its tools are no longer offered to the agent.";
      if (await confirm({ title: `Remove ${name}?`, text, action: "Remove", danger: true })) {
        if (status?.signed_in !== null) await api.delete(`${path}/sign-in`);
        await saveServer(name, null);
      }
    }

    return itemRow({ lead: logo("mcp"), title: name, text, name }, [
      status && STATES[status.state]?.(status),
      ["idle", "failed"].includes(status?.state ?? "")
        ? button({ label: "Connect", small: true, onClick: connect })
        : nothing,
      status?.state === "signed_out"
        ? button({ label: "Sign in", small: true, onClick: signIn })
        : nothing,
      menuButton(`Options for ${name}`, () => [
        { label: "Edit", icon: "pencil", run: () => editServer(names, name, server) },
        ...account,
        {
          label: isOff ? "Turn on" : "Turn off",
          icon: isOff ? "play" : "pause",
          run: () => turn(name, isOff),
        },
        { label: "Remove", icon: "trash", danger: true, run: remove },
      ]),
    ]);
  }

  const add = () => editServer(names);
  return section(
    {
      id: "mcp_servers",
      title: "MCP servers",
      text: "Each starts when a session first needs it, for this profile alone.",
      actions: [
        button({ label: "Paste", small: true, onClick: pasteServers }),
        button({ label: "Add server", icon: "plus", small: true, onClick: add }),
      ],
    },
    [
      statuses.error && !statuses.data ? errorState(statuses.error, statuses.reload) : nothing,
      rows(names.length ? names.map(row) : html`<p class="no-rows">No MCP servers.</p>`),
    ],
  );
}

/** @type {(lead: string, names?: string[]) => View} */
const namesLine = (lead, names) =>
  names?.length ? html`<span class="clamp">${lead}${names.join(", ")}</span>` : nothing;

function pasteServers() {
  const pasted = keptDraft("paste MCP servers", { text: "" });
  return openForm({
    title: "Paste MCP servers",
    action: "Add",
    wide: true,
    draft: pasted,
    valid: () => Boolean(pasted.text.trim()),
    submit: () => api.post("/mcp/import", { text: pasted.text }),
    view: () =>
      textField({
        label: "Settings",
        hint: `As Claude Desktop, Cursor, Cline or Hermes has them. ${KEYS}`,
        placeholder: '{"mcpServers": {"git": {"command": "uvx", "args": ["mcp-server-git"]}}}',
        mono: true,
        secret: true,
        rows: 10,
        value: pasted.text,
        onInput: (text) => (pasted.text = text),
      }),
  });
}

const urlOf = (/** @type {Written} */ server) => server.url ?? server.serverUrl;

/** @type {(server: Written) => Written} */
const filtersOf = ({ tools }) => (Array.isArray(tools) ? { include: tools } : { ...tools });

/** @type {(names?: string | string[]) => string} */
const listed = (names = []) => [names].flat().join(", ");

/** @type {(text: string) => string[] | null} */
const toNames = (text) => (text.trim() ? text.split(/[\s,]+/).filter(Boolean) : null);

/** @param {Written} saved */
const toFields = (saved = {}) => ({
  kind: urlOf(saved) && !saved.command ? "http" : "stdio",
  command: commandLine(saved.command),
  args: asText(saved.args),
  env: asText(saved.env),
  url: asText(urlOf(saved)),
  headers: asText(saved.headers, ": "),
  unasked: saved.tool_approval === "auto",
  sandboxed: !isNo(saved.sandbox),
  include: listed(filtersOf(saved).include),
  exclude: listed(filtersOf(saved).exclude),
});

/** @type {(taken: string[], name?: string, saved?: Written) => unknown} */
function editServer(taken, name, saved) {
  const draft = keptDraft(`MCP server ${name ?? ""}`, { name: name ?? "", ...toFields(saved) });
  const isTaken = () => !name && taken.includes(draft.name);

  /** @type {(field: "command" | "args" | "env" | "url" | "headers" | "include" | "exclude", label: string, more: object) => View} */
  const text = (field, label, more) =>
    textField({
      label,
      mono: true,
      value: draft[field],
      onInput: (typed) => (draft[field] = typed),
      ...more,
    });

  const local = () => [
    text("command", "Program", { placeholder: "npx", hint: "Or a whole command line." }),
    text("args", "Arguments", { rows: 3, hint: "One a line." }),
    text("env", "Environment", { rows: 2, hint: `One NAME=value a line. ${KEYS}`, secret: true }),
    checkbox({
      label: "Run it in the sandbox",
      hint: "It then sees this profile's workspaces and the paths in its command, and nothing else of yours.",
      checked: draft.sandboxed,
      onChange: (checked) => (draft.sandboxed = checked),
    }),
  ];
  const overHttp = () => [
    text("url", "URL", { placeholder: "https://mcp.example.com/mcp" }),
    text("headers", "Headers", { rows: 2, hint: `One Name: value a line. ${KEYS}`, secret: true }),
  ];

  /** @param {Written} over */
  function save(over = {}) {
    /** @type {(field: "env" | "headers") => object | null} */
    const pairs = (field) => (draft[field].trim() ? toPairs(draft[field], field) : null);
    const args = draft.args === asText(over.args) ? over.args : toLines(draft.args);
    const given =
      draft.kind === "stdio"
        ? { command: draft.command.trim(), args, env: pairs("env"), url: null, headers: null }
        : {
            url: draft.url.trim(),
            headers: pairs("headers"),
            command: null,
            args: null,
            env: null,
          };
    const tool_approval = draft.unasked ? "auto" : null;
    const sandbox = draft.kind === "stdio" && !draft.sandboxed ? false : null;
    const filters = {
      ...filtersOf(over),
      include: toNames(draft.include),
      exclude: toNames(draft.exclude),
    };
    const tools = Object.values(filters).some((value) => value !== null) ? filters : null;
    // Another tool's name for the transport would contradict a change of kind.
    const transport =
      draft.kind === toFields(over).kind
        ? {}
        : { type: null, transport: null, transportType: null };
    return saveServer(draft.name, {
      ...over,
      ...given,
      ...transport,
      serverUrl: null,
      tool_approval,
      sandbox,
      tools,
    });
  }

  const find = (/** @type {ProfileOverview} */ overview) => serverIn(overview, draft.name);
  const entry = { saved, find, toFields, draft, save };
  return openEntryForm(entry, {
    title: name ? `Edit ${name}` : "Add an MCP server",
    action: name ? "Save" : "Add",
    draft,
    valid: () =>
      Boolean(
        draft.name && !isTaken() && (draft.kind === "stdio" ? draft.command : draft.url).trim(),
      ),
    view: () => [
      name
        ? nothing
        : textField({
            label: "Name",
            value: draft.name,
            error: isTaken() ? "Another server has this name." : null,
            onInput: (typed) => (draft.name = toName(typed)),
          }),
      segmented({
        label: "How it is reached",
        value: draft.kind,
        choices: [
          { value: "stdio", label: "Start a program" },
          { value: "http", label: "Connect to a URL" },
        ],
        onChange: (kind) => (draft.kind = kind),
      }),
      draft.kind === "stdio" ? local() : overHttp(),
      text("include", "Only these tools", {
        placeholder: "All",
        hint: "Names or globs, with commas between them.",
      }),
      draft.include.trim()
        ? nothing
        : text("exclude", "Leave out these tools", { placeholder: "None" }),
      checkbox({
        label: "Use its tools without asking",
        hint: "They can change whatever the server can reach.",
        checked: draft.unasked,
        onChange: (checked) => (draft.unasked = checked),
      }),
    ],
  });
}
