// The piano roll: a lane for each track, with scrolling, zoom, the playhead, seeking and dragging to select.

import { fullSeconds, placeAt, secondsAt } from "./clock.js";
import { make, parts } from "./dom.js";
import { paintLane, paintRuler } from "./paint.js";

const DRAG_PIXELS = 5;
const BAR_PIXELS = { least: 44, most: 600 }; // the least that a song opens at; the most that zoom reaches

export class Roll {
  selection = null; // { first, end, tracks }
  #lanes = [];
  #scale = 1;
  #isDirty = false;
  #headPixels = 0;

  constructor(element, { onSeek, onSelect }) {
    Object.assign(this, parts(element), { element, onSeek, onSelect });
    const repaint = () => (this.#isDirty = true);
    element.addEventListener("scroll", repaint);
    new ResizeObserver(repaint).observe(element);
    new MutationObserver(repaint).observe(document.body, { attributeFilter: ["class"] }); // light and dark
    element.addEventListener("pointerdown", (event) => event.target.matches("canvas") && !event.button && this.#drag(event));
    element.addEventListener("wheel", (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      this.zoom(event.deltaY < 0 ? 1.15 : 1 / 1.15);
    }, { passive: false });
    this.ruler.onkeydown = (event) => {
      const bar = Number(this.ruler.ariaValueNow) - 1;
      const to = { ArrowLeft: bar - 1, ArrowRight: bar + 1, Home: 0, End: this.song.bars - 1 }[event.key];
      if (to === undefined) return;
      event.preventDefault();
      onSeek(Math.max(0, Math.min(to, this.song.bars - 1)));
    };
  }

  get #width() {
    return this.element.clientWidth - this.corner.offsetWidth;
  }

  /** `strips` are the mixer's controls, one beside each lane. */
  setStrips(strips) {
    this.#lanes = strips.map(() => make("canvas", { ariaHidden: "true" }));
    this.lanes.replaceChildren(...strips.map((strip, index) => make("div", { className: "lane" }, strip, this.#lanes[index])));
  }

  show(song, isNew) {
    this.song = song;
    this.ruler.ariaValueMax = song.bars;
    if (isNew) {
      this.#scale = (BAR_PIXELS.least * song.bars) / song.lines.at(-1);
      this.element.scrollTo(0, 0);
    }
    this.#isDirty = true;
  }

  select(selection) {
    this.selection = selection;
    this.#isDirty = true;
  }

  zoom(factor) {
    const middle = (this.element.scrollLeft + this.#width / 2) / this.#scale;
    this.#scale = Math.min(this.#scale * factor, (BAR_PIXELS.most * this.song.bars) / this.song.lines.at(-1));
    this.#paint();
    this.element.scrollLeft = middle * this.#scale - this.#width / 2;
  }

  /** Called on every frame. Only the playhead moves, unless something has changed. */
  frame(place) {
    if (this.#isDirty) this.#paint();
    const x = secondsAt(this.song, Math.min(place, this.song.bars)) * this.#scale;
    if (x === this.#headPixels) return;
    const isInView = (pixels) => pixels >= this.view.left && pixels <= this.view.left + this.view.width;
    // Turn the page with the playhead, but leave alone someone who has scrolled away from it.
    const hasJumped = Math.abs(x - this.#headPixels) > 20;
    if (!isInView(x) && (isInView(this.#headPixels) || hasJumped)) this.element.scrollLeft = x - 20;
    this.#headPixels = x;
    this.playhead.style.translate = `${x}px`;
    this.ruler.ariaValueNow = Math.min(Math.floor(place) + 1, this.song.bars);
  }

  #paint() {
    const [song, width] = [this.song, this.#width];
    if (width <= 0) return;
    this.#isDirty = false;
    this.#scale = Math.max(this.#scale, width / fullSeconds(song));
    this.element.style.setProperty("--song-width", `${Math.floor(fullSeconds(song) * this.#scale)}px`);
    this.element.style.setProperty("--view-width", `${width}px`);
    const [ink, faint] = [this.element, this.corner].map((element) => getComputedStyle(element).color);
    this.view = { left: this.element.scrollLeft, width, scale: this.#scale, ink, faint };
    paintRuler(this.ruler, song, this.view);
    const { first, end, tracks = [] } = this.selection ?? {};
    this.#lanes.forEach((lane, index) => {
      paintLane(lane, song, song.tracks[index], tracks.includes(index) ? [first, end] : null, this.view);
    });
  }

  #drag(down) {
    const canvas = down.target;
    const placeOf = ({ clientX }) => {
      return placeAt(this.song, (clientX - canvas.getBoundingClientRect().left + this.element.scrollLeft) / this.#scale);
    };
    const laneOf = ({ clientY }) => Math.max(0, this.#lanes.findLastIndex((lane) => lane.getBoundingClientRect().top <= clientY));
    const [startPlace, startLane] = [placeOf(down), laneOf(down)];
    let hasMoved = false;
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = (move) => {
      hasMoved ||= Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) > DRAG_PIXELS;
      if (!hasMoved) return;
      const box = canvas.getBoundingClientRect();
      this.element.scrollLeft += Math.max(move.clientX - box.right, 0) + Math.min(move.clientX - box.left, 0);
      const bars = [startPlace, placeOf(move)].map((place) => Math.min(Math.floor(place), this.song.bars - 1));
      const isCovered = (lane) => canvas === this.ruler || (lane - startLane) * (lane - laneOf(move)) <= 0;
      this.select({ first: Math.min(...bars), end: Math.max(...bars) + 1, tracks: [...this.#lanes.keys()].filter(isCovered) });
    };
    canvas.onlostpointercapture = () => (canvas.onpointermove = canvas.onpointerup = null);
    canvas.onpointerup = () => (hasMoved ? this.onSelect(this.selection) : this.onSeek(startPlace));
  }
}
