// The transcript is kept for the tab, so that the chat follows the visitor from page to page.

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
  savedUnsent.write(chat.owner === null ? unanswered() : []);
  if (chat.owner !== null) savedChat.write({ chat, draft: box.value, open: panel.open, live });
}
