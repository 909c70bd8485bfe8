// What the widget itself says, and in which language.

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
