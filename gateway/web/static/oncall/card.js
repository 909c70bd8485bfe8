// One alert. It is changed in place, so that an outcome that is half typed is never lost.

import { path, post } from "../lib/api.js";
import { dialling, facts, fill, h, pill, toast } from "../lib/dom.js";
import { button, form } from "../lib/forms.js";
import { duration, language, t } from "../lib/language.js";
import { medicineOf, outcomeFields, resolution, term, troubleIn, whoIsIn } from "../lib/terms.js";
import { liveTranscript } from "../lib/transcript.js";

const STEADY_MS = 800; // a press sooner than this after a move was meant for another alert

const lineStates = () => ({
  dropped: t("Cut off, and being rung back"),
  restored: t("The line is open again"),
  lost: t("No longer on the line"),
  transferred: t("Put through to a responder"),
});

const ring = (name, { phone, extension }) =>
  h("a.button", { href: dialling(phone, extension), "data-key": phone },
    [name, phone, extension && `${t("Extension")} ${extension}`].filter(Boolean).join(" "));

export class Card {
  movedAt = 0;
  #heading = h("div");
  #clock = h("span.clock", { role: "timer" });
  #story = h("div.stack");
  #owner = h("p.owner", { tabindex: -1 });
  #record = h("div.stack");
  #talk = h("div");

  constructor(alert, feed) {
    const act = async (what, body) => feed.takeAnswer(await post(path`/v1/alerts/${alert.id}/${what}`, body));
    const take = async () => {
      if (Date.now() - this.movedAt < STEADY_MS) return toast(t("The list has just moved. Check the name, and press again."));
      await act("ack");
      this.#owner.focus({ preventScroll: true });
    };
    this.take = button(t("I’ll take this"), take, "primary.take");
    this.resolve = form(outcomeFields(), {}, t("Resolve"), (values) => act("resolve", resolution(this.alert, values)));
    this.node = h("article", { "aria-labelledby": alert.id },
      h("header", {}, this.#heading, this.#clock),
      h("div.body", {}, h("div.stack", {}, this.#story, this.take, this.#owner, this.resolve), this.#record, this.#talk));
  }

  show(alert) {
    if (alert === this.alert) return;
    const isNewCall = alert.call_id && alert.call_id !== this.alert?.call_id;
    const more = alert.words.replace(alert.cause, "").trim();
    this.alert = alert;
    this.node.className = `alert ${alert.test ? "test" : alert.level} ${alert.state}`;
    fill(this.#heading,
      h("p.level", {}, [alert.test && t("Test"), term(alert.level), troubleIn(alert)].filter(Boolean).join(" · ")),
      h("h2", { id: alert.id }, whoIsIn(alert)));
    fill(this.#story,
      alert.cause && h("blockquote.words", {}, alert.cause),
      more && h("div.live.said", { tabindex: 0, "data-key": "words" }, h("p.words", {}, more)),
      !alert.to_ring.length && h("p", {}, alert.suggested_actions[language]),
      alert.to_ring.length > 0 && h("p", {}, t("Ring these people by hand.")),
      alert.line && h("p", {}, pill(lineStates()[alert.line], "warn")));
    this.take.hidden = alert.state !== "open";
    this.#owner.hidden = this.resolve.hidden = alert.state === "open";
    fill(this.#owner, t("{name} has this.", { name: alert.acknowledged_by }));
    fill(this.#record, recordOf(alert));
    if (isNewCall) fill(this.#talk, liveTranscript(alert.call_id, alert.snapshot.last_turns));
  }

  tick(now) {
    this.#clock.textContent = duration((now - new Date(this.alert.since)) / 1000);
  }
}

function recordOf({ caller, snapshot, emergency_contacts: contacts, to_ring: toRing, kinds }) {
  if (toRing.length) return h("div.row", {}, toRing.map((each) => ring(each.display_name, each)));
  const allergies = snapshot.allergies?.join("; ");
  const told = kinds.includes("abuse") ? [] : contacts.filter((each) => !each.do_not_notify);
  const untold = contacts.filter((each) => !told.includes(each));
  return [
    facts([
      [t("Address"), snapshot.address],
      [t("Way in"), snapshot.access_notes],
      [t("Allergies"), allergies ? h("span.allergies", {}, allergies) : caller.id && (snapshot.allergies ? t("None on record") : t("Unknown"))],
      [t("Medicines"), snapshot.medications?.map(medicineOf).join("; ")],
      [t("Language"), snapshot.language !== language && term(snapshot.language)],
      [t("Do not tell"), untold.map((each) => each.name).join(", ")],
    ]),
    h("div.row", {},
      caller.phone && ring(caller.display_name, caller),
      told.map((each) => ring(each.name, each))),
    caller.id && !contacts.length && h("p.muted", {}, t("They have no contacts on record.")),
  ];
}
