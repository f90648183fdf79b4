// The transport: schedule each bar's clips on the audio clock, a little ahead, so that loops and growing songs have no gaps.

import { Clips } from "./clips.js";
import { barSeconds, secondsAt } from "./clock.js";
import { Desk } from "./desk.js";

const LEAD_SECONDS = 0.06;
const SCHEDULED_SECONDS = 2;
const FETCHED_BARS = 5;
const RINGING_BARS = 4; // how far back a start looks for notes that still sound

export class Player extends EventTarget {
  song = null;
  isPlaying = false;
  countsIn = false;
  #loop = null; // [first bar, the bar after the last]
  #volumes = [];
  #resting = 0; // the place while nothing is scheduled
  #scheduled = []; // { bar, when, seconds }, in order
  #starts = 0; // a start that is overtaken while it loads gives up
  #isStarting = false;

  constructor(sound) {
    super();
    this.sound = sound;
    setInterval(() => this.#schedule(), 50);
  }

  /** Browsers allow sound only after a click, so every button that leads to sound calls this first. */
  wake() {
    if (!this.context) {
      this.context = new AudioContext({ sampleRate: this.sound.rate, latencyHint: "playback" });
      this.clips = new Clips(this.context);
      this.desk = new Desk(this.context, Float32Array.from(this.sound.limiter));
      this.desk.setVolumes(this.#volumes);
      this.desk.loadRoom().catch(() => {}); // a head start; playing asks again, and reports a failure
    }
    this.context.resume();
  }

  get place() {
    const now = this.context?.currentTime;
    const current = this.#scheduled.findLast(({ when, from }) => (from ?? when) <= now);
    return current ? current.bar + Math.min((now - current.when) / current.seconds, 1) : this.#resting;
  }

  /** Change song at the same place. The old one is heard until the new one has loaded. */
  load(song, volumes) {
    const isSame = song.id === this.song?.id;
    this.song = song;
    this.#volumes = volumes;
    if (this.isPlaying && !isSame) this.#start(false);
    else if (this.#resting > song.bars) this.#resting = 0;
    if (!this.#isStarting) this.setVolumes(volumes);
  }

  setVolumes(volumes) {
    this.#volumes = volumes;
    this.desk?.setVolumes(volumes);
  }

  setLoop(loop) {
    this.#loop = loop;
    const unplayed = this.#scheduled.findIndex(({ when }, index) => index && when > this.context.currentTime + LEAD_SECONDS);
    if (unplayed > 0) this.desk.cancelFrom(this.#scheduled.splice(unplayed)[0].when);
    if (loop && (this.place < loop[0] || this.place >= loop[1])) this.seek(loop[0]);
  }

  play() {
    this.wake();
    this.#setPlaying(true);
    this.#start(this.countsIn);
  }

  pause() {
    this.#rest(this.place);
    this.#setPlaying(false);
  }

  seek(place) {
    this.#rest(place);
    if (this.isPlaying) this.#start(false);
  }

  #rest(place) {
    this.#starts += 1;
    this.#isStarting = false;
    this.#resting = place;
    this.#scheduled = [];
    this.desk?.silence();
  }

  #setPlaying(isPlaying) {
    this.isPlaying = isPlaying;
    this.dispatchEvent(new Event("change"));
  }

  #fail(error) {
    this.pause();
    this.dispatchEvent(new ErrorEvent("error", { error }));
  }

  async #start(countsIn) {
    const [song, start] = [this.song, ++this.#starts];
    this.#isStarting = true;
    let place, bars;
    try {
      await this.desk.loadRoom();
      do {
        place = this.place < song.bars ? this.place : 0;
        bars = this.#heardAt(song, place).map((bar) => [bar, this.clips.of(song, bar)]);
        // Late in a bar, the next one is needed at once.
        const next = place % 1 > 0.5 && place + 1 < song.bars ? this.clips.of(song, Math.ceil(place)) : null;
        await Promise.all([...bars.map(([, entry]) => entry.loading), next?.loading]);
        if (start !== this.#starts) return;
      } while (this.place < song.bars && Math.floor(this.place) !== Math.floor(place));
    } catch (error) {
      if (start === this.#starts) this.#fail(error);
      return;
    }
    this.#rest(this.place < song.bars ? this.place : 0);
    this.desk.setVolumes(this.#volumes);
    const bar = Math.floor(this.#resting);
    let from = this.context.currentTime + LEAD_SECONDS;
    if (countsIn) from = this.#countIn(from, song.beats[bar], barSeconds(song, bar));
    const origin = from - secondsAt(song, this.#resting);
    for (const [heard, { clips }] of bars) this.desk.play(song, clips, origin + song.lines[heard], from);
    this.#scheduled = [{ bar, from, when: origin + song.lines[bar], seconds: barSeconds(song, bar) }];
    this.#schedule();
  }

  #heardAt(song, place) {
    const bars = Array.from({ length: RINGING_BARS }, (_, back) => Math.floor(place) - back);
    return bars.filter((bar) => bar >= 0 && song.rings[bar] > secondsAt(song, place));
  }

  #countIn(when, beats, seconds) {
    for (let beat = 0; beat < beats; beat++) this.desk.click(when + (beat * seconds) / beats, beat === 0);
    return when + seconds;
  }

  #after(bar) {
    const isLast = bar + 1 >= this.song.bars && !this.song.bars_to_come;
    return this.#loop && (bar + 1 >= this.#loop[1] || isLast) ? Math.min(this.#loop[0], bar) : bar + 1;
  }

  #schedule() {
    if (this.#isStarting || !this.#scheduled.length) return;
    const [song, now] = [this.song, this.context.currentTime];
    while (this.#scheduled[1]?.when < now) this.#scheduled.shift();
    let last = this.#scheduled.at(-1);
    let bar = last.bar;
    for (let ahead = 0; ahead < FETCHED_BARS && (bar = this.#after(bar)) < song.bars; ahead++) {
      const entry = this.clips.of(song, bar);
      if (!entry.clips) {
        entry.watched ??= entry.loading.catch((error) => this.#fail(error));
        return; // one bar at a time, the soonest first
      }
      const due = last.when + last.seconds;
      if (due > now + SCHEDULED_SECONDS) continue;
      last = { bar, when: due > now ? due : now + LEAD_SECONDS, seconds: barSeconds(song, bar) };
      this.desk.play(song, entry.clips, last.when);
      this.#scheduled.push(last);
    }
    if (this.#after(last.bar) >= song.bars && !song.bars_to_come && now > last.when + last.seconds) {
      [this.#scheduled, this.#resting] = [[], 0]; // the last notes ring on
      this.#setPlaying(false);
    }
  }
}
