// Where the Cover form's song comes from: a file, an example or the microphone.

import { attempt, make, options, parts } from "./dom.js";
import { record } from "./microphone.js";
import { ask } from "./server.js";

const COUNT = 4;
const LEAD_SECONDS = 0.3;
const TEMPOS = [60, 70, 80, 90, 100, 110, 120, 130, 140, 160];

export class SourcePicker {
  #latest = null; // the choice whose answer is awaited
  #recorder = null;

  /** `open` is given a title, a song, and its `recording`, if it has one, and whether that `isSung` just now. */
  constructor(form, choices, player, open) {
    Object.assign(this, parts(form), { form, choices, player, open });
    const { file, meter } = form.elements;
    file.onchange = () => this.#choose(file.files[0]);
    form.ondragover = (event) => event.preventDefault();
    form.ondrop = (event) => event.dataTransfer.files.length && (event.preventDefault(), this.#choose(event.dataTransfer.files[0]));
    for (const name of choices.examples) {
      const onclick = () => attempt(form, () => this.#example(name));
      this.examples.append(make("button", { type: "button", onclick }, name));
    }
    meter.append(...options(choices.meters));
    this.countIn.append(...options(TEMPOS.map((bpm) => [bpm, `Count in at ${bpm}`])));
    this.countIn.value = 100;
    this.record.onclick = () => (this.#recorder ? this.#recorder.stop() : attempt(form, () => this.#record()));
    this.corrections.onkeydown = (event) => {
      if (event.key !== "Enter" || !event.target.name) return;
      event.preventDefault(); // or it would start a cover
      this.listenAgain.click();
    };
  }

  /** Let a recording be heard again with a corrected beat. */
  offerCorrections(recording) {
    const fields = [...this.corrections.querySelectorAll("[name]")];
    this.corrections.hidden = !recording;
    for (const field of fields) field.value = recording?.corrections[field.name] ?? "";
    const typed = () => Object.fromEntries(fields.map(({ name, value }) => [name, value]));
    this.listenAgain.onclick = () => attempt(this.form, () => this.#upload(recording.file, typed()));
  }

  #choose(file) {
    if (!file) return;
    this.form.elements.file.value = ""; // so that choosing the same file again, once edited, reads it again
    attempt(this.form, () => this.#upload(file));
  }

  /** A tune alone seldom shows where its beat is, so the singer is counted in. The clicks are cut off the recording. */
  async #record() {
    const { player, record: button } = this;
    const bpm = Number(this.countIn.value);
    const beat = bpm && 60 / bpm;
    player.wake();
    player.pause();
    button.disabled = true;
    const skipped = bpm && LEAD_SECONDS + (COUNT - 0.5) * beat;
    this.#recorder = await record(this.choices.recording_seconds - 1, skipped).finally(() => (button.disabled = false));
    const first = player.context.currentTime + LEAD_SECONDS;
    for (let click = 0; bpm && click < COUNT; click++) player.desk.click(first + click * beat, !click);
    const late = player.context.outputLatency ?? 0;
    const pulse = setInterval(() => {
      const beats = Math.floor((player.context.currentTime - late - first) / beat);
      if (bpm && beats >= 0) this.pulse.textContent = `${beats < COUNT ? "Ready" : "Go"} ${"●".repeat((beats % COUNT) + 1).padEnd(COUNT, "○")}`;
    }, 15);
    const label = button.textContent;
    Object.assign(button, { textContent: "Stop recording", ariaPressed: "true" });
    const file = await this.#recorder.file.finally(() => {
      clearInterval(pulse);
      [this.#recorder, this.pulse.textContent] = [null, ""];
      Object.assign(button, { textContent: label, ariaPressed: "false" });
    });
    await this.#upload(file, bpm ? { bpm, meter: "4/4", downbeat: (beat / 2 + late).toFixed(2) } : {}, true);
  }

  async #example(name) {
    const song = await this.#unlessReplaced(ask(`examples/${encodeURIComponent(name)}`, {}), false);
    if (song) this.open(name, song);
  }

  async #upload(file, corrections = {}, isSung = false) {
    // One byte past the limit is enough for the server to refuse it in its own words.
    const opening = ask(`songs?${new URLSearchParams(corrections)}`, file.slice(0, this.choices.upload_bytes + 1));
    const song = await this.#unlessReplaced(opening, true);
    if (!song) return;
    const recording = song.is_recording ? { file, corrections } : null;
    this.open(file.name.replace(/\.[^.]*$/, ""), song, { recording, isSung });
  }

  /** The song that is `opening`, or its refusal. Neither matters once another song has been chosen. */
  async #unlessReplaced(opening, isSlow) {
    this.#latest = opening;
    this.listening.hidden = !isSlow;
    await Promise.allSettled([opening]);
    if (opening !== this.#latest) return null;
    this.listening.hidden = true;
    return opening;
  }
}
