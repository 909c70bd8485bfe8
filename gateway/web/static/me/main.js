import { api, credentials, get, path, post } from "../lib/api.js";
import { card, empty, facts, fill, h, toast } from "../lib/dom.js";
import { ask, button, form } from "../lib/forms.js";
import { dayOf, languageButton, prefer, t } from "../lib/language.js";
import { bar } from "../lib/session.js";
import { medicineOf, term } from "../lib/terms.js";

// The token comes in the fragment, which no server sees, and is then kept out of the history.
const token = new URLSearchParams(location.hash.slice(1)).get("token");
if (token) sessionStorage.setItem("kinline-me", token);
history.replaceState(null, "", location.pathname);
addEventListener("hashchange", () => location.reload());
credentials.Authorization = `Bearer ${sessionStorage.getItem("kinline-me")}`;

const remembered = h("div.stack", { tabindex: -1 });
const warning = h("p.notice.danger", { role: "alert", hidden: true });

const explain = (error) => ({
  unauthorized: t("This link has run out. Please ask for a new one."),
  shared_number: t("Several people share this number. Please ask your care team for your own link."),
  secret: t("It is safer not to keep codes, addresses or secrets here."),
  for_staff: t("Please tell your care team about medicines and allergies. Only they can note those."),
})[error.code] ?? error.message;

function show(...children) {
  document.title = t("My memory");
  fill(document.body, bar(h("div.end", {}, languageButton())), h("main.stack.loose", {}, h("h1", {}, t("My memory")), children));
}

function item(text, note, forget) {
  const confirm = async () => {
    const erase = () => forget().catch((error) => Promise.reject(new Error(explain(error))));
    if (!(await ask(t("Forget this?"), text, t("Yes, forget it"), erase))) return;
    list(await get("/v1/me"));
    remembered.focus();
    toast(t("It has been forgotten."));
  };
  return h("li.with-action", {},
    h("div", {}, h("p.words", {}, text), h("p.hint", {}, note)),
    forget && button(t("Forget"), confirm, "", { "aria-label": `${t("Forget")}: ${text}` }));
}

function list({ memories, details }) {
  const items = [
    ...memories.map(({ id, content, pinned, created_at: at }) => pinned
      ? item(content, t("Kept by your care team"))
      : item(content, dayOf(at), () => api("DELETE", path`/v1/me/memories/${id}`))),
    ...details.map(({ label, content }) => item(`${term(label)}: ${content}`, t("From your conversations"), () => api("DELETE", "/v1/me/details", { content }))),
  ];
  fill(remembered, items.length ? h("ul.plain", {}, items) : empty(t("Nothing yet. You can add something above.")));
}

async function remember(values) {
  const answer = await post("/v1/me/memories", values).catch((error) => {
    throw new Error(`content: ${explain(error).replace("content: ", "")} ${t("If it is urgent, ring the emergency services.")}`);
  });
  warning.hidden = !answer.alerted;
  const slots = { number: answer.emergency_number };
  fill(warning, answer.alerted === "emergency"
    ? t("That sounds serious, so your care team is being alerted. If you need help now, ring {number}.", slots)
    : t("This has been left for your care team, who may not see it for some hours. If you need help now, ring {number}.", slots));
  if (answer.alerted) return;
  document.querySelector("textarea").value = "";
  list(await get("/v1/me"));
  toast(t("It will be remembered."));
}

try {
  const me = await get("/v1/me");
  prefer(me.language);
  const record = [
    ...me.key_facts.map((each) => [term(each.label), each.content]),
    ...me.medications.map((each) => [t("Medicines"), medicineOf(each)]),
  ];
  list(me);
  show(
    h("p", {}, me.name && `${t("Hello, {name}.", me)} `, t("This is what Kinline remembers about you. Your care team can see it too.")),
    card(null, form([{ name: "content", label: t("Something to remember"), type: "textarea", required: true }], {}, t("Remember this"), remember), warning),
    card(t("What is remembered"), remembered),
    record.length > 0 && card(t("Your care team’s record"), facts(record), h("p.hint", {}, t("If any of this is wrong, please tell them."))));
} catch (error) {
  show(h("p.notice.warn", { role: "alert" }, explain(error)));
}
