// What is on the page. Text only ever enters it as text nodes.

function make(name, attributes, ...children) {
  const element = ["svg", "path"].includes(name)
    ? document.createElementNS("http://www.w3.org/2000/svg", name)
    : document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children);
  return element;
}

const icon = (d) =>
  make("svg", { viewBox: "0 0 24 24", "aria-hidden": true }, make("path", { d }));
const speaker = () => make("div", { class: "unseen", "aria-live": "polite" });

const unread = make("span", { class: "unread", hidden: "" }, words.unread);
const launcher = make(
  "button",
  { class: "launcher", type: "button", "aria-haspopup": "dialog" },
  icon("M6 4h12a3 3 0 0 1 3 3v7a3 3 0 0 1-3 3h-6l-5 4v-4H6a3 3 0 0 1-3-3V7a3 3 0 0 1 3-3z"),
  words.open,
  unread,
);
const closer = make("button", { type: "button" }, icon("M6 6l12 12M18 6L6 18"), words.close);
const comingText = make("p", {});
const coming = make("div", { class: "turn coming", "aria-hidden": true }, comingText);
const log = make(
  "div",
  { class: "log", role: "log", "aria-live": "off", "aria-label": words.log, tabindex: 0 },
  coming,
);
const notice = make("div", { class: "notice", role: "status" });
const box = make("textarea", { id: "box", rows: 1, maxlength: 20000, enterkeyhint: "send" });
const form = make(
  "form",
  {},
  make("label", { for: "box" }, words.box),
  box,
  make("button", {}, words.send),
);
const title = make("h2", { id: "title" }, tag.dataset.title || words.title);
const [inside, outside] = [speaker(), speaker()]; // a closed panel cannot speak
const panel = make(
  "dialog",
  { "aria-labelledby": "title", "aria-describedby": "ai" },
  make("header", {}, make("div", {}, title, make("p", { id: "ai" }, words.ai)), closer),
  log,
  notice,
  form,
  inside,
);
const smallScreen = matchMedia(SMALL_SCREEN);
const bubbles = new Map();
let [noticeFor, following] = [null, true];

function bubble({ text, mine }) {
  const lang = /\p{sc=Han}/u.test(text) ? WORDS.zh.lang : WORDS.en.lang;
  return make(
    "div",
    { class: mine ? "turn mine" : "turn" },
    make("span", { class: "unseen" }, mine ? words.you : words.bot),
    make("p", { lang }, text),
    mine ? make("span", { class: "waiting" }, words.waiting) : "",
  );
}

function renderTurns() {
  for (const [turn, element] of bubbles) {
    if (chat.turns.includes(turn)) continue;
    element.remove();
    bubbles.delete(turn);
  }
  for (const turn of chat.turns) {
    if (!bubbles.has(turn)) bubbles.set(turn, log.insertBefore(bubble(turn), coming));
    bubbles.get(turn).classList.toggle("unanswered", Boolean(turn.unanswered));
  }
  comingText.textContent = soFar;
  coming.hidden = !(isUp() && (soFar || unanswered().length));
  log.classList.toggle("down", !isUp());
}

function renderNotice() {
  if (noticeFor === status) return;
  noticeFor = status;
  notice.textContent = words[status] || "";
  if (["offline", "refused", "slow"].includes(status)) {
    notice.append(" ", make("strong", {}, words.urgent(tag.dataset.emergencyNumber)));
  }
}

function follow() {
  if (following) log.scrollTop = log.scrollHeight;
}

function render() {
  renderTurns();
  renderNotice();
  follow();
  if (!soFar) save();
}

function announce(text) {
  const region = panel.open ? inside : outside;
  region.append(make("p", {}, words.bot, text));
  if (region.children.length > 3) region.firstChild.remove();
  unread.hidden = panel.open;
  following = true; // a safety question must not go unseen below the fold
}
