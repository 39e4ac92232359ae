// The commands that a session's agent has left running in the background.

import { html, nothing } from "lit-html";
import { repeat } from "lit-html/directives/repeat.js";
import { api } from "../api.js";
import { on } from "../events.js";
import { plural } from "../format.js";
import { remote } from "../remote.js";
import { may } from "../roles.js";
import { local } from "../store.js";
import { button } from "../ui/button.js";
import { disclosure } from "../ui/disclosure.js";
import { icon } from "../ui/icon.js";
import { badge, loaded } from "../ui/states.js";
import { terminal } from "./terminal.js";

const REFRESH_MS = 1000;
const STATUSES = {
  running: badge("Running", { kind: "info", icon: "circle-play" }),
  completed: badge("Done", { kind: "success", icon: "check" }),
  failed: badge("Failed", { kind: "danger", icon: "circle-x" }),
  stopped: badge("Stopped", { icon: "circle-stop" }),
};

/** @param {string} sessionId */
export function backgroundJobs(sessionId) {
  const path = `/sessions/${sessionId}/jobs`;
  const source = remote(path);
  local(`following ${path}`, (ended) => {
    on("jobs", ({ session_id }) => session_id === sessionId && source.reload(), ended);
    return {};
  });
  /** @type {Api.JobSummary[]} */
  const jobs = source.data?.jobs ?? [];
  if (!jobs.length) return nothing;
  const running = jobs.filter(({ status }) => status === "running");
  const title = running.length ? `${plural(running.length, "job")} running` : "No job is running";
  return html`<div class="above-composer jobs" data-testid="jobs">
    ${disclosure({
      summary: html`${icon("terminal", running.length ? "accent-text" : "muted")}
        <span class="jobs-title">${title}</span>
        <span class="grow truncate mono muted">${running.at(-1)?.command}</span>`,
      body: () =>
        repeat(
          jobs.toReversed(),
          ({ id }) => id,
          (job) => row(`${path}/${job.id}`, job, jobs.length === 1),
        ),
    })}
  </div>`;
}

/** @type {(path: string, job: Api.JobSummary, opens: boolean) => View} */
function row(path, { id, command, status }, opens) {
  const stop = () => api.post(`${path}/stop`);
  return html`<div class="job" data-testid="job">
    ${disclosure({
      summary: html`<span class="muted">${id}</span>
        <span class="grow truncate mono" title=${command}>${command}</span> ${STATUSES[status]}`,
      body: () => jobOutput(path),
      opens,
    })}
    ${status === "running" && may("work") ? button({ label: "Stop job", small: true, onClick: stop }) : nothing}
  </div>`;
}

/** @param {string} path */
export function jobOutput(path) {
  const source = remote(path, { on: ["jobs"] });
  local(`refreshing ${path}`, (ended) => {
    const refresh = () => source.data?.status === "running" && !document.hidden && source.reload();
    const timer = setInterval(refresh, REFRESH_MS);
    ended.addEventListener("abort", () => clearInterval(timer));
    return {};
  });
  return loaded(source, (/** @type {Api.JobDetail} */ { output: text, ending }) => {
    const lines = [text.trimEnd() || "(no output)", ending && `\x1b[0m[${ending}]`];
    return terminal("Output", lines.filter(Boolean).join("\n"), true);
  });
}
