// The socket. Its status is resting, connecting, online, slow, offline or refused.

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
