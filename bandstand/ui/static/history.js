// The lists of takes: those to compare with the one showing, and every one of this visit.

import { capitalised, counted, make } from "./dom.js";

const numberOf = (take) => take.batch.indexOf(take) + 1;

export const heading = (take) => [take.title, take.parent && take.action, take.batch.length > 1 && `take ${numberOf(take)}`].filter(Boolean).join(" · ");

export function facts(song) {
  const seed = song.settings.seed === undefined ? null : `seed ${song.settings.seed}`;
  const feel = { swing: "swing", swing16: "swung sixteenths" }[song.feel];
  const all = [song.genre && capitalised(song.genre), song.key, `${song.bpm} bpm`, song.meter, feel, counted(song.bars + song.bars_to_come, "bar"), seed];
  return all.filter(Boolean).join(" · ");
}

/** Buttons are reused, so that one which has the focus, or is half clicked, survives an update. */
export function listComparisons(element, shown, show) {
  const takes = shown.batch.map((take) => [take, shown.batch.length > 1 ? `Take ${numberOf(take)}` : shown.action.split(" ")[0]]);
  const all = shown.parent ? [[shown.parent, "Original"], ...takes] : takes;
  element.hidden = all.length < 2;
  while (element.children.length > all.length) element.lastChild.remove();
  all.forEach(([take, label], index) => {
    const button = element.children[index] ?? element.appendChild(make("button"));
    if (button.textContent !== label) button.textContent = label;
    button.onclick = () => show(take);
  });
  return all.map(([take]) => take);
}

export class HistoryEntry {
  constructor(take, show) {
    [this.title, this.facts, this.settings] = [make("strong"), make("span", { className: "hint" }), make("dl")];
    this.button = make("button", { onclick: () => show(take) }, this.title, this.facts);
    this.element = make("li", {}, this.button, make("details", {}, make("summary", {}, "Settings"), this.settings));
    this.take = take;
  }

  refresh(shown) {
    const { take } = this;
    this.button.ariaCurrent = take === shown;
    if (this.song === take.song && this.title.textContent === heading(take)) return;
    this.song = take.song;
    this.title.textContent = heading(take);
    this.facts.textContent = facts(take.song);
    const settings = Object.entries(take.song.settings);
    this.settings.parentElement.hidden = !settings.length;
    this.settings.replaceChildren(...settings.flatMap(([name, value]) => [make("dt", {}, capitalised(name)), make("dd", {}, value)]));
  }
}
