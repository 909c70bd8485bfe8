import { t } from "./language.js";

const base = new URL("../../", import.meta.url);

/** Sent with every request. Signing in fills it. */
export const credentials = {};

/** Whoever is signed in: `{name, role, csrf_token}`. It sends a `change` event when it is renewed. */
export const session = new EventTarget();

export const url = (path) => new URL(path.slice(1), base).href;

export const socketUrl = (path) => url(path).replace(/^http/, "ws");

/** A tag for paths, which encodes whatever is put into them. */
export const path = (parts, ...values) => String.raw({ raw: parts }, ...values.map(encodeURIComponent));

/** Throws an error with the answer's `status`, `code` and any other fields. */
export async function api(method, where, body, seconds = 30, mayRenew = true) {
  let response, answer;
  try {
    response = await fetch(url(where), {
      method,
      headers: credentials,
      body: body instanceof Blob ? body : body && JSON.stringify(body),
      signal: AbortSignal.timeout(seconds * 1000),
    });
    answer = await response.json();
  } catch {
    throw new Error(t("Kinline cannot be reached. Check the connection, and try again."));
  }
  if (answer.code === "bad_csrf_token" && mayRenew) { // somebody has signed in afresh in another tab
    await renew();
    return api(method, where, body, seconds, false);
  }
  if (!response.ok) throw Object.assign(new Error(answer.error), answer, { status: response.status });
  return answer;
}

export const get = (where) => api("GET", where);
export const post = (where, body = {}) => api("POST", where, body);

export async function renew() {
  Object.assign(session, await get("/v1/session"));
  credentials["X-CSRF-Token"] = session.csrf_token;
  session.dispatchEvent(new Event("change"));
}
