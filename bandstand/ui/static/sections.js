// The table of sections, kept in step with the chart's text. The text is what is sent; only the server reads it.

import { capitalised, chip, clearMistakes, options, parts, showMistake, stamp, ticked } from "./dom.js";
import { ask } from "./server.js";

const TYPING_PAUSE_MS = 400;

export class Sections {
  #edits = 0; // an answer about text that has since changed is ignored

  constructor(element, form, choices) {
    Object.assign(this, parts(element), { element, form, choices, text: form.elements.structure });
    let timer;
    this.text.oninput = () => {
      this.#edits += 1;
      clearTimeout(timer);
      timer = setTimeout(() => this.read(), TYPING_PAUSE_MS);
    };
    this.rows.oninput = () => this.#write();
    this.add.onclick = () => {
      const row = this.#row({ name: this.rows.children.length ? "Chorus" : "Verse" });
      this.rows.append(row);
      this.#write();
      parts(row).name.select();
    };
  }

  /** Fill the table from the text. */
  async read() {
    const edits = ++this.#edits;
    const { structure, key, meter } = Object.fromEntries(new FormData(this.form));
    try {
      const { sections } = await ask("sections", { structure, key, meter });
      if (edits !== this.#edits) return;
      clearMistakes(this.element);
      this.rows.replaceChildren(...sections.map((section) => this.#row(section)));
      this.rows.inert = false;
      this.none.hidden = sections.length > 0;
    } catch (error) {
      if (edits !== this.#edits) return;
      showMistake(this.form, error);
      this.rows.inert = true; // editing a table that is behind the text would overwrite what was typed
    }
    this.add.disabled = this.rows.inert;
  }

  #write() {
    this.#edits += 1;
    clearMistakes(this.element);
    this.none.hidden = this.rows.children.length > 0;
    this.text.value = [...this.rows.children].map(line).join("\n");
  }

  #row(section) {
    const row = stamp("section");
    const field = parts(row);
    row.ariaLabel = section.name;
    row.dataset.marks = (section.marks ?? []).join("; "); // typed details that have no column
    field.energy.append(...options(this.choices.energies));
    for (const name of ["name", "bars", "chords", "energy"]) field[name].value = section[name] ?? "";
    for (const [role, colour] of this.choices.roles) {
      const label = chip("plays", role, role[0].toUpperCase(), colour, section.roles?.includes(role));
      label.title = label.firstChild.ariaLabel = `${capitalised(role)} plays`;
      field.roles.append(label);
    }
    const rearrange = (button, move) => {
      button.onclick = () => {
        move();
        this.#write();
      };
    };
    // The neighbour is what moves, so that the button keeps the focus.
    rearrange(field.up, () => row.previousElementSibling && row.after(row.previousElementSibling));
    rearrange(field.down, () => row.nextElementSibling && row.before(row.nextElementSibling));
    rearrange(field.remove, () => (row.remove(), this.add.focus()));
    return row;
  }
}

function line(row) {
  const { name, bars, chords, energy } = parts(row);
  const length = bars.value.trim() && ` (${bars.value.trim()})`;
  const details = [ticked(row, "plays").join(", "), energy.value, row.dataset.marks].filter(Boolean).join("; ");
  return `[${name.value.trim() || "Section"}${length}${details && `: ${details}`}] ${chords.value}`.trim();
}
