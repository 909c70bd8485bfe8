import { get, path } from "../lib/api.js";
import { card, empty, fill, h, pill, table } from "../lib/dom.js";
import { button } from "../lib/forms.js";
import { momentOf, t } from "../lib/language.js";
import { term } from "../lib/terms.js";

/** The audit trail: everybody's, or that about one person. */
export async function activity(callerId = "") {
  const body = h("div.stack");
  const whom = ({ id, name }) => (id ? h("a", { href: `#/people/${id}` }, name ?? id) : t("Somebody since erased"));
  const cells = (entry) => [
    momentOf(entry.at), entry.by === "the caller" ? term(entry.by) : entry.by,
    h("span", {}, h("code", {}, entry.action), " ", entry.refused && pill(t("Not done"), "warn")),
    entry.about.map((each) => [whom(each), " "]),
  ];

  async function load(before = "") {
    const { entries, next } = await get(path`/v1/audit?limit=25&caller=${callerId}&before=${before}`);
    fill(body,
      entries.length ? table([t("When"), t("Who"), t("Did"), t("About")], entries.map(cells)) : empty(t("Nothing yet.")),
      next && h("div", {}, button(t("Older"), () => load(next), "", { "data-key": "older" })));
  }

  await load();
  return card(t("Who has seen or changed data"), body);
}
