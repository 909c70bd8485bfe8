import { get, path } from "../lib/api.js";
import { card, facts, fill, h, table } from "../lib/dom.js";
import { form } from "../lib/forms.js";
import { duration, t } from "../lib/language.js";
import { term, termPill } from "../lib/terms.js";

export default async function reports() {
  const report = await get("/v1/report");
  const body = h("div.stack.loose", {}, figures(report));
  const period = [
    { name: "start", label: t("From"), type: "date", required: true },
    { name: "end", label: t("Until"), type: "date", required: true },
  ];
  const show = async ({ start, end }) => fill(body, figures(await get(path`/v1/report?start=${start}&end=${end}`)));
  return [h("h1", {}, t("Reports")), card(null, form(period, report, t("Show"), show)), body];
}

function figures(report) {
  const tile = (figure, label) => h("p.tile", {}, h("strong", {}, figure), label);
  const counts = (title, its) => card(title, facts(Object.entries(its).map(([name, count]) => [term(name), String(count)])));
  const time = (seconds) => (seconds === null ? "–" : duration(seconds));
  const alerts = Object.entries(report.alerts).toReversed();
  return [
    h("div.tiles", {},
      tile(report.reach_rate === null ? "–" : `${(100 * report.reach_rate).toFixed(1)}%`, t("Reach rate")),
      tile(time(report.alerts.emergency.median_seconds_to_acknowledge), t("To take an emergency")),
      tile(alerts.reduce((sum, [, its]) => sum + its.false_alarms, 0), t("False alarms")),
      tile(report.self_harm.referrals, t("Self-harm referrals"))),
    card(t("Alerts"), table(
      [t("Level"), t("Raised"), t("Never taken"), t("False alarms"), t("Median wait"), t("Longest wait")],
      alerts.map(([level, its]) => [
        termPill(level), its.raised, its.never_taken, its.false_alarms,
        time(its.median_seconds_to_acknowledge), time(its.longest_seconds_to_acknowledge),
      ]))),
    h("div.columns", {},
      counts(t("Check-ins"), report.check_ins), counts(t("Calls"), report.calls),
      counts(t("Doses"), report.doses), counts(t("Reminders"), report.reminders)),
  ];
}
