// One session's messages and its composer.

import { html, nothing } from "lit-html";
import { guard } from "lit-html/directives/guard.js";
import { keyed } from "lit-html/directives/keyed.js";
import { ref } from "lit-html/directives/ref.js";
import { repeat } from "lit-html/directives/repeat.js";
import { api, ApiError } from "../api.js";
import { permissions } from "../inbox/permissions.js";
import { hueOf, profileChip } from "../profiles/marks.js";
import { may } from "../roles.js";
import { navigate, pathTo, pathUnder } from "../router.js";
import { currentProfile, local, profileNamed, state } from "../store.js";
import { backgroundJobs } from "../terminal/jobs.js";
import { button } from "../ui/button.js";
import { emptyState, errorState, loadingState, notice } from "../ui/states.js";
import { dock } from "../workbench/dock.js";
import { composer, dropZone } from "./composer.js";
import { matchBar } from "./matches.js";
import { messageView } from "./message.js";
import { createScrolling } from "./scrolling.js";
import { send } from "./sending.js";
import { subagentBar } from "./subagent.js";
import { currentTodos } from "./todos.js";
import { transcriptOf } from "./transcript.js";
import { unsentOf } from "./unsent.js";

/** @import { Scrolling } from "./scrolling.js" */
/** @import { Transcript } from "./transcript.js" */
/** @typedef {{around?: number | null, onRedirect?: (sessionId: string) => unknown}} Options */

const ENDED = ["completed", "failed", "cancelled"];

/** @type {(transcript: Transcript, scrolling: Scrolling, around?: number | null) => View} */
function messageList(transcript, { toEnd }, around) {
  const { messages, session } = transcript;
  if (!messages || !session) return transcript.error ? nothing : loadingState();
  const canBranch =
    may("work") && !session.run_id && !session.parent_id && !ENDED.includes(session.state);
  return repeat(
    messages,
    (message) => message.id,
    (message, index) => {
      const next = messages[index + 1];
      const endsAnswer = next?.role !== "assistant" || next.model !== message.model;
      // Forms and approvals have state of their own. Any other message is drawn only if it changed.
      const isLive = transcript.editing === message.id || message.status === "streaming";

      const context = {
        transcript,
        toEnd,
        endsAnswer,
        canBranch,
        found: message.id === around,
      };
      return guard([message, endsAnswer, canBranch, !next, isLive && {}], () =>
        messageView(message, context),
      );
    },
  );
}

/** @param {Session} session */
function ownership({ id, profile }) {
  if (profile === state.profile || state.route.section !== "s") return nothing;
  if (!profile) {
    return notice({
      text: html`This session has no profile. What you send runs under ${profileChip(state.profile)}`,
    });
  }
  if (!profileNamed(profile)) return nothing;
  return notice({
    icon: "users",
    text: html`This session belongs to ${profileChip(profile)} and runs with its key and settings.`,
    action: button({ label: "Switch to it", small: true, href: pathUnder(profile, "s", id) }),
  });
}

/** @type {(transcript: Transcript, around?: number | null) => View} */
function hiddenMatch(transcript, around) {
  const isShown = transcript.messages?.some(({ id }) => id === around) ?? true;
  if (!around || transcript.anchor !== around || isShown) return nothing;
  return notice({
    icon: "git-branch",
    text: "The match is on another branch of this conversation.",
    action: button({
      label: "Show that branch",
      small: true,
      onClick: () => transcript.showBranch(around),
    }),
  });
}

/** @type {(transcript: Transcript, session: Session, scrolling: Scrolling, options: Options) => View} */
function footer(transcript, session, scrolling, { onRedirect }) {
  if (session.parent_id) return subagentBar(session, session.parent_id);
  if (!may("work")) return nothing;
  const profile = session.profile ? profileNamed(session.profile) : currentProfile();
  if (!profile) {
    return notice({
      kind: "warning",
      text: `The profile ${session.profile} no longer exists, so this session can only be read.`,
    });
  }
  if (ENDED.includes(session.state)) {
    return notice({ text: `This session is ${session.state} and takes no more messages.` });
  }
  const unsent = unsentOf(session.profile, session.id);

  /** @type {import("./composer.js").Subject["send"]} */
  async function sendMessage(options) {
    const sending = send(unsent, { ...options, profile: state.profile });
    scrolling.toEnd();
    const target = (await sending)?.session_id;
    if (!target || target === session.id || transcript.signal.aborted) return;
    (onRedirect ?? ((id) => navigate(pathTo("s", id))))(target);
  }

  return composer({
    ...session,
    profile,
    session,
    unsent,
    send: sendMessage,
    change: (choices) => transcript.change(choices),
  });
}

/** @param {Transcript} transcript */
function gone(transcript) {
  const restore = () => api.post(`${transcript.path}/restore`);
  return emptyState({
    icon: "trash",
    text: transcript.deleted
      ? "This session was deleted."
      : "This session does not exist, or was deleted.",
    action:
      transcript.deleted && may("owner")
        ? button({ label: "Restore it", onClick: restore })
        : (may("work") && button({ label: "Start a session", href: pathTo() })) || nothing,
  });
}

/**
 * A conversation, to fill a flex column. A tab follows one session, so it can show only one.
 * @param {string} sessionId
 * @param {Options} [options] `around` is a message to open at. A task may pass a message to
 *   another of its sessions, which `onRedirect` is told.
 */
export function conversation(sessionId, options = {}) {
  const { around = null } = options;
  const transcript = transcriptOf(sessionId, around);
  const { session, messages, error } = transcript;
  if (transcript.deleted || (!messages && error instanceof ApiError && error.status === 404))
    return gone(transcript);

  const scrolling = local(`scrolling ${sessionId} ${around}`, () => createScrolling(transcript));
  const unsent = session && may("work") ? unsentOf(session.profile, sessionId) : null;
  const isSending = Boolean(unsent?.form.outgoing.length);
  const isEmpty = messages?.length === 0 && !isSending;
  const view = html`<div class="conversation-notices">
      ${session ? ownership(session) : nothing} ${hiddenMatch(transcript, around)}
      ${matchBar(sessionId, state.route.query.get("q"), around)}
      ${error ? errorState(error, transcript.reload) : nothing}
    </div>
    <div
      class="transcript tinted"
      .style=${hueOf(session?.profile)}
      role="log"
      aria-label="Messages"
      tabindex="0"
      ${ref(scrolling.mount)}
      @scroll=${scrolling.onScroll}
    >
      <div class="messages">
        ${messageList(transcript, scrolling, around)}
        ${isEmpty ? emptyState({ icon: "message-square", text: may("work") ? "Write the first message below." : "No messages yet." }) : nothing}
      </div>
    </div>
    <div class="conversation-footer">
      ${
        scrolling.position.atEnd
          ? nothing
          : html`<span class="to-end"
              >${button({ label: "Latest", icon: "arrow-down", small: true, onClick: scrolling.toEnd })}</span
            >`
      }
      ${isSending ? html`<p class="sending meta" role="status">Sending…</p>` : nothing}
      ${session ? [currentTodos(session), backgroundJobs(session.id), permissions(session)] : nothing}
      ${session ? footer(transcript, session, scrolling, options) : nothing}
    </div>
    ${session ? dock(session) : nothing}`;
  return html`${keyed(transcript, dropZone(unsent, view))}`;
}
