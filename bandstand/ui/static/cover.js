// The Cover form: a song to start from, what was heard in it, and what to do with each track.

import { attempt, capitalised, make, offerInstruments, onSubmit, options, parts, stamp } from "./dom.js";
import { ask } from "./server.js";
import { SourcePicker } from "./source.js";
import { Take } from "./takes.js";

const BAND = ["piano", "bass", "drums"];
const STEERING = { busier: "Sparser", higher: "Lower", longer: "Shorter", louder: "Softer" };

export class CoverForm {
  #source = null; // a Take
  #shown = null; // the version of its song that the form holds
  #corrections = Promise.resolve();

  constructor(form, choices, jobs, result, adopt) {
    Object.assign(this, parts(form), { form, choices, jobs, result });
    this.picker = new SourcePicker(form, choices, jobs.player, (...opened) => this.#open(...opened));
    this.addBand.onclick = () => attempt(form, () => this.#run("arrange", "Arranged", { tracks: BAND }));
    this.apply.onclick = () => attempt(form, () => this.#correct(true));
    this.reapply.onclick = () => {
      form.elements.chart.value = this.#shown.saved_chart;
      this.apply.click();
    };
    this.toCompose.onclick = () => attempt(form, async () => adopt(await this.#correct()));
    this.addRestyle.onclick = () => this.restyles.append(this.#restyleRow());
    result.addEventListener("show", () => this.#source && this.#source.song !== this.#shown && this.#refresh());
    onSubmit(form, () => this.#run("cover", "Cover", this.#settings()));
  }

  /** Start from a take that is already in the studio. */
  use(take) {
    [this.#source, this.#shown] = [take, take.song];
    this.fileName.textContent = take.title;
    this.loaded.hidden = false;
    this.picker.offerCorrections(take.recording);
    this.addBand.hidden = take.song.tracks.some(({ role }) => role !== "melody");
    this.reapply.hidden = !take.song.saved_chart;
    this.tracks.replaceChildren(...take.song.tracks.map((track, index) => this.#trackRow(track, index)));
    this.restyles.replaceChildren(this.#restyleRow());
    this.form.elements.chart.value = take.song.chart;
  }

  #open(title, song, { recording, isSung } = {}) {
    const take = new Take(song, { title, recording, action: recording ? "Transcribed" : "Opened" });
    this.use(take);
    this.result.add(take);
    this.result.show(take);
    if (isSung && !this.addBand.hidden) this.addBand.click();
  }

  async #run(job, action, settings) {
    this.jobs.player.wake();
    const { id } = await this.#correct();
    await this.jobs.run(this.form, { job, song: id, ...settings }, { title: this.#source.title, action, parent: this.#source });
  }

  /** Follow a change to the source, keeping what has been chosen and typed here. */
  #refresh() {
    const [old, song] = [this.#shown, this.#source.song];
    const { chart } = this.form.elements;
    this.#shown = song;
    if (chart.value === old.chart) chart.value = song.chart;
    song.tracks.forEach((track, index) => {
      const { role, instrument } = parts(this.tracks.children[index]);
      role.value = track.role;
      if (track.program !== old.tracks[index].program) offerInstruments(instrument, track, this.choices);
    });
    for (const row of this.restyles.children) this.#offerSections(parts(row).bars);
  }

  /** Send corrected roles and chart, each after the one before has been answered. Resolves to the corrected song. */
  #correct(appliesChart = false) {
    const send = async () => {
      const [take, { chart }] = [this.#source, this.form.elements];
      const chosen = [...this.tracks.children].map((row, index) => [index + 1, parts(row).role.value]);
      const roles = chosen.filter(([number, role]) => role !== take.song.tracks[number - 1].role);
      const typed = appliesChart || chart.value !== take.song.chart ? chart.value : null;
      if (roles.length || typed !== null) {
        take.change(await ask(`songs/${take.song.id}/change`, { roles: Object.fromEntries(roles), chart: typed }));
        if (take === this.#source) chart.value = take.song.chart;
        this.result.show(take);
      }
      return take.song;
    };
    return (this.#corrections = this.#corrections.then(send, send));
  }

  #settings() {
    const { closeness, chords } = this.form.elements;
    const rows = [...this.tracks.children].map((row, index) => {
      return { number: index + 1, plan: row.querySelector(":checked[type=radio]").value, program: Number(parts(row).instrument.value) };
    });
    const planned = (plan) => rows.filter((row) => row.plan === plan).map(({ number }) => number);
    const changed = rows.filter(({ number, plan, program }) => plan !== "drop" && program !== this.#shown.tracks[number - 1].program);
    return {
      keep: planned("keep"),
      drop: planned("drop"),
      instruments: Object.fromEntries(changed.map(({ number, program }) => [number, program])),
      restyle: [...this.restyles.children].flatMap(steering),
      closeness: closeness.value,
      chords: chords.value,
    };
  }

  #trackRow(track, index) {
    const row = stamp("track");
    const { name, plan, role, instrument } = parts(row);
    row.ariaLabel = name.textContent = name.title = track.name;
    row.style.setProperty("--colour", track.colour);
    for (const value of ["keep", "rewrite", "drop"]) {
      const checked = value === (track.role === "melody" ? "keep" : "rewrite");
      plan.append(make("label", {}, make("input", { type: "radio", name: `plan${index}`, value, checked }), capitalised(value)));
    }
    role.append(...options(this.choices.roles.map(([value]) => value).filter((value) => (value === "drums") === track.is_drum)));
    role.value = track.role;
    role.onchange = () => {
      if (role.value === "melody") plan.querySelector("[value=keep]").checked = true;
      attempt(this.form, () => this.#correct());
    };
    offerInstruments(instrument, track, this.choices);
    return row;
  }

  #restyleRow() {
    const row = stamp("restyle");
    const { track, bars } = parts(row);
    track.append(...options(this.#shown.tracks.map(({ name }, index) => [index + 1, name])));
    this.#offerSections(bars);
    for (const [more, less] of Object.entries(STEERING)) {
      const slider = make("input", { type: "range", name: more, min: -2, max: 2, step: 1, ariaLabel: `${less} or ${more}` });
      const ends = make("span", { className: "ends" }, make("span", {}, less), make("span", {}, capitalised(more)));
      row.append(make("label", {}, Object.assign(slider, { value: 0 }), ends));
    }
    return row;
  }

  #offerSections(select) {
    const chosen = select.value;
    const spans = this.#shown.sections.map(({ name, first, end }) => [`${first + 1}-${end}`, `${name}, bars ${first + 1}–${end}`]);
    select.replaceChildren(select.firstChild, ...options(spans));
    select.value = spans.some(([span]) => span === chosen) ? chosen : "";
  }
}

function steering(row) {
  const { track, bars } = parts(row);
  const amounts = [...row.querySelectorAll("input")].map((slider) => [slider.name, Number(slider.value)]);
  if (amounts.every(([, amount]) => !amount)) return [];
  return [{ tracks: track.value ? [Number(track.value)] : null, bars: bars.value, ...Object.fromEntries(amounts) }];
}
