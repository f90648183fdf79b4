// The mixing desk: a fader for each track, into the same room and limiter as the saved mix.

import { request } from "./server.js";

const HEADROOM = 4; // a WaveShaper's curve spans -1 to 1, so the sum is scaled down into it
const GLIDE_SECONDS = 0.008;

export class Desk {
  #faders = new Map();
  #sources = new Set();
  #volumes = [];
  #roomLoading = null;

  constructor(context, limiter) {
    this.context = context;
    this.sum = new GainNode(context, { gain: 1 / HEADROOM });
    this.sum.connect(new WaveShaperNode(context, { curve: limiter })).connect(context.destination);
    this.room = new ConvolverNode(context, { disableNormalization: true });
    this.room.connect(this.sum);
  }

  loadRoom() {
    const load = async () => (this.room.buffer = await this.context.decodeAudioData(await (await request("room")).arrayBuffer()));
    return (this.#roomLoading ??= load().catch((error) => {
      this.#roomLoading = null;
      throw error;
    }));
  }

  setVolumes(volumes) {
    this.#volumes = volumes;
    for (const [track, fader] of this.#faders) this.#glide(fader, volumes[track] ?? 0);
  }

  /** Play a bar's clips so that its bar line falls at `when`, leaving out what comes before `from`. */
  play(song, clips, when, from = when) {
    clips.forEach((buffer, track) => {
      if (!buffer || !song.tracks[track] || from - when >= buffer.duration) return;
      const source = new AudioBufferSourceNode(this.context, { buffer });
      source.connect(this.#fader(track, song.tracks[track].send));
      source.start(from, Math.max(from - when, 0));
      this.#keep(source, from);
    });
  }

  click(when, isFirst) {
    const tone = new OscillatorNode(this.context, { frequency: isFirst ? 1500 : 1000 });
    const envelope = new GainNode(this.context, { gain: 0.3 });
    envelope.gain.setTargetAtTime(0, when, 0.015);
    tone.connect(envelope).connect(this.sum);
    tone.start(when);
    tone.stop(when + 0.1);
    this.#keep(tone, when);
  }

  /** Drop what has not started by `when`. */
  cancelFrom(when) {
    for (const { source, start } of this.#sources) if (start >= when) source.stop();
  }

  silence() {
    for (const fader of this.#faders.values()) {
      this.#glide(fader, 0);
      setTimeout(() => fader.disconnect(), 500);
    }
    for (const { source } of this.#sources) source.stop(this.context.currentTime + 8 * GLIDE_SECONDS);
    this.#faders.clear();
    this.#sources.clear();
  }

  #fader(track, send) {
    if (!this.#faders.has(track)) {
      const fader = new GainNode(this.context, { gain: this.#volumes[track] ?? 1 });
      fader.connect(this.sum);
      fader.connect(new GainNode(this.context, { gain: send })).connect(this.room);
      this.#faders.set(track, fader);
    }
    return this.#faders.get(track);
  }

  #keep(source, start) {
    const entry = { source, start };
    this.#sources.add(entry);
    source.onended = () => this.#sources.delete(entry);
  }

  #glide(fader, volume) {
    fader.gain.setTargetAtTime(volume, this.context.currentTime, GLIDE_SECONDS);
  }
}
