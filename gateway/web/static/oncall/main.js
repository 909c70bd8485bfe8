import { get, url } from "../lib/api.js";
import { fill, h, keepFresh, pill } from "../lib/dom.js";
import { t, timeOf } from "../lib/language.js";
import { signIn, staffBar } from "../lib/session.js";
import { Card } from "./card.js";
import { Feed } from "./feed.js";
import { Siren } from "./siren.js";

const LEVELS = ["emergency", "welfare", "concern"];
const GRACE_SECONDS = 10; // so that a restart does not sound the siren

await signIn();
const cards = new Map();
const stale = h("div.banner.stale", { role: "alert", hidden: true });
const mute = h("div.banner.mute.row.spread", { hidden: true },
  t("Sound is off, so this screen cannot wake you."),
  h("button", { onclick: () => siren.test() }, t("Turn sound on")));
const sound = h("button.quiet", { onclick: () => siren.test() }, t("Sound is on. Test it"));
const connection = h("span");
const gaps = h("div.stack", { hidden: true });
const list = h("div.stack.loose");
const calm = h("p.calm", {}, h("strong", {}, t("All quiet")), t("Leave this page open. It will sound when somebody needs you."));
const news = h("p.unseen", { role: "alert" });
const untaken = h("button.banner.untaken", { hidden: true, onclick: () => reveal(waiting.find((each) => !isInView(each)) ?? waiting[0]) });
let waiting = [];
const siren = new Siren(show);
const feed = new Feed(show);

fill(document.body,
  staffBar(h("nav", {}, h("a", { href: url("/") }, t("Console"))), connection, sound),
  h("main.stack", {}, h("h1.unseen", {}, t("On call")), stale, untaken, mute, list, calm, gaps, news));
show();
setInterval(show, 1000);
keepAwake();
document.addEventListener("visibilitychange", keepAwake);
keepFresh(gaps, 60, async () => {
  const { warnings } = await get("/v1/escalation");
  gaps.hidden = !warnings.length;
  fill(gaps, warnings.map((each) => h("p.hint", { lang: "en" }, each)));
});

function urgency(one, other) {
  const rank = (alert) => [
    alert.level === "concern", alert.test, LEVELS.indexOf(alert.level),
    alert.level !== "concern" && alert.state !== "open", Boolean(alert.group), +new Date(alert.since),
  ];
  return rank(one).map((value, n) => value - rank(other)[n]).find(Boolean) ?? 0;
}

function show() {
  const alerts = [...feed.alerts.values()].sort(urgency);
  const known = new Set(waiting.map((each) => each.id + each.danger_at));
  waiting = alerts.filter((each) => each.state === "open" && each.level !== "concern");
  const staleFor = feed.staleSince ? (Date.now() - feed.staleSince) / 1000 : 0;
  showCards(alerts);
  if (waiting.some((each) => !known.has(each.id + each.danger_at))) reveal(waiting[0]);
  untaken.hidden = waiting.every(isInView);
  showConnection(staleFor);
  calm.hidden = alerts.length > 0 || feed.staleSince !== null;
  mute.hidden = siren.allowed;
  sound.hidden = !siren.allowed;
  siren.sounding = waiting.length > 0 || staleFor > GRACE_SECONDS;
  document.title = `${waiting.length ? `(${waiting.length}) ` : ""}${t("On call")} · Kinline`;
  const count = waiting.length ? t("Alerts that nobody has taken: {count}", { count: waiting.length }) : "";
  for (const node of [news, untaken]) say(node, count);
}

function isInView(alert) {
  const { top } = cards.get(alert.id).node.getBoundingClientRect();
  return top >= 0 && top < innerHeight - 100;
}

function reveal(alert) {
  if (isInView(alert)) return;
  cards.get(alert.id).node.scrollIntoView({ block: "start" });
  for (const card of cards.values()) card.movedAt = Date.now();
}

function showCards(alerts) {
  const before = [...list.children];
  for (const [id, card] of cards) {
    if (!feed.alerts.has(id)) cards.delete(id, card.node.remove());
  }
  const focused = document.activeElement;
  alerts.forEach((alert, place) => {
    if (!cards.has(alert.id)) cards.set(alert.id, new Card(alert, feed));
    const card = cards.get(alert.id);
    if (list.children[place] !== card.node) list.insertBefore(card.node, list.children[place] ?? null);
    if (before[place] && before[place] !== card.node) card.movedAt = Date.now();
    card.show(alert);
    card.tick(feed.now);
  });
  if (focused !== document.activeElement && focused.isConnected) focused.focus();
}

function showConnection(staleFor) {
  const lost = t("Not connected since {time}. New alerts are not being shown.", { time: timeOf(feed.staleSince) });
  const state = feed.staleSince ? t("Not connected") : t("Connected");
  stale.hidden = staleFor < 2;
  say(stale, feed.signedOut ? t("Signed out. New alerts are not being shown. Load this page again.") : lost);
  if (connection.textContent !== state) fill(connection, pill(state, feed.staleSince ? "danger" : "good"));
}

/** A screen reader reads an alert again whenever it is written to. */
function say(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

function keepAwake() {
  navigator.wakeLock?.request("screen").catch(() => {});
}
