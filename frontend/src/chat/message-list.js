// How events change the loaded messages. Replaying an old event changes nothing.

/** @type {(a: Message, b: Message) => number} */
const byPlace = (a, b) =>
  a.depth === b.depth ? a.id - b.id : (a.depth ?? Infinity) - (b.depth ?? Infinity);

/**
 * @param {Message[]} messages
 * @param {Message} message
 * @param {boolean} holdsNewest Whether the list reaches the end of the conversation.
 */
export function withMessage(messages, message, holdsNewest) {
  const known = messages.findLast(({ id }) => id === message.id);
  if (known && known.revision >= message.revision) return messages;
  const isEarlier = message.depth !== null && message.depth < (messages[0]?.depth ?? 0);
  if (!known && (!holdsNewest || isEarlier)) return messages;
  // A new message in a place that is taken begins another branch, which replaces the old one.
  const end = known ? Infinity : (message.depth ?? Infinity);
  const others = messages.filter((other) => other !== known && (other.depth ?? -1) < end);
  const branches = message.branches.length || !known ? message.branches : known.branches;
  return [...others, { ...message, branches }].sort(byPlace);
}

/**
 * @param {Message[]} messages
 * @param {"text" | "reasoning"} type
 * @param {{message_id: number, revision: number, text: string}} delta
 */
export function withDelta(messages, type, { message_id, revision, text }) {
  const index = messages.findLastIndex(({ id }) => id === message_id);
  const message = messages[index];
  if (!message || message.revision >= revision) return messages;
  const last = message.parts.at(-1);
  const parts =
    last?.type === type && !("replay" in last)
      ? message.parts.with(-1, { type, text: last.text + text })
      : [...message.parts, { type, text }];
  return messages.with(index, { ...message, revision, parts });
}

/**
 * Both lists as one. Where they overlap, the later revision stays.
 * @type {(messages: Message[], more: Message[]) => Message[]}
 */
export function merged(messages, more) {
  const byRevision = [...more, ...messages].sort((a, b) => a.revision - b.revision);
  return [...new Map(byRevision.map((message) => [message.id, message])).values()].sort(byPlace);
}

/** @param {Message} message */
export const textOf = ({ parts }) =>
  parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n\n");
