import { api, get, path, post } from "../lib/api.js";
import { card, empty, fill, h } from "../lib/dom.js";
import { ask, button, form } from "../lib/forms.js";
import { t } from "../lib/language.js";
import { choices, termPill } from "../lib/terms.js";
import { activity } from "./activity.js";

export default async function staff() {
  const [list, secrets] = [h("div"), h("div.stack", { tabindex: -1, hidden: true })];

  function reveal(name, { link, key }) {
    secrets.hidden = false;
    fill(secrets,
      link && [h("p", {}, t("Send {name} this link. It works once, within a day.", { name })), h("pre", {}, link)],
      key && [h("p", {}, t("Their key is shown only now.")), h("pre", {}, key)]).focus();
  }

  function item({ id, name, role }) {
    const link = async () => reveal(name, await post(path`/v1/staff/${id}/link`));
    const revoke = async () => {
      const end = () => api("DELETE", path`/v1/staff/${id}`);
      if (await ask(t("Revoke {name}?", { name }), t("Their key stops working, and they are signed out everywhere."), t("Revoke"), end)) await load();
    };
    return h("li.with-action", {}, h("p", {}, h("strong", {}, name), " ", termPill(role)), h("div.row", {},
      role !== "integration" && button(t("Sign-in link"), link, "quiet", { "aria-label": `${t("Sign-in link")}: ${name}` }),
      button(t("Revoke"), revoke, "quiet", { "aria-label": `${t("Revoke")}: ${name}` })));
  }

  async function load() {
    const found = (await get("/v1/staff")).staff;
    fill(list, found.length ? h("ul.plain", {}, found.map(item)) : empty(t("Give each person an account below, so that alerts show who took them.")));
  }

  const fields = [
    { name: "name", label: t("Name"), required: true },
    {
      name: "role", label: t("Role"), options: choices(["responder", "coordinator", "admin", "integration"]),
      hint: t("A responder sees alerts and the roll call. A coordinator runs the programme. An admin also manages staff. An integration is a program."),
    },
  ];
  const adding = form(fields, {}, t("Add"), async (values) => {
    reveal(values.name, await post("/v1/staff", values));
    adding.reset();
    await load();
  });
  await load();
  return [h("h1", {}, t("Staff")), card(t("Accounts"), list), card(t("Add an account"), adding, secrets), await activity()];
}
