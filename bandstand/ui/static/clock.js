// Convert between seconds and places. A place counts bars from 0, with a fraction, so it survives a change of tempo.

export function secondsAt(song, place) {
  const bar = Math.min(Math.floor(place), song.bars - 1);
  return song.lines[bar] + (place - bar) * barSeconds(song, bar);
}

export function placeAt(song, seconds) {
  const bar = Math.max(0, Math.min(song.lines.findLastIndex((line) => line <= seconds), song.bars - 1));
  return Math.max(0, Math.min(bar + (seconds - song.lines[bar]) / barSeconds(song, bar), song.bars));
}

export const barSeconds = (song, bar) => song.lines[bar + 1] - song.lines[bar];

/** How long the song is, or will be once it is written. */
export const fullSeconds = (song) => (song.lines.at(-1) * (song.bars + song.bars_to_come)) / song.bars;

export const clockTime = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
