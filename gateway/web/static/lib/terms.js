// The API's values, in plain words.

import { pill } from "./dom.js";
import { dayOf, t } from "./language.js";

const terms = () => ({
  emergency: t("Emergency"), welfare: t("Welfare check"), concern: t("Concern"),
  cardiac: t("Chest or heart"), fall: t("Fall"), consciousness: t("Collapse or faintness"),
  self_harm: t("Self-harm"), stroke: t("Stroke"), breathing: t("Breathing"),
  overdose: t("Overdose"), abuse: t("Abuse"), help: t("Call for help"),
  fire: t("Fire"), gas: t("Gas"), intruder: t("Intruder"), bleeding: t("Bleeding"),
  violence: t("Violence"), scam: t("Scam"),
  allergy: t("Allergies"), medication: t("Medicines"), family: t("Family"), self: t("About them"),
  calls: t("Asked not to be called"), absence: t("Long absence"),

  unaccounted: t("Unaccounted for"), waiting: t("Waiting"), confirmed: t("Confirmed"),
  active: t("Active"), away: t("Away"), hospital: t("In hospital"), paused: t("Paused"),
  withdrawn: t("Withdrawn"), deceased: t("Deceased"),
  no_answer: t("No answer"), voicemail: t("Voicemail"), screening: t("Call screener"),
  silent: t("Silent pickup"), someone_else: t("Somebody else"), our_failure: t("Our failure"),
  answered: t("Answered"), called_in: t("Rang in"), chat: t("Chat"), text: t("Text"),
  vouched: t("Vouched for"), opted_out: t("Asked not to be called"), no_consent: t("No consent"),
  no_timezone: t("No time zone"), no_number: t("No number"),
  country_not_allowed: t("Country not allowed"), said_to_be_gone: t("Said to be in hospital or dead"),

  taken: t("Taken"), taking_now: t("Taking it now"), not_taken: t("Not taken"),
  does_not_remember: t("Does not remember"), unknown: t("Unknown"), twice: t("Taken twice"),
  none: t("None"), due: t("Due"), heard: t("Heard"), sent: t("Sent"), unheard: t("Not heard"),
  dropped: t("Dropped"), withheld: t("Withheld"),

  admin: t("Admin"), coordinator: t("Coordinator"), responder: t("Responder"),
  integration: t("Integration"),
  on_call: t("On call"), backup: t("Backup"), staff: t("All staff"), contacts: t("Their contacts"),
  everyone: t("Everyone"), pagerduty: "PagerDuty", call: t("Call"), sms: t("Text"), email: t("E-mail"),
  mon: t("Mon"), tue: t("Tue"), wed: t("Wed"), thu: t("Thu"), fri: t("Fri"), sat: t("Sat"), sun: t("Sun"),
  en: "English", zh: "中文", doses: t("Doses"), mood: t("Mood"),
  likes: t("Likes"), name: t("Name"), age: t("Age"), "the caller": t("The person themselves"),
  daughter: t("Daughter"), son: t("Son"), husband: t("Husband"), wife: t("Wife"), sister: t("Sister"),
  brother: t("Brother"), granddaughter: t("Granddaughter"), grandson: t("Grandson"),
  soul: t("Manner"), identity: t("Identity"), memory: t("Diary"),
});
const TONES = {
  danger: ["emergency", "unaccounted", "twice"],
  warn: ["welfare", "waiting", "not_taken", "does_not_remember"],
  good: ["confirmed", "taken", "taking_now", "active"],
};
let known;

export const DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

export const term = (value) => (known ??= new Map(Object.entries(terms()))).get(value) ?? value;

export const choices = (values) => values.map((each) => [each, term(each)]);

export const termPill = (value) =>
  pill(term(value), Object.keys(TONES).find((tone) => TONES[tone].includes(value)));

export const nameOf = (caller) =>
  caller.display_name ?? caller.phone ?? caller.user_id ?? t("An unknown caller");

/** With its days and dates, or a weekly dose would read as daily and a finished one as current. */
export const medicineOf = ({ name, dose, times, days, start, end }) => [
  name, dose, times.join(", "), days?.length && `(${days.map(term).join(", ")})`,
  start && `(${t("First day")} ${dayOf(start)})`, end && `(${t("Last day")} ${dayOf(end)})`,
].filter(Boolean).join(" ");

export const whoIsIn = (alert) =>
  alert.to_ring.length ? t("Check-in calls are failing") : nameOf({ ...alert.caller, user_id: alert.snapshot.user_id });

export const troubleIn = (alert) =>
  [...alert.kinds.map((kind) => alert.cases[kind] ?? kind), ...alert.reviews].map(term).join(" · ");

export const outcomeFields = () => [
  { name: "outcome", label: t("What happened?"), required: true, wide: true },
  { name: "false_alarm", label: t("It was a false alarm"), type: "checkbox" },
];

/** `alert` is as it was shown, so that a danger which has come since is not closed unseen. */
export const resolution = (alert, { outcome, false_alarm: isFalse }) =>
  ({ outcome: isFalse ? `${t("False alarm.")} ${outcome}` : outcome, danger_at: alert.danger_at });
