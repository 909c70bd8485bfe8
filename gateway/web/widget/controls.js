// Answers the visitor and the browser, and puts the widget on the page.

// Over the whole screen it is modal, or the keyboard would wander off behind it.
function open() {
  panel.close();
  smallScreen.matches ? panel.showModal() : panel.show();
  launcher.hidden = unread.hidden = following = true;
  outside.replaceChildren();
  box.focus();
  render();
}

function close() {
  panel.close();
  inside.replaceChildren();
  launcher.hidden = false;
  launcher.focus();
  save();
}

function submit(event) {
  event.preventDefault();
  const text = box.value.replaceAll("\u0085", " ").trim(); // a space to the gateway, too
  if (!text || unanswered().filter((turn) => !turn.screened).length >= MOST_UNANSWERED) return;
  const turn = { id: newId(), text, mine: true, unanswered: true };
  addTurn(turn);
  [box.value, following] = ["", true];
  isUp() ? deliver([turn]) : wake();
  box.focus();
  render();
}

// Safari ends a composition before the key that ended it, which then has only this code.
const isComposing = (event) => event.isComposing || event.keyCode === 229;

function listen() {
  launcher.onclick = () => {
    wake();
    open();
  };
  closer.onclick = panel.oncancel = close;
  form.onsubmit = submit;
  box.oninput = () => (status === "resting" ? wake() : save());
  box.onkeydown = (event) => {
    if (event.key === "Enter" && !event.shiftKey && !isComposing(event)) submit(event);
  };
  panel.onkeydown = (event) => {
    if (event.key !== "Escape" || isComposing(event)) return;
    event.preventDefault();
    close();
  };
  for (const kind of ["keydown", "keypress", "keyup"]) {
    panel.addEventListener(kind, (event) => event.stopPropagation()); // the site's shortcuts
  }
  let lastTop = 0;
  log.onscroll = () => {
    const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
    following = atEnd || (following && log.scrollTop >= lastTop);
    lastTop = log.scrollTop;
  };
  new ResizeObserver(follow).observe(log);
  smallScreen.onchange = () => panel.open && open();
  addEventListener("offline", () => hangUp());
  addEventListener("online", () => status === "offline" && connect());
  addEventListener("pageshow", (event) => event.persisted && comeBack());
}

// The Back button has thawed this page, and the chat has gone on without it.
function comeBack() {
  [chat.owner, token] = [null, null];
  hangUp(REPLACED);
  if (panel.open || savedChat.read()?.live) wake();
}

function mount() {
  if (document.querySelector("kinline-chat")) return;
  const host = document.createElement("kinline-chat");
  const root = host.attachShadow({ mode: "open" });
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(STYLE);
  root.adoptedStyleSheets = [sheet];
  root.append(make("div", { class: "widget", lang: words.lang }, launcher, panel, outside));
  document.body.append(host);
  listen();
  const saved = savedChat.read();
  savedUnsent.read()?.forEach(addTurn);
  const unsent = unanswered().length > 0;
  if (saved?.live || unsent) wake();
  if ((saved?.live && saved.open) || unsent) open();
}

document.body ? mount() : addEventListener("DOMContentLoaded", mount);
