import { card, fill, h } from "../lib/dom.js";
import { t } from "../lib/language.js";
import { liveTranscript } from "../lib/transcript.js";
import { Phone } from "./phone.js";

export default function tryCall({ session }) {
  const [state, talk] = [h("p", { role: "status" }), h("div")];
  const toggle = h("button.primary", { onclick: () => (phone ? phone.hangUp() : start()) }, t("Start the call"));
  const keypad = h("div.row.keypad", { hidden: true }, [["1", t("Yes")], ["2", t("No")], ["9", t("Help")]].map(([digit, meaning]) =>
    h("button", { onclick: () => phone.press(digit) }, `${digit} ${meaning}`)));
  let phone;

  function ended(problem) {
    phone = null;
    keypad.hidden = true;
    fill(toggle, t("Start the call"));
    fill(state, problem ? h("span.error", {}, problem) : t("The call has ended."));
  }

  function answered(callId) {
    keypad.hidden = false;
    fill(state, t("You are on the line. Speak when you like."));
    fill(talk, liveTranscript(callId));
  }

  function start() {
    fill(toggle, t("Hang up"));
    fill(state, t("Connecting. The first call may take a few minutes, while speech models are fetched."));
    phone = new Phone(session.csrf_token, answered, ended);
  }

  addEventListener("hashchange", () => phone?.hangUp(), { once: true });
  return [
    h("h1", {}, t("Try a call")),
    card(null,
      h("p", {}, t("Talk to Kinline through this computer’s microphone, as a caller would. It needs no phone number. Headphones stop it hearing itself.")),
      h("p.hint", {}, t("You have a record of your own, so nobody else’s is touched. An alert that you raise pages whoever is on call, as a test.")),
      h("div.row", {}, toggle, keypad, state), talk),
  ];
}
