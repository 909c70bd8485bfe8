// Who is paged, and in what order.

import { api, get, post } from "../lib/api.js";
import { card, h, toast } from "../lib/dom.js";
import { ask, button, checkUnchanged, form } from "../lib/forms.js";
import { t } from "../lib/language.js";
import { DAYS, choices, term } from "../lib/terms.js";
import { zones } from "./person-forms.js";

const ROLES = ["on_call", "backup", "staff", "contacts", "everyone", "pagerduty"];
const WAYS = ["call", "sms", "email"];

/** The plan is written whole, so each form lays its own part over the latest. */
async function save(change, reload, drawn) {
  const { plan } = await get("/v1/escalation");
  if (drawn) checkUnchanged(Object.keys(change(plan)), drawn, plan);
  await api("PUT", "/v1/escalation", { ...plan, ...change(plan) });
  toast(t("Saved."));
  await reload();
}

export default async function rota({ reload }) {
  const { plan, default_ladders: ladders, on_call: onCall, warnings } = await get("/v1/escalation");
  const names = plan.responders.map(({ name }) => [name, name]);
  const responders = [{
    name: "responders", type: "list", add: t("Add a responder"), hint: t("These are the people who can be rung, texted or e-mailed about an alert."),
    fields: [
      { name: "name", label: t("Name"), required: true },
      { name: "phone", label: t("Phone"), type: "tel" },
      { name: "extension", label: t("Extension") },
      { name: "email", label: t("E-mail") },
      { name: "language", label: t("Language"), options: [["", t("Not set")], ...choices(["en", "zh"])] },
    ],
  }];
  const shifts = [
    { name: "timezone", label: t("Time zone"), options: zones() },
    {
      name: "rota", type: "list", add: t("Add a shift"), fresh: { days: DAYS, start: "00:00", end: "00:00" },
      hint: t("The first shift that fits counts. Equal times mean the whole day."),
      fields: [
        { name: "on_call", label: t("On call"), options: names, required: true },
        { name: "backup", label: t("Backup"), options: [["", t("Nobody")], ...names] },
        { name: "start", label: t("From"), type: "time", required: true },
        { name: "end", label: t("Until"), type: "time", required: true },
        { name: "days", label: t("Days"), type: "checkboxes", options: choices(DAYS) },
      ],
    },
  ];
  const test = async () => {
    const raise = () => post("/v1/alerts", { test: true, words: t("A test of the ladder.") });
    if (await ask(t("Send a test alert?"), t("It pages whoever is on call, and says that it is a test."), t("Send"), raise)) toast(t("Sent"));
  };
  return [
    h("div.row.spread", {},
      h("div", {}, h("h1", {}, t("Rota")), onCall && h("p.muted", {}, t("{name} is on call now.", { name: onCall }))),
      button(t("Send a test alert"), test)),
    warnings.map((each) => h("p.notice.warn", { lang: "en" }, each)),
    card(t("Responders"), form(responders, plan, t("Save"), (values) => save(() => values, reload, plan))),
    card(t("Shifts"), names.length
      ? form(shifts, plan, t("Save"), (values) => save(() => values, reload, plan))
      : h("p.empty", {}, t("Add a responder first."))),
    card(t("The ladder"), h("p.hint", {}, t("An alert climbs these steps until somebody takes it.")),
      h("ul.plain", {}, Object.entries(ladders).map(([level, its]) => h("li", {}, ladder(level, its, names, reload))))),
  ];
}

function ladder(level, { steps, repeat_seconds: repeat }, names, reload) {
  const fields = [
    {
      name: "steps", type: "list", add: t("Add a step"), fresh: { by: WAYS },
      fields: [
        { name: "after_seconds", label: t("Minutes after the alert"), type: "number", required: true },
        { name: "at_once_without", label: t("Or at once if"), options: [["", t("Never")], ["screen", t("No screen is open")], ["rota", t("Nobody is on the rota")], ["contacts", t("They have no contacts")]] },
        { name: "to", label: t("Page"), type: "checkboxes", options: [...choices(ROLES), ...names] },
        { name: "by", label: t("By"), type: "checkboxes", options: choices(WAYS) },
      ],
    },
    { name: "repeat_seconds", label: t("Minutes between repeats of the last step"), type: "number", required: true },
  ];
  const scaled = (its, scale) => ({
    steps: its.steps.map((step) => ({ ...step, after_seconds: scale(step.after_seconds) })),
    repeat_seconds: scale(its.repeat_seconds),
  });
  const submit = async (values) => {
    checkUnchanged([level], { [level]: { steps, repeat_seconds: repeat } }, (await get("/v1/escalation")).default_ladders);
    const edited = scaled(values, (minutes) => Math.round(minutes * 60));
    await save(({ ladders }) => ({ ladders: { ...ladders, default: { ...ladders.default, [level]: edited } } }), reload).catch((error) => {
      throw new Error(error.message.replaceAll(`ladders.default.${level}.`, ""));
    });
  };
  const inMinutes = scaled({ steps, repeat_seconds: repeat }, (seconds) => Math.round(seconds / 0.6) / 100);
  const outline = inMinutes.steps.map((step) => `${t("{count} min", { count: step.after_seconds })}: ${step.to.map(term).join(", ")}`);
  return h("details", {},
    h("summary", {}, h("strong", {}, term(level)), h("span.stack.muted", {}, outline.join(" → "))),
    form(fields, inMinutes, t("Save"), submit, level));
}
