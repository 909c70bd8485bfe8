// A browser plays nothing until somebody has touched the page, so the screen must say which it is.

const NOTES = [[0, 880], [0.3, 660], [0.6, 880]]; // start in seconds, and pitch
const NOTE_SECONDS = 0.25, LOOP_SECONDS = 2;

export class Siren {
  #context = new AudioContext();
  #playing = null;

  constructor(onChange) {
    this.#context.onstatechange = onChange;
    for (const event of ["click", "keydown"]) addEventListener(event, () => this.#context.resume());
  }

  get allowed() {
    return this.#context.state === "running";
  }

  /** It loops by itself, since a tab in the background gets few timers. */
  set sounding(wanted) {
    if (wanted) this.#playing ??= this.#play(true);
    else this.#playing = void this.#playing?.stop();
  }

  test() {
    this.#play(false);
  }

  #play(loop) {
    const rate = this.#context.sampleRate;
    const buffer = this.#context.createBuffer(1, LOOP_SECONDS * rate, rate);
    const samples = buffer.getChannelData(0), length = NOTE_SECONDS * rate;
    for (const [start, pitch] of NOTES) {
      for (let n = 0; n < length; n++) {
        const swell = Math.sin((Math.PI * n) / length);
        samples[Math.round(start * rate) + n] = 0.8 * swell * Math.sin((2 * Math.PI * pitch * n) / rate);
      }
    }
    const source = new AudioBufferSourceNode(this.#context, { buffer, loop });
    source.connect(this.#context.destination);
    source.start();
    return source;
  }
}
