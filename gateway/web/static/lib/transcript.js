import { get, path } from "./api.js";
import { fill, h } from "./dom.js";
import { t } from "./language.js";

const turnOf = (turn) => {
  const theirs = turn.role === "caller";
  const speaker = !theirs ? "Kinline" : turn.overheard ? t("Whoever answered") : turn.speaker ?? t("Caller");
  return h(`li${theirs ? ".caller" : ""}${turn.level ? ".flagged" : ""}`, {},
    h("small", {}, speaker), turn.text, turn.interrupted && "…");
};

export const transcript = (turns) => h("ol.transcript", {}, turns.map(turnOf));

/** Shows a call as it goes on. Until the store answers it has `known`, the last turns that we were sent. */
export function liveTranscript(callId, known = []) {
  const list = transcript(known);
  const node = h("div.live", { role: "log", tabindex: 0, "aria-label": t("Transcript") }, list);
  let shown = null;

  async function update() {
    const call = await get(path`/v1/calls/${callId}`).catch(() => null);
    const turns = call?.transcript ?? [];
    if (turns.length > (shown ?? 0)) {
      if (shown === null) fill(list);
      list.append(...turns.slice(shown ?? 0).map(turnOf));
      shown = turns.length;
    }
    if (!call?.wrapped_up) setTimeout(() => node.isConnected && update(), 1500);
  }

  update();
  return node;
}
