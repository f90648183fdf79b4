// The take that is showing: its roll, mixer and transport. Sends "show" when the song changes and "select" after a drag.

import { clockTime, fullSeconds, secondsAt } from "./clock.js";
import { attempt, isPressed, make, options, parts, showMistake } from "./dom.js";
import { HistoryEntry, facts, heading, listComparisons } from "./history.js";
import { Mixer } from "./mixer.js";
import { Roll } from "./roll.js";
import { ask } from "./server.js";

export class Result extends EventTarget {
  take = null;
  #compared = null; // the take whose original and fellow takes are on offer
  #entries = [];
  #shown = null;
  #strips = "";
  #isBusy = false;
  #changes = Promise.resolve();

  constructor(element, choices, player) {
    super();
    Object.assign(this, parts(element), { player });
    this.roll = new Roll(element.querySelector("#roll"), {
      onSeek: (place) => this.#seek(place),
      onSelect: (selection) => this.select(selection),
    });
    this.mixer = new Mixer(choices, {
      onVolumes: (volumes) => player.setVolumes(volumes),
      onInstrument: (track, program) => this.#change({ instruments: { [track + 1]: program } }),
    });
    this.#bindTransport();
    const frame = () => {
      if (this.take) this.#frame();
      requestAnimationFrame(frame);
    };
    frame();
  }

  add(take) {
    this.#entries.push(new HistoryEntry(take, (chosen) => this.show(chosen)));
    this.history.prepend(this.#entries.at(-1).element);
  }

  /** A take of the same song carries on from the same place; another song starts from the top. */
  show(take, compared = take) {
    const isNew = take.mix !== this.take?.mix;
    [this.take, this.#compared] = [take, compared];
    this.welcome.hidden = true;
    this.song.hidden = this.past.hidden = false;
    if (isNew) {
      this.player.pause();
      this.player.seek(0);
      this.#strips = "";
    }
    this.refresh(isNew);
    if (isNew || this.roll.selection?.end > take.song.bars) this.select(null);
  }

  refresh(isNew = false) {
    const { take } = this;
    for (const entry of this.#entries) entry.refresh(take);
    if (take) {
      const compared = listComparisons(this.compare, this.#compared, (chosen) => this.show(chosen, this.#compared));
      compared.forEach((other, index) => (this.compare.children[index].ariaPressed = other === take));
      this.title.textContent = heading(take);
      if (take.song !== this.#shown) this.#showSong(take.song, isNew);
    }
    const isGrowing = take?.song.bars_to_come > 0;
    for (const control of document.querySelectorAll("#studio [data-starts]")) control.disabled = this.#isBusy;
    for (const control of [this.bpm, this.key, ...this.song.querySelectorAll("[data-finished]")]) control.disabled = isGrowing;
    this.undo.disabled = !take?.canUndo;
    this.redo.disabled = !take?.canRedo;
  }

  setBusy(isBusy) {
    this.#isBusy = isBusy;
    this.refresh();
  }

  select(selection) {
    this.highlight(selection);
    this.dispatchEvent(new Event("select"));
  }

  highlight(selection) {
    this.roll.select(selection);
    this.#applyLoop();
  }

  loopSelection() {
    if (this.roll.selection) this.loop.ariaPressed = true;
    this.#applyLoop();
  }

  #showSong(song, isNew) {
    this.#shown = song;
    this.facts.textContent = facts(song);
    this.chart.replaceChildren(...song.chart.split(/^(?=\[)/m).map((section) => make("pre", {}, section)));
    this.notices.replaceChildren(...song.notices.map((notice) => make("li", {}, notice)));
    this.bpm.value = song.bpm;
    this.key.replaceChildren(...options(song.transpositions));
    this.key.value = 0;
    const strips = JSON.stringify(song.tracks.map(({ name, colour, program }) => [name, colour, program]));
    if (strips !== this.#strips) {
      const focused = this.song.contains(document.activeElement) && document.activeElement.ariaLabel;
      this.roll.setStrips(this.mixer.build(song, this.take.mix));
      [...this.roll.lanes.querySelectorAll("select")].find(({ ariaLabel }) => ariaLabel === focused)?.focus();
    }
    this.#strips = strips;
    this.roll.show(song, isNew);
    this.player.load(song, this.mixer.volumes);
    this.dispatchEvent(new Event("show"));
  }

  #bindTransport() {
    const { player } = this;
    const toggle = (button, apply) => {
      button.onclick = () => {
        button.ariaPressed = !isPressed(button);
        apply(isPressed(button));
      };
    };
    this.play.onclick = () => (player.isPlaying ? player.pause() : player.play());
    player.addEventListener("change", () => (this.play.ariaLabel = player.isPlaying ? "Pause" : "Play"));
    player.addEventListener("error", ({ error }) => showMistake(this.transport, error));
    toggle(this.loop, () => this.#applyLoop());
    toggle(this.countIn, (isOn) => (player.countsIn = isOn));
    this.zoomIn.onclick = () => this.roll.zoom(1.6);
    this.zoomOut.onclick = () => this.roll.zoom(1 / 1.6);
    this.undo.onclick = () => this.show(this.take.undo());
    this.redo.onclick = () => this.show(this.take.redo());
    this.bpm.onchange = ({ target: { value } }) => this.#change({ bpm: value });
    this.key.onchange = ({ target: { value } }) => this.#change({ semitones: value });
  }

  #applyLoop() {
    const { first = 0, end = Infinity } = this.roll.selection ?? {};
    this.player.setLoop(isPressed(this.loop) ? [first, end] : null);
  }

  #seek(place) {
    const { first, end } = this.roll.selection ?? {};
    if (place < first || place >= end) this.select(null);
    this.player.seek(place);
  }

  /** Changes wait their turn, so that each builds on the last. */
  #change(values) {
    const { take } = this;
    const send = async () => {
      take.change(await ask(`songs/${take.song.id}/change`, values));
      this.refresh();
    };
    this.#changes = this.#changes.then(() => attempt(this.transport, send));
  }

  #frame() {
    const { song } = this.take;
    const place = Math.min(this.player.place, song.bars);
    const time = `${clockTime(secondsAt(song, place))} / ${clockTime(fullSeconds(song))}`;
    if (this.time.textContent !== time) this.time.textContent = time;
    this.roll.frame(place);
  }
}
