import { url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { t } from "../lib/language.js";
import { signIn, staffBar } from "../lib/session.js";

const session = await signIn();
const managers = ["admin", "coordinator"];

// Each is a module beside this one. Its default export makes the page, given the rest of the hash.
const PAGES = [
  ["today", t("Today"), [...managers, "responder"]],
  ["people", t("People"), managers],
  ["roster", t("Roster"), managers],
  ["rota", t("Rota"), managers],
  ["reports", t("Reports"), managers],
  ["staff", t("Staff"), ["admin"]],
  ["try-call", t("Try a call"), managers],
].filter(([, , roles]) => roles.includes(session.role));

const nav = h("nav", { "aria-label": t("Console") });
const main = h("main");
let latest = 0;

async function show({ moved }) {
  const mine = ++latest;
  const [wanted, ...rest] = location.hash.slice(2).split("/");
  const [name, title] = PAGES.find(([each]) => each === wanted) ?? PAGES[0];
  fill(nav,
    PAGES.map(([each, label]) => h("a", { href: `#/${each}`, "aria-current": each === name && "page" }, label)),
    h("a", { href: url("/oncall") }, t("On-call screen")));
  let page;
  try {
    const { default: make } = await import(`./${name}.js`);
    page = await make({ session, rest, reload: () => show({ moved: false }) });
  } catch (error) {
    if (error.status === 401) return location.reload();
    page = [h("h1", {}, title), h("p.notice.danger", { role: "alert" }, error.message)];
  }
  if (mine !== latest) return;
  const forms = [...main.querySelectorAll("form")];
  fill(main, h("div.stack.loose", {}, page));
  if (!moved) keepUnsaved(forms, main.querySelectorAll("form"));
  document.title = `${title} · Kinline`;
  if (moved || document.activeElement === document.body) {
    const heading = main.querySelector("h1");
    heading.tabIndex = -1;
    heading.focus({ preventScroll: true });
  }
  if (moved) scrollTo(0, 0);
}

/** Saving one form draws the page again, which must not undo what was typed into another. */
function keepUnsaved(before, after) {
  for (const form of before.filter((each) => each.isUnsaved())) {
    [...after].find((each) => each.dataset.fields === form.dataset.fields)?.replaceWith(form);
  }
}

fill(document.body, staffBar(nav), main);
addEventListener("hashchange", () => show({ moved: true }));
show({ moved: false });
