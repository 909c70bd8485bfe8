import { h } from "./dom.js";
import chinese from "./zh.js";

const chosen = localStorage.getItem("kinline-language");

export let language = chosen ?? (navigator.language.startsWith("zh") ? "zh" : "en");

/** The English is the key. `{name}` is filled from `slots`. */
export const t = (english, slots = {}) =>
  ((language === "zh" && chinese[english]) || english).replace(/\{(\w+)\}/g, (_, n) => slots[n]);

/** Unless they have chosen one on this browser. */
export function prefer(code) {
  language = chosen ?? code ?? language;
  document.documentElement.lang = language === "zh" ? "zh-Hans" : "en";
}

export function languageButton() {
  const other = language === "zh" ? "en" : "zh";
  const onclick = () => {
    localStorage.setItem("kinline-language", other);
    location.reload();
  };
  return h("button.quiet", { lang: other, onclick }, other === "zh" ? "中文" : "English");
}

const formats = new Map(); // making one is far slower than using it

function format(moment, options) {
  const locale = navigator.languages.find((each) => each.startsWith(language)) ?? language;
  const key = JSON.stringify([locale, options]);
  if (!formats.has(key)) formats.set(key, new Intl.DateTimeFormat(locale, options));
  return formats.get(key).format(new Date(moment));
}

export const timeOf = (moment, timeZone) =>
  format(moment, { timeStyle: "short", timeZone: timeZone ?? undefined });

export const dayOf = (moment, timeZone) =>
  format(moment.length === 10 ? `${moment}T12:00` : moment, { dateStyle: "medium", timeZone: timeZone ?? undefined });

export const momentOf = (moment) => format(moment, { dateStyle: "medium", timeStyle: "short" });

export function duration(seconds) {
  const whole = Math.max(0, Math.floor(seconds));
  const [minutes, rest] = [Math.floor(whole / 60), String(whole % 60).padStart(2, "0")];
  if (minutes < 60) return `${minutes}:${rest}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

prefer();
