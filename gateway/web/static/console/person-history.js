// What Kinline has gathered: calls, memories, and the versions of each document.

import { api, get, path, post } from "../lib/api.js";
import { card, empty, fill, h, pill, toast } from "../lib/dom.js";
import { ask, button, form } from "../lib/forms.js";
import { dayOf, duration, momentOf, t } from "../lib/language.js";
import { term } from "../lib/terms.js";
import { transcript } from "../lib/transcript.js";

const PAGE = 20;

/** A list that grows a page at a time. `load` is given the query, and returns items. */
async function paged(load, whenEmpty) {
  const list = h("ul.plain");
  const next = async () => {
    const items = await load(`limit=${PAGE}&offset=${list.children.length}`);
    list.append(...items);
    more.hidden = items.length < PAGE;
  };
  const more = h("div", {}, button(t("Show more"), next));
  await next();
  return list.children.length ? [list, more] : empty(whenEmpty);
}

export async function calls({ base }) {
  const item = (call) => h("li", {}, h("details", {},
    h("summary", {},
      h("strong", {}, momentOf(call.started_at)), " ",
      pill(call.metadata.channel === "chat" ? t("Chat") : call.direction === "outbound" ? t("We rang") : t("Rang in")), " ",
      call.duration_seconds > 0 && h("span.muted", {}, duration(call.duration_seconds)),
      h("span.stack", {}, call.summary)),
    call.transcript?.length ? transcript(call.transcript) : h("p.muted", {}, t("No transcript is kept."))));
  const load = async (query) => (await get(`${base}/calls?${query}`)).calls.map(item);
  return card(t("Calls"), await paged(load, t("They have not talked to Kinline yet.")));
}

export async function memories({ base, reload }) {
  const item = ({ id, content, pinned, created_at: at }) => {
    const erase = () => api("DELETE", base + path`/memories/${id}`);
    const forget = async () => (await ask(t("Forget this?"), content, t("Yes, forget it"), erase)) && reload();
    return h("li.with-action", {},
      h("div", {}, h("p.words", {}, content), h("p.hint", {}, dayOf(at), " ", pinned && pill(t("Pinned")))),
      button(t("Forget"), forget, "quiet", { "aria-label": `${t("Forget")}: ${content}` }));
  };
  const fields = [
    { name: "content", label: t("Something to remember"), required: true, wide: true },
    { name: "pinned", label: t("Pin it, so that they cannot have it forgotten"), type: "checkbox" },
  ];
  const load = async (query) => (await get(`${base}/memories?${query}`)).memories.map(item);
  return [
    card(null, form(fields, {}, t("Remember this"), async (values) => reload(await post(`${base}/memories`, values)))),
    card(t("Memories"), await paged(load, t("Nothing yet. Memories come from conversations, or you can add one above."))),
  ];
}

export async function documents({ persona, base, reload }) {
  const shown = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

  async function versions([name, current]) {
    if (!current) return card(term(name), empty(t("It will be written after their first conversation.")));
    const where = `${base}/persona/${name}`;
    const item = ({ version, created_at: at }) => {
      const body = h("div.stack");
      const restore = async () => {
        const title = t("Go back to version {version}?", { version });
        if (!(await ask(title, t("This makes a new version, so nothing is lost."), t("Roll back"), () => post(`${where}/rollback`, { version })))) return;
        toast(t("Saved."));
        reload();
      };
      const ontoggle = () => get(`${where}/diff?to=${version}`).then(({ changes }) => fill(body,
        changes.map((each) => h("div", {}, h("p.hint", {}, [each.path].flat().join(" › ")),
          each.before != null && h("del", {}, shown(each.before)), each.after != null && h("ins", {}, shown(each.after)))),
        version !== current.version && h("div", {}, button(t("Roll back to this"), restore))), (error) => toast(error.message));
      return h("li", {}, h("details", { ontoggle },
        h("summary", {}, t("Version {version}", { version }), " ", h("span.muted", {}, momentOf(at))), body));
    };
    const load = async (query) => (await get(`${where}/versions?${query}`)).versions.map(item);
    return card(term(name),
      h("details", {}, h("summary", {}, t("As it stands")), h("pre", {}, shown(current.content))), await paged(load));
  }

  return Promise.all(Object.entries(persona).map(versions));
}
