import { api, url } from "../lib/api.js";
import { card, fill, h, table } from "../lib/dom.js";
import { button, form } from "../lib/forms.js";
import { t } from "../lib/language.js";
import { term } from "../lib/terms.js";

export default function roster() {
  const outcome = h("div.stack", { role: "status" });
  const counts = (result) => t("{created} new, {updated} changed, {unchanged} unchanged.", result);

  async function check({ file }) {
    fill(outcome);
    const content = new Blob([await file.arrayBuffer()]); // so that what is imported is what was checked
    const send = (dry) => api("POST", `/v1/roster?dry_run=${dry}`, content, 300);
    const write = async () => fill(outcome, h("p.notice.good", {},
      `${t("Imported.")} ${counts(await send(false))} `, h("a", { href: "#/today" }, t("See the roll call"))));
    try {
      const result = await send(true);
      fill(outcome,
        h("h3", {}, t("The first rows, as they were read")),
        table([t("Row"), t("Name"), t("Phone")], result.preview.map((each) => [each.row, each.name, each.phone])),
        result.ignored_columns.length > 0 && h("p.notice.warn", {}, t("These columns will be left out: {names}", { names: result.ignored_columns.join(", ") })),
        result.status_changes.map((each) => h("p.notice.warn", {}, `${each.name}: ${term(each.from)} → ${term(each.to)}`)),
        h("p", {}, `${counts(result)} ${t("Nothing has been written yet.")}`),
        h("div", {}, button(t("Import"), write, "primary")));
    } catch (error) {
      if (!error.problems) throw new Error(`file: ${error.message}`);
      fill(outcome,
        h("p.notice.danger", {}, t("Nothing was imported. Mend these in the file, and check it again.")),
        table([t("Row"), t("Column"), t("Problem")], error.problems.map((each) => [each.row, each.column, each.error])));
    }
  }

  const file = {
    name: "file", type: "file", label: t("A spreadsheet, as xlsx or CSV"), required: true, wide: true,
    hint: t("It needs Name and Phone. Add Call time, Time zone and Consent for daily calls, and Contact name, Contact phone, Allergies and Medicines if you have them."),
  };
  const checking = form([file], {}, t("Check it"), check);
  checking.addEventListener("change", () => fill(outcome));
  const download = (format) => h("a.button", { href: url(`/v1/roster?format=${format}`), download: true }, t("Download as {format}", { format }));
  return [
    h("h1", {}, t("Roster")),
    card(t("Import"), checking, outcome),
    card(t("Export"), h("p", {}, t("An export can be edited and imported again.")), h("div.row", {}, download("xlsx"), download("csv"))),
  ];
}
