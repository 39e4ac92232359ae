// Where a profile tells its owner that it needs them, and about what.

import { html } from "lit-html";
import { api } from "../api.js";
import { draft } from "../drafts.js";
import { remote } from "../remote.js";
import { local } from "../store.js";
import { button } from "../ui/button.js";
import { confirm, openForm } from "../ui/dialog.js";
import { textField } from "../ui/fields.js";
import { icon } from "../ui/icon.js";
import { section } from "../ui/layout.js";
import { loaded } from "../ui/states.js";
import { toast } from "../ui/toast.js";
import { itemRow, rows, switchRow } from "./form.js";

const TOPICS = {
  approvals: "An approval waits",
  gates: "A task waits for review",
  failures: "A run fails, or the budget is spent",
  long_runs: "A run of over two minutes finishes",
};
/** @type {Record<string, string>} */
const SERVICES = { tgram: "Telegram", slack: "Slack", mailto: "Email", json: "Webhook" };
const EXAMPLES = [
  "ntfys://ntfy.sh/TOPIC",
  "tgram://BOT_TOKEN/CHAT_ID",
  "slack://TOKEN_A/TOKEN_B/TOKEN_C",
  "mailtos://USER:PASSWORD@example.com",
  "jsons://example.com/hook",
];

/** @type {(form: SettingsForm) => View} */
export function notificationsTab(form) {
  const source = remote("/channels", { on: ["channels", "profiles"] });
  /** @type {string[]} */
  const chosen = form.value("notify_about") ?? [];
  /** @type {(topic: string, on: boolean) => void} */
  const choose = (topic, on) => {
    const topics = Object.keys(TOPICS).filter((t) => (t === topic ? on : chosen.includes(t)));
    form.set("notify_about", topics.length ? topics : ["none"]);
  };
  return [
    section(
      {
        id: "channels",
        title: "Channels",
        text: "They get this profile's notifications and its schedules' answers. For this device, choose Notify me in the inbox.",
        actions: button({ label: "Add channel", icon: "plus", small: true, onClick: addChannel }),
      },
      loaded(source, (/** @type {Api.ChannelList} */ { channels }) =>
        rows(
          channels.length ? channels.map(channelRow) : html`<p class="no-rows">No channels.</p>`,
        ),
      ),
    ),
    section(
      { title: "Notify when", text: "This holds for channels and devices alike." },
      rows(
        Object.entries(TOPICS).map(([topic, label]) =>
          switchRow({
            label,
            name: `notify_${topic}`,
            checked: chosen.includes(topic),
            onChange: (on) => choose(topic, on),
          }),
        ),
        switchRow({
          label: "Say what it is about",
          hint: "Otherwise a notification only names this profile and links here.",
          name: "notify_content",
          checked: form.value("notify_content"),
          onChange: (on) => form.set("notify_content", on),
        }),
      ),
    ),
  ];
}

/** @param {Api.ListedChannel} channel */
function channelRow({ id, service, host, problem }) {
  const tried = local(`channel ${id}`, () => ({ problem: /** @type {string | null} */ (null) }));
  const name = SERVICES[service] ?? service;

  async function test() {
    tried.problem = (await api.post(`/channels/${id}/test`)).problem;
    if (!tried.problem) toast(`Sent a test message to ${name}`);
  }

  async function remove() {
    const text = "Its URL cannot be brought back.";
    if (await confirm({ title: `Remove ${name}?`, text, action: "Remove", danger: true })) {
      await api.delete(`/channels/${id}`);
    }
  }

  const failure = tried.problem ?? (problem && `${problem} Hatstand is still trying.`);
  const text = failure
    ? html`<span>${host}</span> <span class="danger-text" role="alert">${failure}</span>`
    : host;
  return itemRow({ lead: icon(failure ? "bell-off" : "bell"), title: name, text }, [
    button({ label: "Test", small: true, onClick: test }),
    button({
      label: `Remove ${name}`,
      icon: "trash",
      iconOnly: true,
      kind: "ghost",
      onClick: remove,
    }),
  ]);
}

function addChannel() {
  const typed = draft("new channel", { url: "" }, { secret: ["url"] });
  return openForm({
    title: "Add a channel",
    action: "Add",
    draft: typed,
    valid: () => typed.url.includes("://"),
    submit: () => api.post("/channels", { url: typed.url }),
    view: () => [
      textField({
        label: "Apprise URL",
        hint: "It is kept in this profile's .env, and never shown again.",
        mono: true,
        value: typed.url,
        onInput: (text) => (typed.url = text),
      }),
      html`<div class="stack tight meta">
        ${EXAMPLES.map((each) => html`<code>${each}</code>`)}
      </div>`,
    ],
  });
}
