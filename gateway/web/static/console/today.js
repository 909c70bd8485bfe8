// The roll call and the worklist.

import { get, path, post, url } from "../lib/api.js";
import { card, empty, fill, h, keepFresh, phoneLink, table, toast } from "../lib/dom.js";
import { ask, button } from "../lib/forms.js";
import { dayOf, language, momentOf, t, timeOf } from "../lib/language.js";
import { outcomeFields, resolution, term, termPill, troubleIn, whoIsIn } from "../lib/terms.js";

const PAGE = 100; // rows, since three thousand at once would be slow to draw

export default async function today({ session }) {
  const [tiles, rows, urgent, work] = [h("div.tiles"), h("div.stack"), h("div.stack"), h("div")];
  const search = h("input", { type: "search", "aria-label": t("Find somebody"), placeholder: t("Find somebody"), oninput: draw });
  const link = (id, name) => (id && session.role !== "responder" ? h("a", { href: `#/people/${id}`, "data-key": id }, name) : name);
  let roll = { counts: {}, people: [] }, alerts = [], warnings = [], problem, only, most = PAGE, drawn;

  async function load() {
    const answers = await Promise.allSettled(["/v1/roll-call", "/v1/alerts", "/v1/escalation"].map(get));
    const failure = answers.find((each) => each.reason)?.reason;
    if (failure?.status === 401) return location.reload();
    roll = answers[0].value ?? roll;
    alerts = answers[1].value?.alerts ?? alerts;
    warnings = answers[2].value?.warnings ?? warnings;
    problem = failure && `${t("Some of this may be out of date.")} ${failure.message}`;
    const now = JSON.stringify([roll, alerts, warnings, problem]);
    if (now !== drawn) draw((drawn = now));
  }

  function draw() {
    const paging = alerts.filter((each) => each.level !== "concern");
    const typed = search.value.trim().toLowerCase();
    const found = roll.people.filter((row) => (!only || row.state === only) && `${row.name} ${row.phone}`.toLowerCase().includes(typed));
    fill(urgent,
      problem && h("p.notice.danger", { role: "alert" }, problem),
      paging.length > 0 && h("p.notice.danger", {},
        h("strong", {}, t("Alerts that need somebody now: {count}", { count: paging.length })), " ",
        h("a", { href: url("/oncall") }, t("Open the on-call screen"))),
      warnings.map((each) => h("p.notice.warn", { lang: "en" }, each)));
    urgent.hidden = !urgent.firstChild;
    fill(tiles, Object.entries(roll.counts).map(tile));
    fill(work, worklist(alerts.filter((each) => each.level === "concern")));
    fill(rows,
      found.length ? table([t("Name"), t("Today"), t("Details"), t("Phone"), t("Action")], found.slice(0, most).map(cells))
        : problem ? null
        : roll.people.length ? empty(t("Nobody matches."))
        : empty(t("Nobody is on the roll call yet."), " ", h("a", { href: "#/roster" }, t("Import your roster"))),
      found.length > most && h("div", {}, h("button", { "data-key": "more", onclick: () => draw((most += 10 * PAGE)) },
        t("Show more ({count} left)", { count: found.length - most }))),
      roll.without_call_time > 0 && h("p.hint", {}, t("People with no call time, who are not rung: {count}", { count: roll.without_call_time })));
  }

  function tile([state, count]) {
    const onclick = () => draw((only = only === state ? null : state));
    return h(`button.tile${count ? `.${state}` : ""}`, { "aria-pressed": String(only === state), "data-key": state, onclick },
      h("strong", {}, count), term(state));
  }

  function cells(row) {
    const name = row.name ?? row.phone;
    const vouch = async () => {
      const sure = t("Only if somebody has seen or heard them. It ends today’s calls.");
      const send = () => post(path`/v1/caller/${row.caller_id}/vouch`);
      if (await ask(t("Is {name} all right?", { name }), sure, t("Yes, all right"), send)) await load();
    };
    return [
      link(row.caller_id, name), termPill(row.state), detailsOf(row), phoneLink(row),
      ["waiting", "unaccounted"].includes(row.state) &&
        button(t("Mark safe"), vouch, "quiet", { "aria-label": `${t("Mark safe")}: ${name}`, "data-key": `vouch ${row.caller_id}` }),
    ];
  }

  function worklist(concerns) {
    if (!concerns.length) return empty(t("Nothing to follow up."));
    return h("ul.plain", {}, concerns.map((alert) => {
      const resolve = async () => {
        const send = (values) => post(path`/v1/alerts/${alert.id}/resolve`, resolution(alert, values));
        if (await ask(whoIsIn(alert), null, t("Resolve"), send, outcomeFields())) toast(t("Resolved."));
        await load();
      };
      return h("li.with-action", {},
        h("div", {},
          h("p", {}, link(alert.caller.id, whoIsIn(alert)), " ", h("span.muted", {}, [troubleIn(alert), momentOf(alert.created_at)].filter(Boolean).join(" · "))),
          h("p.words", {}, alert.words),
          h("p.hint", {}, alert.suggested_actions[language], alert.acknowledged_by && ` ${t("{name} has this.", { name: alert.acknowledged_by })}`)),
        button(t("Resolve"), resolve, "", { "aria-label": `${t("Resolve")}: ${whoIsIn(alert)}`, "data-key": alert.id }));
    }));
  }

  await keepFresh(rows, 15, load);
  return [
    h("div", {}, h("h1", {}, t("Today")), h("p.muted", {}, dayOf(new Date().toISOString()))),
    urgent, tiles,
    card(t("Worklist"), work),
    card(null, h("div.row.spread", {}, h("h2", {}, t("Roll call")), search), rows),
  ];
}

function detailsOf(row) {
  const calls = row.attempts.map((each) => (each.outcome ? term(each.outcome) : t("Ringing")));
  const time = timeOf(row.settled_at ?? row.due_at, row.timezone);
  if (row.vouched_by) return t("{name} vouched at {time}", { name: row.vouched_by, time });
  if (row.state === "confirmed") return `${term(row.reason)}, ${time}`;
  if (row.state !== "waiting") return row.reason === "away" ? "" : [...new Set([term(row.reason), ...calls])].join(", ");
  const isToday = new Date(row.due_at).toLocaleDateString("sv", { timeZone: row.timezone ?? undefined }) === row.date;
  return calls.join(", ") || (isToday ? t("Due at {time}", { time }) : t("First call tomorrow at {time}", { time }));
}
