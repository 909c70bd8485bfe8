// Sizes are in em, which follows the browser's own text size; rem would follow the site's.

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
