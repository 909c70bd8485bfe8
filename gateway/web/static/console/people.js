import { get, path, post } from "../lib/api.js";
import { card, empty, fill, h, phoneLink, table } from "../lib/dom.js";
import { ask, button } from "../lib/forms.js";
import { t } from "../lib/language.js";
import { nameOf, termPill } from "../lib/terms.js";
import person from "./person.js";

const PAGE = 50;

export default async function people(context) {
  if (context.rest[0]) return person(context);
  const found = h("div.stack");
  const search = h("input", { type: "search", "aria-label": t("Find somebody"), placeholder: t("Name or number") });
  let timer, latest = 0;

  async function load(offset = 0) {
    const mine = ++latest, typed = search.value.trim();
    const { callers } = await get(path`/v1/callers?limit=${PAGE + 1}&offset=${offset}&q=${typed}`);
    if (mine !== latest) return;
    const rows = callers.slice(0, PAGE).map((each) =>
      [h("a", { href: `#/people/${each.id}` }, nameOf(each)), phoneLink(each), each.call_time, termPill(each.status)]);
    fill(found,
      rows.length ? table([t("Name"), t("Phone"), t("Call time"), t("Status")], rows)
        : typed ? empty(t("Nobody matches."))
        : empty(t("There is nobody here yet."), " ", h("a", { href: "#/roster" }, t("Import your roster"))),
      h("div.row", { hidden: !offset && callers.length <= PAGE },
        offset > 0 && button(t("Previous"), () => load(offset - PAGE), "", { "data-key": "previous" }),
        callers.length > PAGE && button(t("Next"), () => load(offset + PAGE), "", { "data-key": "next" })));
  }

  search.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => load().catch((error) => fill(found, h("p.error", {}, error.message))), 200);
  };
  await load();
  return [
    h("div.row.spread", {}, h("h1", {}, t("People")), button(t("Add a person"), add, "primary")),
    card(null, search, found),
  ];
}

function add() {
  const fields = [
    { name: "display_name", label: t("Name"), required: true },
    { name: "phone", label: t("Phone"), type: "tel", required: true },
    { name: "shared", label: t("They share this number with somebody who is already here"), type: "checkbox" },
  ];
  return ask(t("Add a person"), null, t("Add"), async ({ shared, ...values }) => {
    const refusal = shared ? null : await get(path`/v1/caller/${values.phone}`).then(() => ({ status: 409 }), (error) => error);
    if (refusal?.status === 409) throw new Error(`phone: ${t("Somebody here has that number already.")}`);
    location.hash = `#/people/${(await post("/v1/callers", values)).caller.id}/details`;
  }, fields);
}
