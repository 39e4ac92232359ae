// The parts that a message is made of.

import { html, nothing } from "lit-html";
import { fileSize } from "../format.js";
import { markdown } from "../markdown/markdown.js";
import { disclosure } from "../ui/disclosure.js";
import { icon } from "../ui/icon.js";
import { notice } from "../ui/states.js";
import { longText } from "./long-text.js";
import { toolCard } from "./tool-card.js";

const SHOWN_IMAGES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const PLAN_STEPS = {
  pending: { name: "To do", picture: "circle" },
  in_progress: { name: "In progress", picture: "circle-dot" },
  completed: { name: "Done", picture: "circle-check" },
};

/** @type {(file: FilePart, sessionId: string) => View} */
function fileView({ id, name, media_type, size }, sessionId) {
  const address = `/api/sessions/${encodeURIComponent(sessionId)}/attachments/${encodeURIComponent(id)}`;
  if (SHOWN_IMAGES.includes(media_type)) {
    return html`<a class="file-image" href=${address} target="_blank"
      ><img src=${address} alt=${name} loading="lazy"
    /></a>`;
  }
  return html`<a class="file-chip" href=${address} download>
    ${icon("file")}<span class="truncate">${name}</span><span class="meta">${fileSize(size)}</span>
  </a>`;
}

/** @param {PlanPart} plan */
const planView = ({ entries }) =>
  html`<div class="plan">
    <p class="meta">
      Plan · ${entries.filter(({ status }) => status === "completed").length} of ${entries.length}
      done
    </p>
    <ul>
      ${entries.map(
        ({ text, status }) =>
          html`<li class=${status}>
            <span role="img" aria-label=${PLAN_STEPS[status].name}
              >${icon(PLAN_STEPS[status].picture)}</span
            >
            <span class="grow">${text}</span>
          </li>`,
      )}
    </ul>
  </div>`;

/** @type {(picture: string, label: string, text: string) => View} */
const folded = (picture, label, text) =>
  disclosure({ kind: "aside", summary: [icon(picture), label], body: () => markdown(text) });

/** @type {(part: Part, message: Message) => View} */
export function partView(part, message) {
  switch (part.type) {
    case "text":
      return message.role === "user"
        ? html`<div class="bubble" dir="auto">${longText(part.text)}</div>`
        : markdown(part.text);
    case "reasoning": {
      const isThinking = message.status === "streaming" && part === message.parts.at(-1);
      return part.text
        ? folded("brain", isThinking ? "Thinking…" : "Reasoning", part.text)
        : nothing;
    }
    case "tool_call":
      return toolCard(part, message);
    case "file":
      return fileView(part, message.session_id);
    case "plan":
      return planView(part);
    case "notice":
      return notice({ text: part.text });
    case "summary":
      return part.text
        ? folded("scroll-text", "Earlier messages were summarised for the model", part.text)
        : html`<p class="divider">The agent starts afresh from here</p>`;
    default:
      return nothing;
  }
}
