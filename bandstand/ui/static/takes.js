// This visit's takes, and the way back and forth through their edits.

export class Take {
  #versions;
  #at = 0;
  undone = null; // the take that Undo came here from

  /** `parent` is the take that this was made from, and `batch` lists the takes made with it. `recording` is what it transcribes. */
  constructor(song, { title, action, recording = null, parent = null, batch = [], mix = parent?.mix ?? new Map() }) {
    this.#versions = [song];
    Object.assign(this, { title, action, recording, parent, batch, mix });
    batch.push(this);
  }

  get song() {
    return this.#versions[this.#at];
  }

  /** The song as its job writes it. */
  grow(song) {
    this.#versions[0] = song;
  }

  /** A change that keeps the take: tempo, key, an instrument, a corrected chart. */
  change(song) {
    this.#versions.splice(++this.#at, Infinity, song);
    this.undone = null;
  }

  get canUndo() {
    return this.#at > 0 || this.parent !== null;
  }

  get canRedo() {
    return this.#at < this.#versions.length - 1 || this.undone !== null;
  }

  /** Each returns the take to show next. */
  undo() {
    if (this.#at === 0) return Object.assign(this.parent, { undone: this });
    this.#at -= 1;
    return this;
  }

  redo() {
    if (this.#at === this.#versions.length - 1) return this.undone;
    this.#at += 1;
    return this;
  }
}
