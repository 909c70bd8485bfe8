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
const savedUnsent = slot("sessionStorage", "unsent"); // typed before it was known who they are
