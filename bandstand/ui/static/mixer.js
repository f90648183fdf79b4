// Mute, solo, volume and instrument for each track.

import { offerInstruments, parts, stamp } from "./dom.js";

export class Mixer {
  #strips = [];

  constructor(choices, { onVolumes, onInstrument }) {
    Object.assign(this, { choices, onVolumes, onInstrument });
  }

  /** A strip for each track. `settings` is shared by a song's takes, and matched to tracks by name. */
  build(song, settings) {
    this.#strips = song.tracks.map((track, index) => {
      const key = `${song.tracks.slice(0, index).filter(({ name }) => name === track.name).length} ${track.name}`;
      if (!settings.has(key)) settings.set(key, { mute: false, solo: false, volume: 1 });
      return this.#strip(track, index, settings.get(key));
    });
    this.#refresh();
    return this.#strips.map(({ element }) => element);
  }

  get volumes() {
    const hasSolo = this.#strips.some(({ setting }) => setting.solo);
    return this.#strips.map(({ setting }) => ((hasSolo ? setting.solo : !setting.mute) ? setting.volume : 0));
  }

  #strip(track, index, setting) {
    const element = stamp("strip");
    const { name, mute, solo, volume, instrument } = parts(element);
    element.style.setProperty("--colour", track.colour);
    name.textContent = name.title = track.name;
    for (const control of [mute, solo, volume, instrument]) control.ariaLabel += ` ${track.name}`;
    const change = (values) => {
      Object.assign(setting, values);
      this.#refresh();
      this.onVolumes(this.volumes);
    };
    mute.onclick = () => change({ mute: !setting.mute });
    solo.onclick = () => change({ solo: !setting.solo });
    volume.value = Math.sqrt(setting.volume); // squared, a fader's travel is even to the ear
    volume.oninput = () => change({ volume: volume.value ** 2 });
    offerInstruments(instrument, track, this.choices);
    instrument.onchange = () => this.onInstrument(index, Number(instrument.value));
    return { element, setting, mute, solo };
  }

  #refresh() {
    const volumes = this.volumes;
    this.#strips.forEach(({ element, setting, mute, solo }, index) => {
      [mute.ariaPressed, solo.ariaPressed] = [setting.mute, setting.solo];
      element.classList.toggle("silent", !volumes[index]);
    });
  }
}
