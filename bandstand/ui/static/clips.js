// Fetch and decode each bar's sound, keeping only the bars used last.

import { request } from "./server.js";

const MOST_BYTES = 160e6;

export class Clips {
  #bars = new Map();

  constructor(context) {
    this.context = context;
  }

  /** `{ loading, clips }`: once loaded, `clips` has an AudioBuffer, or null, for each track. */
  of(song, bar) {
    // A finished song is fetched again: its balance and its last held notes were only guessed while it grew.
    const key = `${song.id}/${song.bars_to_come > 0}/${bar}`;
    const entry = this.#bars.get(key) ?? { bytes: 0 };
    entry.loading ??= this.#load(song, bar, entry).catch((error) => {
      this.#bars.delete(key);
      throw error;
    });
    this.#bars.delete(key);
    this.#bars.set(key, entry);
    return entry;
  }

  async #load(song, bar, entry) {
    const response = await request(`songs/${song.id}/bars/${bar}`);
    const bytes = await response.arrayBuffer();
    let end = 0;
    const files = JSON.parse(response.headers.get("Bandstand-Clips")).map((size) => bytes.slice(end, (end += size)));
    entry.clips = await Promise.all(files.map((file) => (file.byteLength ? this.context.decodeAudioData(file) : null)));
    entry.bytes = entry.clips.reduce((sum, clip) => sum + 8 * (clip?.length ?? 0), 0);
    this.#forgetOldest();
  }

  #forgetOldest() {
    let total = [...this.#bars.values()].reduce((sum, entry) => sum + entry.bytes, 0);
    for (const [key, entry] of [...this.#bars].slice(0, -12)) {
      if (total <= MOST_BYTES) return;
      total -= entry.bytes;
      this.#bars.delete(key);
    }
  }
}
