import { get, post } from "../lib/api.js";
import { card, empty, facts, h, table } from "../lib/dom.js";
import { ask, button } from "../lib/forms.js";
import { dayOf, momentOf, t } from "../lib/language.js";
import { choices, term, termPill } from "../lib/terms.js";

const REPORTS = ["taken", "taking_now", "not_taken", "does_not_remember"];
const DAY = 86_400_000;

export async function overview({ caller, key_facts: keyFacts, base, reload }) {
  const [{ calls }, { days }, due] = await Promise.all([`${base}/calls?limit=60`, `${base}/days`, `${base}/doses`].map(get));
  const edit = (tab, text) => h("a", { href: `#/people/${caller.id}/${tab}` }, text);
  const checkIns = days.filter((day) => day.check_in).slice(0, 7);
  const recorded = days.flatMap((day) => day.doses.toReversed());
  const doses = [...due.doses.filter((one) => !recorded.some((each) => each.due_at === one.due_at && each.name === one.name)), ...recorded];

  const doseRow = (dose) => {
    const fields = [{ name: "report", label: t("What they say"), options: choices(REPORTS) }];
    const isLatest = () => Date.now() - new Date(dose.due_at) < 0.95 * DAY; // a name and time mean the latest
    const save = (values) => {
      if (!isLatest()) throw new Error(t("This dose is now too old to record."));
      return post(`${base}/doses`, { ...values, name: dose.name, time: dose.time });
    };
    const record = async () => (await ask(`${dose.name} ${dose.time}`, null, t("Save"), save, fields)) && reload();
    return [
      `${dayOf(dose.due_at, caller.timezone)}, ${dose.time}`, dose.name, termPill(dose.twice ? "twice" : dose.report), term(dose.reminder),
      isLatest() && button(t("Record"), record, "quiet", { "aria-label": `${t("Record")}: ${dose.name} ${dose.time}` }),
    ];
  };

  return [
    h("div.columns", {},
      card(t("At a glance"),
        facts([
          [t("Call time"), caller.call_time ? `${caller.call_time} (${caller.timezone})` : edit("details", t("Set a call time"))],
          [t("Consent"), caller.consent ? dayOf(caller.consent.given_at.slice(0, 10)) : edit("details", t("Record their consent"))],
          [t("Back on"), caller.away_until && dayOf(caller.away_until)],
          [t("Address"), caller.address],
          [t("Contacts"), caller.emergency_contacts.map((each) => `${each.name} ${each.phone}`).join(", ") || edit("details", t("Add a contact"))],
          ...keyFacts.map((each) => [term(each.label), each.content]),
          [t("Notes"), caller.notes],
        ])),
      card(t("Mood"), moodChart(calls.filter((call) => call.metadata.mood !== null).toReversed()))),
    h("div.columns", {},
      card(t("Check-ins"), checkIns.length
        ? table([t("Day"), t("Outcome"), t("Details")], checkIns.map(({ date, check_in: its }) => [dayOf(date), termPill(its.state), term(its.reason)]))
        : empty(t("Each day’s check-in will be listed here."))),
      card(t("Last conversation"), calls.length
        ? [h("p.hint", {}, momentOf(calls[0].started_at)), h("p", {}, calls[0].summary)]
        : empty(t("They have not talked to Kinline yet.")))),
    card(t("Doses"), doses.length
      ? table([t("Due"), t("Medicine"), t("Reported"), t("Reminder"), t("Action")], doses.slice(0, 14).map(doseRow))
      : empty(t("No dose has been due."), " ", edit("health", t("Edit their medicines")))),
  ];
}

/** A mood runs from -1 to 1. */
function moodChart(calls) {
  if (calls.length < 2) return empty(t("A chart will appear after two conversations."));
  const [first, last] = [calls[0].started_at, calls.at(-1).started_at];
  const span = new Date(last) - new Date(first) || 1;
  const points = calls.map((call) => ({
    x: `${(100 * (new Date(call.started_at) - new Date(first))) / span}%`,
    y: `${50 - 45 * call.metadata.mood}%`,
    call,
  }));
  const low = calls.filter((call) => call.metadata.mood < 0).length;
  const label = t("They seemed low in {low} of the last {count} conversations.", { low, count: calls.length });
  return h("figure.stack", {},
    h("div.chart", { "aria-hidden": "true" },
      h("div.scale", {}, [t("Bright"), t("Even"), t("Low")].map((each) => h("span", {}, each))),
      h("svg:svg", {},
        ["5%", "50%", "95%"].map((y) => h("svg:line", { x1: 0, x2: "100%", y1: y, y2: y })),
        points.slice(1).map(({ x, y }, n) => h("svg:line.trend", { x1: points[n].x, y1: points[n].y, x2: x, y2: y })),
        points.map(({ x, y, call }) => h(call.metadata.mood < 0 ? "svg:circle.low" : "svg:circle", { cx: x, cy: y, r: 4 },
          h("svg:title", {}, `${momentOf(call.started_at)}: ${call.summary}`)))),
      h("div.row.spread", {}, h("span", {}, dayOf(first)), h("span", {}, dayOf(last)))),
    h("figcaption.hint", {}, label));
}
