// Paint the part of the roll that is in view. `view` is { left, width, scale, ink, faint }, with scale in pixels a second.

import { fullSeconds } from "./clock.js";

const FONT = "system-ui, sans-serif";

function begin(canvas, view) {
  const height = canvas.clientHeight;
  [canvas.width, canvas.height] = [view.width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.translate(-view.left, 0);
  return [pen, height];
}

/** Every bar, or every second or fourth, as the zoom has room for. */
function markedBars(song, view) {
  const step = 2 ** Math.max(0, Math.ceil(Math.log2((30 * song.bars) / (song.lines.at(-1) * view.scale))));
  const marked = [];
  for (let bar = 0; bar < song.bars; bar += step) {
    const x = Math.round(song.lines[bar] * view.scale);
    if (x > view.left - 40 && x < view.left + view.width) marked.push([bar, x]);
  }
  return marked;
}

export function paintRuler(canvas, song, view) {
  const [pen, height] = begin(canvas, view);
  pen.textBaseline = "middle";
  pen.font = `600 12px ${FONT}`;
  for (const { name, letter, first, end } of song.sections) {
    const [left, right] = [song.lines[first] * view.scale, song.lines[end] * view.scale];
    if (right < view.left || left > view.left + view.width) continue;
    pen.save();
    pen.beginPath();
    pen.roundRect(left + 1, 3, right - left - 2, 20, 5);
    pen.fillStyle = `hsl(${(215 + 137 * letter) % 360} 65% 55% / 0.24)`;
    pen.fill();
    pen.clip();
    pen.fillStyle = view.ink;
    pen.fillText(name, Math.max(left, view.left) + 6, 13.5);
    pen.restore();
  }
  pen.fillStyle = view.ink;
  pen.font = `500 12px ${FONT}`;
  let free = -Infinity;
  for (const [seconds, symbol] of song.chords) {
    const x = seconds * view.scale + 4;
    if (x < free || x > view.left + view.width) continue; // no room at this zoom
    free = x + pen.measureText(symbol).width + 4;
    if (free > view.left) pen.fillText(symbol, x, height - 9);
  }
  pen.fillStyle = view.faint;
  pen.font = `10px ${FONT}`;
  for (const [bar, x] of markedBars(song, view)) {
    pen.fillRect(x, 28, 1, 10);
    pen.fillText(bar + 1, x + 4, 33.5);
  }
}

/** `selected` is the [first, end) of the bars chosen in this track, or null. */
export function paintLane(canvas, song, track, selected, view) {
  const [pen, height] = begin(canvas, view);
  const x = (bar) => song.lines[Math.min(bar, song.bars)] * view.scale;
  pen.fillStyle = view.faint;
  pen.globalAlpha = 0.16;
  for (const [, line] of markedBars(song, view)) pen.fillRect(line, 0, 1, height);
  for (const { first } of song.sections) pen.fillRect(Math.round(x(first)), 0, 2, height);
  pen.globalAlpha = 0.08;
  pen.fillRect(x(song.bars), 0, fullSeconds(song) * view.scale - x(song.bars), height);
  pen.fillStyle = track.colour;
  if (selected) {
    pen.globalAlpha = 0.22;
    pen.fillRect(x(selected[0]), 0, x(selected[1]) - x(selected[0]), height);
  }
  paintNotes(pen, height, track, view);
}

function paintNotes(pen, height, { notes, is_drum }, view) {
  const used = [...new Set(notes.pitches)].sort((a, b) => a - b);
  // Each drum has a row; pitches keep their intervals.
  const rowOf = new Map(used.map((pitch, index) => [pitch, is_drum ? index : pitch - used[0]]));
  const rows = rowOf.get(used.at(-1)) + 1;
  const step = Math.min((height - 12) / rows, is_drum ? 9 : 5);
  const [bottom, thickness] = [(height + rows * step) / 2, Math.max(step - 1, 2.5)];
  for (let note = 0; note < notes.starts.length; note++) {
    const left = notes.starts[note] * view.scale;
    if (left > view.left + view.width) break;
    const width = Math.max((is_drum ? 0.1 : notes.seconds[note]) * view.scale - 0.75, 1.5);
    if (left + width < view.left) continue;
    pen.globalAlpha = 0.5 + notes.velocities[note] / 254;
    pen.fillRect(left, bottom - (rowOf.get(notes.pitches[note]) + 1) * step, width, thickness);
  }
}
