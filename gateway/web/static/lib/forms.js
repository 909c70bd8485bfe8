// A form is a list of fields, each `{name, label, type, ...}`. It is never drawn again after a
// refusal, so it keeps what was typed, and the API's errors name the field that they are about.

import { fill, h, toast } from "./dom.js";
import { t } from "./language.js";

let count = 0;

/** `submit` gets all the values, and those that have been changed. `id` tells like forms apart. */
export function form(fields, values, label, submit, id) {
  const group = fieldGroup(fields, values);
  const problem = h("p.error.words", { role: "alert", hidden: true });
  const send = h("button.primary", {}, label);
  let before = group.read("");

  async function onsubmit(event) {
    event.preventDefault();
    clearErrors(node);
    problem.hidden = true;
    const now = group.read("");
    const changed = Object.entries(now).filter(([k, v]) => JSON.stringify(v) !== JSON.stringify(before[k]));
    const blank = node.querySelector(":invalid:not(fieldset)");
    if (blank) return pointAt(blank, blank.value ? blank.validationMessage : t("Fill this in."));
    await whileBusy(send, async () => {
      try {
        await submit(now, Object.fromEntries(changed));
        before = now;
      } catch (error) {
        const rest = error.message.split(/; (?=[\w.]+: )/).map((each) => each.replace(/^body: /, ""))
          .filter((each) => !blame(node, each));
        problem.hidden = !fill(problem, rest.join("\n")).textContent;
      }
    });
  }

  const node = h("form.stack", { novalidate: true, onsubmit, "data-fields": id ?? fields.map(({ name }) => name) }, group.node, problem, h("div", {}, send));
  node.isUnsaved = () => !send.ariaDisabled && JSON.stringify(group.read("")) !== JSON.stringify(before);
  return node;
}

/** Throws if any of these fields is no longer as it was when the page was drawn. */
export function checkUnchanged(names, drawn, latest) {
  if (names.some((name) => JSON.stringify(drawn[name]) !== JSON.stringify(latest[name]))) {
    throw new Error(t("Somebody else has changed this since you opened it, so nothing was saved. Load the page again."));
  }
}

/** A failure is shown as a passing message. */
export function button(label, work, kind = "", attributes = {}) {
  const onclick = () => whileBusy(node, () => work().catch((error) => toast(error.message)));
  const node = h(kind ? `button.${kind}` : "button", { type: "button", onclick, ...attributes }, label);
  return node;
}

/** Resolves to whether it was done. */
export function ask(title, explanation, label, submit, fields = []) {
  return new Promise((resolve) => {
    const body = form(fields, {}, label, async (values) => {
      await submit(values);
      dialog.close("done");
    });
    const cancel = h("button", { type: "button", autofocus: !fields.length, onclick: () => dialog.close() }, t("Cancel"));
    body.lastChild.classList.add("row");
    body.lastChild.append(cancel);
    const onclose = () => resolve(dialog.returnValue === "done", dialog.remove());
    const dialog = h("dialog", { "aria-label": title, onclose },
      h("div.stack", {}, h("h2", {}, title), explanation && h("p.words", {}, explanation), body));
    document.body.append(dialog);
    dialog.showModal();
  });
}

/** A disabled button would lose the keyboard's focus. */
async function whileBusy(control, work) {
  if (control.ariaDisabled === "true") return;
  control.ariaDisabled = "true";
  try {
    await work();
  } finally {
    control.ariaDisabled = null;
  }
}

function fieldGroup(fields, values) {
  const made = fields.map((each) => (KINDS[each.type] ?? plainField)(each, values?.[each.name]));
  return {
    node: h("div.fields", { hidden: !fields.length }, made.map((each) => each.node)),
    read: (prefix) => Object.fromEntries(fields.map(({ name }, n) => {
      made[n].node.dataset.path = prefix + name;
      return [name, made[n].read(`${prefix}${name}.`)];
    })),
  };
}

