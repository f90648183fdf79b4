// Work on the take that is showing: retake, extend, arrange, download.

import { BandPicker } from "./band.js";
import { attempt, chip, clearMistakes, onSubmit, options, parts, tabs, ticked } from "./dom.js";
import { download } from "./server.js";

export class EditForms {
  #tracks = ""; // the names that the forms were built for

  constructor(element, choices, jobs, result) {
    const [retake, extend, arrange] = element.querySelectorAll("form");
    const { retaken, joining } = parts(element);
    Object.assign(this, { element, choices, result, retake, retaken, band: new BandPicker(joining, choices) });
    const openTab = tabs(element.querySelector("[role=tablist]"));
    arrange.elements.genre.append(...options(choices.genres));

    const run = (form, job, action, values, more) => {
      const parent = result.take;
      const settings = { job, song: parent.song.id, chords: form.elements.chords.value, ...values };
      return jobs.run(form, settings, { title: parent.title, action, parent, ...more });
    };
    onSubmit(retake, ({ bars }) => {
      const values = { bars: bars.value, tracks: this.#retakenNumbers() };
      return run(retake, "retake", `Retake of ${bars.value}`, values, { loops: true });
    });
    onSubmit(extend, ({ structure }) => {
      return run(extend, "extend", "Extended", { structure: structure.value }, { from: Math.max(result.take.song.bars - 2, 0) });
    });
    onSubmit(arrange, ({ genre }) => run(arrange, "arrange", "Arranged", { genre: genre.value, ...this.band.value }));

    retake.addEventListener("input", ({ target }) => ["bars", "tracks"].includes(target.name) && this.#selectTyped());
    result.addEventListener("show", () => this.#offerTracks());
    result.addEventListener("select", () => {
      this.#showSelection();
      if (result.roll.selection) openTab("retake");
    });
    for (const button of element.querySelectorAll(".downloads button")) button.onclick = () => this.#download(button);
  }

  #retakenNumbers() {
    return ticked(this.retaken, "tracks").map(Number);
  }

  #offerTracks() {
    const { tracks } = this.result.take.song;
    const names = JSON.stringify(tracks.map(({ name, role }) => [name, role]));
    if (names === this.#tracks) return;
    this.#tracks = names;
    this.retaken.replaceChildren(...tracks.map(({ name, colour }, index) => chip("tracks", index + 1, name, colour, true)));
    this.band.value = { tracks: ["piano", "bass", "drums"].filter((role) => !tracks.some((track) => track.role === role)) };
  }

  #showSelection() {
    const { first, end, tracks } = this.result.roll.selection ?? {};
    clearMistakes(this.retake);
    this.retake.elements.bars.value = tracks ? [...new Set([first + 1, end])].join("-") : "";
    this.retaken.querySelectorAll("input").forEach((box, index) => (box.checked = tracks?.includes(index) ?? true));
  }

  /** Mirror a plain range in the roll. Anything else that is typed, such as a section's name, is the server's to read. */
  #selectTyped() {
    const [, first, last = first] = this.retake.elements.bars.value.match(/^\s*(\d+)\s*(?:[-–]\s*(\d+))?\s*$/) ?? [];
    const selection = { first: first - 1, end: Number(last), tracks: this.#retakenNumbers().map((number) => number - 1) };
    const isValid = selection.first >= 0 && selection.first < selection.end && selection.end <= this.result.take.song.bars;
    this.result.highlight(isValid ? selection : null);
  }

  async #download(button) {
    if (button.ariaBusy) return;
    const { take, mixer } = this.result;
    const body = { kind: button.value, title: take.title, volumes: mixer.volumes };
    button.ariaBusy = "true";
    await attempt(button.closest("[role=tabpanel]"), () => download(`songs/${take.song.id}/download`, body));
    button.ariaBusy = null;
  }
}
