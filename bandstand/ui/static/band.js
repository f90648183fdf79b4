// Choose who is in the band, and what each of them plays.

import { capitalised, chip, choose, make, options, ticked } from "./dom.js";

export class BandPicker {
  #rows = new Map();

  constructor(element, choices) {
    this.element = element;
    for (const [role, colour] of choices.roles) {
      const label = chip("tracks", role, capitalised(role), colour);
      const names = options([["", "Any sound"], ...choices.instruments_by_role[role]]);
      const select = make("select", { ariaLabel: `Instrument for ${role}` }, ...names);
      select.onchange = () => (label.control.checked ||= Boolean(select.value) && this.value.tracks.length > 0);
      element.append(label, select);
      this.#rows.set(role, [label.firstChild, select]);
    }
  }

  get value() {
    const tracks = ticked(this.element, "tracks");
    const chosen = [...this.#rows].filter(([, [box, select]]) => select.value && (box.checked || !tracks.length));
    return { tracks, instruments: Object.fromEntries(chosen.map(([role, [, select]]) => [role, Number(select.value)])) };
  }

  set value({ tracks = [], instruments = {} }) {
    for (const [role, [box, select]] of this.#rows) {
      box.checked = tracks.includes(role);
      choose(select, String(instruments[role] ?? ""));
    }
  }
}
