// One person's page: its heading, its tabs, and what can be done to the whole record.

import { api, get, path, post, url } from "../lib/api.js";
import { card, h, phoneLink, pill, toast } from "../lib/dom.js";
import { ask, button } from "../lib/forms.js";
import { t } from "../lib/language.js";
import { nameOf, termPill } from "../lib/terms.js";
import { activity } from "./activity.js";
import { details, health } from "./person-forms.js";
import { calls, documents, memories } from "./person-history.js";
import { overview } from "./person-overview.js";

export default async function person({ session, rest: [id, wanted], reload }) {
  const base = path`/v1/caller/${id}`;
  const found = await get(base);
  const { caller } = found, name = nameOf(caller);
  const tabs = [
    ["overview", t("Overview"), overview],
    ["details", t("Schedule and contacts"), details],
    ["health", t("Facts and medicines"), health],
    ["calls", t("Calls"), calls],
    ["memories", t("Memories"), memories],
    ["documents", t("Documents"), documents],
    ["data", t("Data"), data],
  ];
  const [current, , make] = tabs.find(([each]) => each === wanted) ?? tabs[0];
  const ring = async () => {
    const place = () => post("/v1/calls", { to: id });
    if (await ask(t("Ring {name} now?", { name }), t("Kinline will hold a check-in with them."), t("Call now"), place)) toast(t("Ringing"));
  };
  return [
    h("div.row.spread", {},
      h("div", {}, h("h1", {}, name), h("p.row", {},
        phoneLink(caller), termPill(caller.status), caller.do_not_call && pill(t("Asked not to be called"), "danger"))),
      caller.phone && button(t("Call now"), ring, "primary")),
    h("nav.tabs", { "aria-label": name }, tabs.map(([each, label]) =>
      h("a", { href: `#/people/${id}/${each}`, "aria-current": each === current && "page" }, label))),
    await make({ ...found, base, session, reload }),
  ];
}

async function data({ caller, prompt_context: context, base, session }) {
  const name = nameOf(caller);
  const theirLink = h("pre", { hidden: true });
  const makeLink = async () => {
    const { token } = await post("/v1/chat/tokens", { phone: caller.id });
    Object.assign(theirLink, { hidden: false, textContent: `${url("/me")}#token=${token}` });
  };
  const erase = () => ask(
    t("Erase {name}?", { name }), t("Their record, calls, memories and alerts are removed for good."), t("Erase"),
    async (typed) => {
      if (typed.name !== name) throw new Error(`name: ${t("That is not their name.")}`);
      await api("DELETE", base, null, 120);
      location.hash = "#/people";
      toast(t("Erased."));
    },
    [{ name: "name", label: t("Type their name to confirm"), required: true }]);
  return [
    card(t("What a bot is told"), h("p.hint", {}, t("This is their prompt_context, exactly.")), h("pre", {}, context)),
    card(t("Their own page"), h("p", {}, t("They can see, add to and delete what is remembered. A link lasts an hour.")),
      h("div", {}, button(t("Make a link"), makeLink)), theirLink),
    card(t("Export and erase"), h("div.row", {},
      h("a.button", { href: url(`${base}/export`), download: `${caller.id}.json` }, t("Export everything")),
      button(t("Erase"), erase, "danger"))),
    session.role === "admin" && (await activity(caller.id)),
  ];
}