function plainField({ label, type = "text", options, hint, required, wide, autocomplete }, value) {
  const id = `field-${++count}`;
  const common = { id, required, "aria-describedby": `${id}-hint ${id}-error` };
  const control = options
    ? h("select", common, options.map(([its, text]) => h("option", { value: its }, text)))
    : type === "textarea" ? h("textarea", { ...common, rows: 3 })
    : h("input", { ...common, type, autocomplete: autocomplete ?? "off", step: type === "number" && "any" });
  if (options && value && !options.some(([its]) => its === value)) control.append(h("option", {}, value));
  if (value != null) control.value = value;
  return {
    node: h(wide || type === "textarea" ? "div.field.wide" : "div.field", {},
      h("label", { for: id }, label), control, hint && h("p.hint", { id: `${id}-hint` }, hint)),
    read: () => (type === "file" ? control.files[0] : control.value.trim() || null),
  };
}

function checkbox({ label }, value) {
  const box = h("input", { type: "checkbox", checked: Boolean(value) });
  return { node: h("div.field.wide", {}, h("label.check", {}, box, label)), read: () => box.checked };
}

function checkboxes({ label, options }, value) {
  const boxes = options.map(([its]) => h("input", { type: "checkbox", checked: Boolean(value?.includes(its)) }));
  return {
    node: h("fieldset", {}, h("legend", {}, label),
      options.map(([, text], n) => h("label.check", {}, boxes[n], text))),
    read: () => options.filter((_, n) => boxes[n].checked).map(([its]) => its),
  };
}

/** Several values in one box, with commas between them. */
function commas(field, value) {
  const { node, read } = plainField({ ...field, type: "text" }, value?.join(", "));
  return { node, read: () => (read() ?? "").split(/[,，、]/).map((each) => each.trim()).filter(Boolean) };
}

function list({ label, fields, add, fresh, hint }, value) {
  const entries = new Set();
  const holder = h("div.stack");

  function append(values) {
    const group = fieldGroup(fields, values);
    const onclick = () => {
      entries.delete(group);
      node.remove();
      more.focus();
    };
    const node = h("div.entry.stack", {}, group.node, h("div", {}, h("button.quiet", { type: "button", onclick }, t("Remove"))));
    entries.add(group);
    holder.append(node);
    return node;
  }

  const onclick = () => append(fresh).querySelector("input, select").focus();
  const more = h("button", { type: "button", onclick }, add);
  value?.forEach(append);
  return {
    node: h("fieldset", {}, h(label ? "legend" : "legend.unseen", {}, label ?? add),
      h("div.stack", {}, hint && h("p.hint", {}, hint), holder, h("div", {}, more))),
    read: (prefix) => [...entries].map((each, n) => each.read(`${prefix}${n}.`)),
  };
}

const KINDS = { checkbox, checkboxes, commas, list };

/** Puts "contacts.0.phone: reason" beside the nearest field that there is. */
function blame(node, message) {
  const [, where, reason] = message.match(/^([\w.]+): (.*)/s) ?? [];
  for (const parts = where?.split(".") ?? []; parts.length; parts.pop()) {
    const control = node.querySelector(`[data-path="${parts.join(".")}"]`)?.querySelector("input, select, textarea");
    if (control) return pointAt(control, reason[0].toUpperCase() + reason.slice(1));
  }
  return false;
}

function pointAt(control, reason) {
  if (!control.form.querySelector("[aria-invalid]")) control.focus();
  control.setAttribute("aria-invalid", "true");
  control.closest(".field, fieldset").append(h("p.error.beside", { id: `${control.id}-error`, role: "alert" }, reason));
  return true;
}

function clearErrors(node) {
  node.querySelectorAll(".beside").forEach((each) => each.remove());
  node.querySelectorAll("[aria-invalid]").forEach((each) => each.removeAttribute("aria-invalid"));
}
