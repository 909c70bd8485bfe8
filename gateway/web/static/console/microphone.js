// Runs on the audio thread, and hands on the microphone as 16-bit PCM, about 20 ms at a time.

registerProcessor("microphone", class extends AudioWorkletProcessor {
  #samples = [];

  process([[channel]]) {
    for (const sample of channel ?? []) this.#samples.push(32767 * Math.max(-1, Math.min(1, sample)));
    if (this.#samples.length >= sampleRate / 50) this.port.postMessage(Int16Array.from(this.#samples.splice(0)).buffer);
    return true;
  }
});
