// The visitor's token: from the tag, from the site's server, or an anonymous one.

const ANSWER_MS = 8000;

class Refused extends Error {}

async function fetchJson(url, options) {
  const signal = AbortSignal.timeout(ANSWER_MS);
  const response = await fetch(url, { cache: "no-store", signal, ...options });
  if (response.status === 401 || response.status === 403) throw new Refused();
  const body = await response.json();
  if (typeof body.token !== "string") throw new Error("no token");
  return body;
}

async function newToken(spent) {
  const { token, tokenUrl } = tag.dataset;
  if (token && !spent.has(token)) return token;
  if (tokenUrl) return (await fetchJson(tokenUrl, { credentials: "include" })).token;
  if (token) throw new Refused(); // somebody who was signed in must not turn into a stranger
  const text = unanswered().map((turn) => turn.text).join("\n"); // a plea gets past any limit
  const body = JSON.stringify({ visitor: savedVisitor.read(), text }); // plain text: no preflight
  const url = new URL("v1/chat/visitors", gateway);
  const answer = await fetchJson(url, { method: "POST", credentials: "omit", body });
  savedVisitor.write(answer.visitor);
  return answer.token;
}

// A token ends with its time and its signature. The rest is the same for the same person.
const ownerOf = (token) => token.split(".").slice(0, -2).join(".");
