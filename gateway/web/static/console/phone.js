// Plays a carrier's part for a call from this browser. adapters/telephony/browser.py is the other end.

import { socketUrl } from "../lib/api.js";
import { t } from "../lib/language.js";

const RATE = 8000;

export class Phone {
  #audio = new AudioContext();
  #playing = new Set();
  #marks = new Set();
  #playedBy = 0; // when all that is queued will have been played
  #socket;
  #microphone;
  #live = false;
  #over = false;

  constructor(token, onAnswered, onEnded) {
    Object.assign(this, { onAnswered, onEnded });
    this.#dial(token).catch(() => this.hangUp(t("The microphone cannot be used. Allow it for this page, which must be on HTTPS or on this computer.")));
  }

  press(digit) {
    this.#send({ type: "key", digit });
  }

  hangUp(problem) {
    this.#microphone?.getTracks().forEach((track) => track.stop());
    if (this.#over) return;
    this.#over = true;
    this.#socket?.close();
    this.#audio.close();
    this.onEnded(problem);
  }

  async #dial(token) {
    this.#microphone = await navigator.mediaDevices.getUserMedia({ audio: { echoCancellation: true } });
    if (this.#over) return this.hangUp();
    await this.#audio.audioWorklet.addModule(new URL("microphone.js", import.meta.url));
    const capture = new AudioWorkletNode(this.#audio, "microphone", { numberOfOutputs: 0 });
    this.#audio.createMediaStreamSource(this.#microphone).connect(capture);
    const socket = (this.#socket = new WebSocket(socketUrl("/v1/try-call")));
    socket.binaryType = "arraybuffer";
    socket.onopen = () => this.#send({ type: "hello", token, rate: this.#audio.sampleRate });
    socket.onclose = () => this.hangUp(this.#live ? null : t("Kinline cannot be reached. Check the connection, and try again."));
    socket.onmessage = ({ data }) => (typeof data === "string" ? this.#obey(JSON.parse(data)) : this.#play(data));
    capture.port.onmessage = ({ data }) => this.#live && !this.#over && socket.send(data);
  }

  #obey(frame) {
    if (frame.type === "ready") this.onAnswered(frame.call_id, (this.#live = true));
    if (frame.type === "error") this.hangUp(frame.error);
    if (frame.type === "mark") {
      const timer = setTimeout(() => this.#send(frame, this.#marks.delete(timer)), 1000 * (this.#playedBy - this.#audio.currentTime));
      this.#marks.add(timer);
    }
    if (frame.type === "clear") {
      this.#playing.forEach((source) => source.stop());
      this.#marks.forEach((timer) => clearTimeout(timer));
      this.#marks.clear();
      this.#playedBy = 0;
    }
  }

  #play(pcm) {
    if (this.#over || !pcm.byteLength) return;
    const samples = Float32Array.from(new Int16Array(pcm), (each) => each / 32768);
    const buffer = new AudioBuffer({ length: samples.length, sampleRate: RATE });
    buffer.copyToChannel(samples, 0);
    const source = new AudioBufferSourceNode(this.#audio, { buffer });
    const start = Math.max(this.#playedBy, this.#audio.currentTime + 0.03);
    source.connect(this.#audio.destination);
    source.onended = () => this.#playing.delete(source);
    source.start(start);
    this.#playing.add(source);
    this.#playedBy = start + buffer.duration;
  }

  #send(frame) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(frame));
  }
}
