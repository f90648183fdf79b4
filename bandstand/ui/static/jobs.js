// Run one job at a time: show its takes as they grow, start the sound as soon as it will not run dry, and stop on request.

import { fullSeconds, secondsAt } from "./clock.js";
import { attempt, counted, parts } from "./dom.js";
import { follow, request } from "./server.js";
import { Take } from "./takes.js";

const LEAST_BARS_AHEAD = 2;
const PACE_MARGIN = 1.3;

export class Jobs {
  constructor(element, result, player) {
    Object.assign(this, parts(element), { element, result, player });
  }

  /** `origin` describes the takes (see Take), and may ask to hear them `from` a bar, or that the selection `loops`. */
  async run(form, settings, origin) {
    if (!this.element.hidden) return;
    const { takes, seed, temperature } = Object.fromEntries(new FormData(form));
    const job = { batch: [], takes: new Map(), isHeard: false };
    this.player.wake();
    this.#setBusy(true);
    try {
      for await (const message of follow("jobs", { takes, seed, temperature, ...settings })) {
        if (message.job) this.#begin(message.job);
        if (message.status) this.#report(message.status);
        if (message.song) this.#receive(job, message, origin);
      }
    } finally {
      for (const take of job.batch) if (take.song.bars_to_come) take.grow({ ...take.song, bars_to_come: 0 });
      this.#setBusy(false);
    }
  }

  #setBusy(isBusy) {
    this.element.hidden = !isBusy;
    this.stop.disabled = true;
    this.#report({});
    this.result.setBusy(isBusy);
  }

  #begin(id) {
    this.stop.disabled = false;
    this.stop.onclick = () => {
      this.stop.disabled = true;
      attempt(this.element, () => request(`jobs/${id}/stop`, {}));
    };
  }

  #report({ ahead, done, total }) {
    const writing = total ? `Writing: ${done} of ${counted(total, "bar")}` : "Tuning up…";
    this.status.textContent = ahead ? `Waiting: ${counted(ahead, "song")} ahead of yours` : writing;
    if (total) this.progress.value = done / total;
    else this.progress.removeAttribute("value");
  }

  #receive(job, { take: number, song, seconds_to_go: secondsToGo }, origin) {
    const isFirst = !job.takes.size;
    if (!job.takes.has(number)) {
      job.takes.set(number, new Take(song, { ...origin, batch: job.batch, mix: job.batch[0]?.mix }));
      this.result.add(job.takes.get(number));
    }
    const take = job.takes.get(number);
    take.grow(song);
    if (isFirst) {
      this.player.pause();
      if (!origin.loops) this.result.select(null);
      this.result.show(take);
      this.player.seek(origin.from ?? 0);
      if (origin.loops) this.result.loopSelection();
      this.element.parentElement.scrollIntoView({ block: "start", behavior: "smooth" });
    } else {
      this.result.refresh();
    }
    job.isHeard ||= this.player.isPlaying || !job.batch.includes(this.result.take);
    if (!job.isHeard && take === this.result.take && this.#willKeepUp(song, secondsToGo)) {
      job.isHeard = true;
      this.player.play();
    }
  }

  /** Whether, at the pace seen so far, the rest will be written before it is played. */
  #willKeepUp(song, secondsToGo) {
    if (!song.bars_to_come) return true;
    const { place } = this.player;
    return song.bars >= place + LEAST_BARS_AHEAD && PACE_MARGIN * secondsToGo < fullSeconds(song) - secondsAt(song, place);
  }
}
