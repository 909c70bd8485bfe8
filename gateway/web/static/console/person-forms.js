// A form sends only what was changed in it, so it cannot undo an opt-out that came while it was open.

import { api, get, path, post } from "../lib/api.js";
import { card, empty, h, toast } from "../lib/dom.js";
import { ask, button, checkUnchanged, form } from "../lib/forms.js";
import { t } from "../lib/language.js";
import { DAYS, choices, term } from "../lib/terms.js";

const STATUSES = ["active", "away", "hospital", "paused", "withdrawn", "deceased"];

export const zones = () => [["", t("Not set")], ...Intl.supportedValuesOf("timeZone").map((each) => [each, each.replaceAll("_", " ")])];

/** The page is drawn again, since one field can change others: dates away change the status. */
const amending = ({ base, caller, reload }, fields, convert = (_, changed) => changed, values = caller) =>
  form(fields, values, t("Save"), async (all, changed) => {
    const changes = convert(all, changed);
    checkUnchanged(Object.keys(changes), caller, (await get(base)).caller);
    await post(base, changes);
    await reload();
    toast(t("Saved."));
  });

export function details(page) {
  const { caller, base, reload } = page;
  const schedule = [
    { name: "call_time", label: t("Call time"), type: "time" },
    { name: "timezone", label: t("Time zone"), options: zones() },
    { name: "status", label: t("Status"), options: choices(STATUSES) },
    { name: "away_from", label: t("Away from"), type: "date" },
    { name: "away_until", label: t("Back on"), type: "date" },
    { name: "consent", label: t("They have agreed to daily calls from an AI"), type: "checkbox" },
    { name: "do_not_call", label: t("They have asked not to be called"), type: "checkbox" },
  ];
  const withConsent = (_, changed) => ("consent" in changed ? { ...changed, consent: changed.consent ? { how: "console" } : null } : changed);
  const contacts = [{
    name: "emergency_contacts", type: "list", add: t("Add a contact"), hint: t("They are the first to hear when there is no answer."),
    fields: [
      { name: "name", label: t("Name"), required: true },
      { name: "phone", label: t("Phone"), type: "tel", required: true },
      { name: "extension", label: t("Extension") },
      { name: "do_not_notify", label: t("Never tell this person"), type: "checkbox" },
    ],
  }];
  const about = [
    { name: "display_name", label: t("Name") },
    { name: "language", label: t("Language"), options: [["", t("Not set")], ...choices(["en", "zh"])] },
    { name: "pin", label: t("Keypad PIN"), hint: t("Four digits, with no 9.") },
    { name: "address", label: t("Address"), wide: true },
    { name: "access_notes", label: t("Way in"), wide: true, hint: t("Shown only with an alert, and never to a bot.") },
    { name: "do_not_mention", label: t("Subjects to leave alone"), type: "commas", wide: true },
    { name: "notes", label: t("Notes"), type: "textarea" },
  ];
  const note = [
    { name: "to", label: t("Send it to"), type: "checkboxes", options: caller.emergency_contacts.map(({ name }) => [name, name]) },
    { name: "share", label: t("They have agreed to share"), type: "checkboxes", options: choices(["doses", "mood"]) },
    { name: "at", label: t("Time"), type: "time", required: true },
  ];
  return [
    card(t("Schedule, status and consent"), amending(page, schedule, withConsent)),
    card(t("Contacts"), amending(page, contacts)),
    card(t("About them"), amending(page, about)),
    h("div.columns", {},
      card(t("Numbers"), numbers(caller, base, reload)),
      card(t("Daily note to family"), caller.emergency_contacts.length
        ? amending(page, note, (all) => ({ family_note: all.to.length ? all : null }), caller.family_note ?? { at: "18:00" })
        : empty(t("Add a contact first.")))),
  ];
}

function numbers(caller, base, reload) {
  const fields = [{ name: "phone", label: t("Phone"), type: "tel", required: true }];
  const asking = (title, send) => button(title, async () => (await ask(title, null, t("Save"), send, fields)) && reload());
  const remove = (handle) => async () => reload(await api("DELETE", base + path`/handles/${handle}`));
  return [
    h("ul.plain", {},
      caller.phone && h("li", {}, caller.phone),
      caller.other_handles.map((each) => h("li.with-action", {}, h("span", {}, each),
        button(t("Remove"), remove(each), "quiet", { "aria-label": `${t("Remove")}: ${each}` })))),
    h("div.row", {},
      asking(t("Add a number"), (values) => post(`${base}/handles`, values)),
      asking(t("Change the main number"), (values) => api("PUT", `${base}/phone`, values))),
  ];
}

export function health(page) {
  const { key_facts: keyFacts, base, reload } = page;
  const medicines = [
    { name: "remind_by", label: t("Remind them by"), options: [["", t("No reminders")], ...choices(["call", "text"])] },
    {
      name: "medications", type: "list", add: t("Add a medicine"),
      fields: [
        { name: "name", label: t("Medicine"), required: true },
        { name: "dose", label: t("Dose") },
        { name: "times", label: t("Times"), type: "commas", hint: t("Such as 08:30, 20:00") },
        { name: "start", label: t("First day"), type: "date" },
        { name: "end", label: t("Last day"), type: "date" },
        { name: "days", label: t("Only on"), type: "checkboxes", options: choices(DAYS) },
      ],
    },
  ];
  const fact = [
    { name: "label", label: t("About"), options: choices(["allergy", "medication", "family", "self"]) },
    { name: "content", label: t("Fact"), required: true },
  ];
  const retire = ({ id, content }) => async () =>
    (await ask(t("Is this no longer true?"), content, t("Retire"), () => api("DELETE", base + path`/facts/${id}`))) && reload();
  return [
    card(t("Key facts"),
      keyFacts.length
        ? h("ul.plain", {}, keyFacts.map((each) => h("li.with-action", {},
          h("p", {}, h("span.muted", {}, term(each.label), ": "), each.content),
          button(t("Retire"), retire(each), "quiet", { "aria-label": `${t("Retire")}: ${each.content}` }))))
        : empty(t("Add their allergies first. Key facts are read out word for word.")),
      form(fact, {}, t("Add"), async (values) => reload(await post(base, { key_facts: [values] })))),
    card(t("Medicines"), amending(page, medicines)),
  ];
}
