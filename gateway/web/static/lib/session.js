// Signing in, and the bar at the top of a page.

import { api, post, renew, session, url } from "./api.js";
import { card, fill, h } from "./dom.js";
import { button, form } from "./forms.js";
import { languageButton, t } from "./language.js";

const RENEW_SECONDS = 3600, RETRY_SECONDS = 2;

export const bar = (...children) =>
  h("header.bar", {},
    h("span.brand", {}, h("img", { src: url("/static/icon.svg"), alt: "" }), "Kinline"), children);

export function staffBar(...children) {
  const name = h("span.muted", {}, session.name);
  session.addEventListener("change", () => fill(name, session.name));
  const signOut = async () => {
    await api("DELETE", "/v1/session");
    location.reload();
  };
  return bar(children, h("div.end", {},
    name, languageButton(), button(t("Sign out"), signOut, "quiet")));
}

/** Resolves once somebody is signed in: by a link, by their cookie, or with a key. */
export async function signIn() {
  const link = new URLSearchParams(location.hash.slice(1)).get("sign-in");
  if (link) history.replaceState(null, "", location.pathname);
  addEventListener("hashchange", () => location.hash.startsWith("#sign-in=") && location.reload());
  const problem = link && (await post("/v1/session", { link }).then(() => null, (error) => error));
  for (let failure; (failure = await renew().catch((error) => error)); ) {
    await (failure.status === 401 ? askForKey(problem) : waitOut(failure));
  }
  setInterval(() => renew().catch(() => {}), RENEW_SECONDS * 1000);
  return session;
}

function waitOut(failure) {
  fill(document.body, bar(), h("main.narrow", {}, h("p.notice.danger", { role: "alert" }, failure.message)));
  return new Promise((resolve) => setTimeout(resolve, RETRY_SECONDS * 1000));
}

function askForKey(problem) {
  const fields = [{ name: "key", label: t("Your key"), type: "password", required: true, autocomplete: "current-password" }];
  const refused = problem?.status === 401 ? t("That link has been used, or has expired.") : problem?.message;
  document.title = `${t("Sign in")} · Kinline`;
  return new Promise((resolve) => fill(document.body,
    bar(h("div.end", {}, languageButton())),
    h("main.narrow", {}, card(null,
      h("h1", {}, t("Sign in")),
      refused && h("p.notice.warn", { role: "alert" }, refused),
      form(fields, {}, t("Sign in"), async (values) => resolve(await post("/v1/session", values))),
      h("p.hint", {}, t("No key? Ask an admin for a sign-in link, or run “kinline staff link”."))))));
}
