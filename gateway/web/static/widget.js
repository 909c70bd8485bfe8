// Kinline's chat widget. docs/widget.md is its manual.
// It is one classic script, so that a site needs one tag and no CORS. In order: its words, its
// look, the token, the transcript, the line and the view.
(() => {
  "use strict";

  const tag = document.currentScript;
  const gateway = new URL(".", tag.src);

  // Words

  const WORDS = {
    en: {
      lang: "en",
      open: "Chat with us",
      unread: "New message",
      title: "Chat",
      ai: "An AI, not a person",
      close: "Close",
      log: "Conversation",
      box: "Your message",
      send: "Send",
      you: "You: ",
      bot: "AI: ",
      waiting: "Waiting to send",
      connecting: "Connecting…",
      resting: "This chat has ended. Type to start again.",
      offline: "The chat is offline. Your words will be sent when it is back.",
      refused: "The chat is offline. Please sign in, or load this page again.",
      slow: "The answer is taking longer than usual.",
      urgent: (number) => `If it is urgent, ring ${number || "the emergency services"} now.`,
    },
    zh: {
      lang: "zh-Hans",
      open: "和我们聊聊",
      unread: "有新消息",
      title: "聊天",
      ai: "人工智能，不是真人",
      close: "关闭",
      log: "对话内容",
      box: "您的消息",
      send: "发送",
      you: "您：",
      bot: "AI：",
      waiting: "等待发送",
      connecting: "正在连接…",
      resting: "本次聊天已结束。输入文字即可重新开始。",
      offline: "聊天已离线。您写的话已保留，连接恢复后会自动发送。",
      refused: "聊天已离线。请登录，或刷新本页。",
      slow: "这次回复比平时慢。",
      urgent: (number) => `如有紧急情况，请立即拨打${number || "急救电话"}。`,
    },
  };
  const language =
    [tag.dataset.language, document.documentElement.lang, ...navigator.languages]
      .map((code) => (code || "").toLowerCase().split(/[-_]/)[0])
      .find((code) => Object.keys(WORDS).includes(code)) || "en";
  const words = WORDS[language];

  // Look. Sizes are in em, which follows the browser's own text size; rem would follow the site's.

  const SMALL_SCREEN = "(max-width: 600px), (max-height: 520px)";
  const STYLE = `
    :host { all: initial !important; }
    :host::before, :host::after { display: none !important; }
    * { box-sizing: border-box; margin: 0; }
    [hidden] { display: none !important; }
    .widget {
      --ink: #1c2b33; --muted: #52636c; --page: #f6f4ef; --card: #fff; --line: #d9d5cb;
      --accent: #0f5e63; --danger: #a8231b;
      color: var(--ink); color-scheme: light; direction: ltr;
      font: 1.25em/1.45 system-ui, sans-serif;
    }
    button, textarea { font: inherit; border-radius: 12px; }
    button {
      display: flex; flex: none; align-items: center; justify-content: center; gap: .4em;
      min-height: 2.6em; padding: 0 .9em; border: 2px solid transparent;
      background: var(--accent); color: var(--card); font-weight: 600; cursor: pointer;
    }
    button:hover { background: #0a474b; }
    :focus-visible { outline: 3px solid var(--ink); outline-offset: 2px; }
    svg {
      width: 1.2em; height: 1.2em; fill: none; stroke: currentColor; stroke-width: 2.2;
      stroke-linecap: round; stroke-linejoin: round;
    }
    .launcher, dialog { position: fixed; inset: auto 20px 20px auto; z-index: 2147483647; }
    .launcher { min-height: 3em; box-shadow: 0 0 0 2px var(--card), 0 6px 20px #1c2b3340; }
    .launcher:focus-visible { box-shadow: 0 0 0 7px var(--card); }
    .unread {
      padding: .05em .5em; border-radius: 12px; background: var(--card); color: var(--accent);
      font-size: .9em;
    }
    dialog {
      flex-direction: column; width: 23em; height: 35em; padding: 0; overflow: hidden auto;
      max-width: calc(100% - 40px); max-height: calc(100% - 40px);
      border: 1px solid var(--line); border-radius: 12px; background: var(--page); color: inherit;
      box-shadow: 0 12px 40px #1c2b3338;
    }
    dialog[open] { display: flex; }
    header {
      display: flex; align-items: center; justify-content: space-between; gap: .6em;
      padding: .65em .8em; background: var(--accent); color: var(--card);
    }
    h2 { font-size: 1.15em; line-height: 1.3; }
    header p, header button, label, .notice, .waiting { font-size: .9em; }
    header button { padding: 0 .6em; border-color: #ffffff80; }
    header :focus-visible { outline-color: var(--card); }
    .log {
      display: flex; flex: 1; flex-direction: column; gap: .6em; min-height: 4em; padding: .8em;
      overflow-y: auto; overscroll-behavior: contain; outline-offset: -3px;
    }
    .turn { position: relative; align-self: flex-start; max-width: 90%; }
    .turn p {
      padding: .5em .75em; border: 1px solid var(--line); border-radius: 12px 12px 12px 4px;
      background: var(--card); white-space: pre-wrap; overflow-wrap: anywhere;
    }
    .mine { display: grid; justify-items: end; align-self: flex-end; }
    .mine p {
      border-color: var(--accent); border-radius: 12px 12px 4px 12px;
      background: var(--accent); color: var(--card);
    }
    .waiting { display: none; color: var(--muted); }
    .down .unanswered .waiting { display: block; }
    .down .unanswered p { border-style: dashed; background: var(--card); color: var(--ink); }
    .coming p:empty::after { content: "• • •"; color: var(--muted); }
    .notice:not(:empty) { padding: .6em .9em; color: var(--muted); }
    .notice:not(:empty):has(strong) {
      border-top: 2px solid var(--danger); background: #fbf0ee; color: var(--ink);
    }
    .notice strong { display: block; color: var(--danger); }
    form {
      display: grid; grid-template-columns: minmax(0, 1fr) auto; align-items: end; gap: .25em .5em;
      padding: .5em .8em .8em; border-top: 1px solid var(--line); background: var(--card);
    }
    label { grid-column: 1 / -1; color: var(--muted); }
    textarea {
      field-sizing: content; width: 100%; min-height: 2.6em; max-height: 6.9em; resize: none;
      padding: .47em .6em; border: 2px solid var(--muted); background: var(--card); color: inherit;
    }
    textarea:focus-visible { outline-color: var(--accent); outline-offset: -2px; }
    .unseen {
      position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%);
      white-space: nowrap;
    }
    .widget > .unseen { position: fixed; bottom: 0; }
    @media ${SMALL_SCREEN} {
      dialog {
        inset: 0; width: 100%; height: 100%; max-width: none; max-height: none;
        border: 0; border-radius: 0;
      }
    }
    @media print { .widget { display: none; } }
  `;

  // Storage may be blocked or full. The chat then works, and is not remembered.

  const slot = (area, name) => ({
    read() {
      try {
        return JSON.parse(window[area].getItem(`kinline:${name}:${gateway}`));
      } catch {
        return null;
      }
    },
    write(value) {
      try {
        window[area].setItem(`kinline:${name}:${gateway}`, JSON.stringify(value));
      } catch {}
    },
  });
  const savedVisitor = slot("localStorage", "visitor");
  const savedChat = slot("sessionStorage", "chat");

  // Token

  const ANSWER_MS = 8000;

  class Refused extends Error {}

  async function fetchJson(url, options) {
    const signal = AbortSignal.timeout(ANSWER_MS);
    const response = await fetch(url, { cache: "no-store", signal, ...options });
    if (response.status === 401 || response.status === 403) throw new Refused();
    const body = await response.json();
    if (typeof body.token !== "string") throw new Error("no token");
    return body;
  }

  async function newToken(spent) {
    const { token, tokenUrl } = tag.dataset;
    if (token && !spent.has(token)) return token;
    if (tokenUrl) return (await fetchJson(tokenUrl, { credentials: "include" })).token;
    if (token) throw new Refused(); // somebody who was signed in must not turn into a stranger
    const text = unanswered().map((turn) => turn.text).join("\n"); // a plea gets past any limit
    const body = JSON.stringify({ visitor: savedVisitor.read(), text }); // plain text: no preflight
    const url = new URL("v1/chat/visitors", gateway);
    const answer = await fetchJson(url, { method: "POST", credentials: "omit", body });
    savedVisitor.write(answer.visitor);
    return answer.token;
  }

  // A token ends with its time and its signature. The rest is the same for the same person.
  const ownerOf = (token) => token.split(".").slice(0, -2).join(".");

  // Transcript. It is kept for the tab, so that the chat follows the visitor from page to page.

  const MOST_TURNS = 200;
  const MOST_UNANSWERED = 30;

  const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
  const newChat = (owner) => ({ owner, window: newId(), lastReply: null, turns: [] });
  let chat = newChat(null);

  const unanswered = () => chat.turns.filter((turn) => turn.unanswered);
  const turnWith = (id) => chat.turns.find((turn) => turn.id === id);

  function addTurn(turn) {
    chat.turns.push(turn);
    const oldest = chat.turns.findIndex((each) => !each.unanswered);
    if (chat.turns.length > MOST_TURNS && oldest >= 0) chat.turns.splice(oldest, 1);
  }

  // What was saved is shown only to the same person. What has just been typed is sent regardless.
  function adopt(owner) {
    if (chat.owner === owner) return;
    const saved = savedChat.read();
    const typed = unanswered();
    const theirs = saved?.chat.owner === owner;
    chat = theirs ? saved.chat : newChat(owner);
    typed.filter((turn) => !turnWith(turn.id)).forEach(addTurn);
    if (theirs) box.value ||= saved.draft;
  }

  function save() {
    const live = status !== "resting";
    if (chat.owner !== null) savedChat.write({ chat, draft: box.value, open: panel.open, live });
  }

  // Line. Its status is resting, connecting, online, slow, offline or refused.

  const PING_MS = 15000;
  const SLOW_MS = 20000;
  const MOST_UNSEEN_TRIES = 8;
  const [ENDED, BAD_TOKEN, REPLACED] = [1000, 4401, 4409];

  const spentTokens = new Set();
  const timers = {};
  let status = "resting";
  let [token, socket, dialling, failures, soFar] = [null, null, false, 0, ""];

  const isUp = () => status === "online" || status === "slow";
  const send = (frame) => socket.send(JSON.stringify(frame));

  function stopTimer(name) {
    clearTimeout(timers[name]);
    delete timers[name];
  }

  function startTimer(name, ms, action) {
    stopTimer(name);
    timers[name] = setTimeout(action, ms);
  }

  function become(next) {
    status = next;
    render();
  }

  function wake() {
    if (status === "resting") become("connecting");
    connect();
  }

  async function connect() {
    if (socket || dialling) return;
    stopTimer("retry");
    dialling = true;
    try {
      token ??= await newToken(spentTokens);
      adopt(ownerOf(token));
      socket = new WebSocket(new URL("v1/chat", gateway).href.replace(/^http/, "ws"));
    } catch (error) {
      return error instanceof Refused ? become("refused") : retry();
    } finally {
      dialling = false;
    }
    const resume = { window: chat.window, last_reply: chat.lastReply };
    socket.onopen = () => send({ type: "hello", token, language, resume });
    socket.onmessage = (event) => receive(JSON.parse(event.data));
    socket.onclose = (event) => hangUp(event.code);
    startTimer("answer", ANSWER_MS, hangUp);
    render();
  }

  function hangUp(code) {
    if (!socket) return;
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close();
    [socket, soFar] = [null, ""];
    Object.keys(timers).forEach(stopTimer);
    if (code === REPLACED || (code === ENDED && !unanswered().length)) return become("resting");
    if (code === BAD_TOKEN) {
      if (token === tag.dataset.token) spentTokens.add(token);
      token = null;
    }
    retry(code === BAD_TOKEN || code === ENDED);
  }

  // An expired token is routine, and one try to mend it is no reason to alarm anybody.
  function retry(routine) {
    const wanted = panel.open || unanswered().length || failures < MOST_UNSEEN_TRIES;
    if (!wanted) return become("resting");
    become(routine && !failures ? "connecting" : "offline");
    startTimer("retry", Math.min(250 * 2 ** failures++, 8000) * (0.5 + Math.random()), connect);
  }

  // A dead connection can look open for minutes, so silence after a ping counts as a drop.
  function ping() {
    send({ type: "ping" });
    if (!timers.answer) startTimer("answer", ANSWER_MS, hangUp);
  }

  function deliver(turns) {
    for (const { id, text } of turns) send({ type: "message", id, text });
    ping();
  }

  function receive(frame) {
    stopTimer("answer");
    startTimer("ping", PING_MS, ping);
    if (frame.type === "ready") deliver(unanswered());
    if (frame.type === "pong") failures = 0;
    if (frame.type === "delta") soFar += frame.text;
    if (frame.type === "reply") takeReply(frame);
    if (frame.code === "too_many_requests") sendLater(frame);
    if (frame.type === "delta" || frame.type === "reply") stopTimer("slow");
    watchForSlowness();
    become(status === "slow" && frame.type === "pong" ? "slow" : "online");
  }

  function watchForSlowness() {
    if (unanswered().length && !timers.slow) startTimer("slow", SLOW_MS, () => become("slow"));
  }

  function sendLater({ id, retry_after }) {
    if (turnWith(id)) turnWith(id).screened = true;
    startTimer("again", retry_after * 1000, () => deliver(unanswered()));
  }

  function takeReply({ id, text, in_reply_to }) {
    const asked = turnWith(in_reply_to);
    [chat.lastReply, soFar] = [id, ""];
    if (turnWith(id) || asked?.unanswered === false) return; // two replicas have both had it
    if (asked) asked.unanswered = false;
    if (!text) return;
    addTurn({ id, text });
    announce(text);
  }

  // View. Text only ever enters it as text nodes.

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
    if (saved?.live) wake();
    if (saved?.live && saved.open) open();
  }

  document.body ? mount() : addEventListener("DOMContentLoaded", mount);
})();
