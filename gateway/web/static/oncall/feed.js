// The on-call socket. It says when it has gone stale, and keeps trying.

import { get, renew, session, socketUrl } from "../lib/api.js";

const STALE_SECONDS = 25; // a heartbeat comes every ten
const RETRY_SECONDS = 2;

export class Feed {
  alerts = new Map();
  staleSince = Date.now();
  signedOut = false;
  #revisions = new Map(); // the latest that the socket has sent of each alert
  #ahead = 0; // how far the gateway's clock is ahead of ours

  constructor(onChange) {
    this.onChange = onChange;
    this.#connect();
  }

  get now() {
    return Date.now() + this.#ahead;
  }

  /** The answer to a request may come after the socket has told of something later. */
  takeAnswer(alert) {
    if (alert.revision > this.#revisions.get(alert.id)) this.#take(alert);
  }

  #take(alert) {
    if (alert.revision < this.alerts.get(alert.id)?.revision && alert.state !== "resolved") return;
    if (alert.state === "resolved") this.alerts.delete(alert.id);
    else this.alerts.set(alert.id, alert);
    this.onChange();
  }

  #connect() {
    const socket = new WebSocket(socketUrl("/v1/oncall"));
    const unconfirmed = new Set(this.alerts.keys());
    let watchdog;
    const lose = () => {
      clearTimeout(watchdog);
      socket.onmessage = socket.onclose = null;
      socket.close();
      this.#retry();
    };
    const watch = () => {
      clearTimeout(watchdog);
      watchdog = setTimeout(lose, STALE_SECONDS * 1000);
    };
    socket.onopen = () => socket.send(JSON.stringify({ type: "hello", token: session.csrf_token }));
    socket.onclose = lose;
    socket.onmessage = ({ data }) => {
      const frame = JSON.parse(data);
      watch();
      if (frame.type === "ready") this.#catchUp(unconfirmed).catch(lose);
      if (frame.type === "heartbeat") this.#ahead = new Date(frame.at) - Date.now();
      if (frame.type === "alert") {
        unconfirmed.delete(frame.alert.id);
        this.#revisions.set(frame.alert.id, frame.alert.revision);
        this.#take(frame.alert);
      }
    };
    watch();
  }

  /** The socket sends what is unresolved, and says nothing of what was resolved while we were away. */
  async #catchUp(unconfirmed) {
    if (unconfirmed.size) {
      for (const { id } of (await get("/v1/alerts")).alerts) unconfirmed.delete(id);
      for (const id of unconfirmed) this.alerts.delete(id);
    }
    this.staleSince = null;
    this.onChange();
  }

  async #retry() {
    this.staleSince ??= Date.now();
    this.onChange();
    this.signedOut = await renew().then(() => false, (error) => error.status === 401);
    this.onChange();
    setTimeout(() => this.#connect(), RETRY_SECONDS * 1000);
  }
}
