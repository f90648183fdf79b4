// The Compose form.

import { BandPicker } from "./band.js";
import { capitalised, choose, clearMistakes, make, onSubmit, options, parts } from "./dom.js";
import { Sections } from "./sections.js";

const CHOSEN = ["genre", "key", "meter", "feel"];

export class ComposeForm {
  constructor(form, choices, jobs) {
    const { presets, sections, band } = parts(form);
    Object.assign(this, { form, presets, choices, band: new BandPicker(band, choices), sections: new Sections(sections, form, choices) });
    for (const name of CHOSEN) form.elements[name].append(...options(choices[`${name}s`]));
    for (const preset of choices.presets) {
      const onclick = (event) => this.#fill(preset, event.target);
      presets.append(make("button", { type: "button", onclick }, preset.title));
    }
    presets.firstChild.click();
    form.addEventListener("input", ({ target }) => target.name !== "takes" && this.#markPreset(null));
    onSubmit(form, (fields) => {
      const title = presets.querySelector("[aria-pressed=true]")?.textContent ?? `${capitalised(fields.genre.value || "new")} song`;
      const names = [...CHOSEN, "structure", "bpm", "repeats"];
      const values = Object.fromEntries(names.map((name) => [name, fields[name].value]));
      return jobs.run(form, { job: "compose", ...values, ...this.band.value }, { title, action: "Composed" });
    });
  }

  /** Everything that a song settled, as settings to edit. */
  adopt(song) {
    const tracks = song.tracks.map(({ role }) => role);
    const isOffered = ({ role, program }) => this.choices.instruments_by_role[role].some(([offered]) => offered === program);
    const instruments = Object.fromEntries(song.tracks.filter(isOffered).reverse().map(({ role, program }) => [role, program]));
    this.#fill({ ...song, structure: song.chart, tracks, instruments }, null);
  }

  #fill(settings, preset) {
    const fields = this.form.elements;
    clearMistakes(this.form);
    for (const name of CHOSEN) choose(fields[name], settings[name] ?? "");
    for (const name of ["bpm", "structure"]) fields[name].value = settings[name] ?? "";
    this.band.value = settings;
    this.sections.read();
    this.#markPreset(preset);
  }

  #markPreset(pressed) {
    for (const button of this.presets.children) button.ariaPressed = button === pressed;
  }
}
