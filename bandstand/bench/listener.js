// Loaded before the page: notes the click on Compose, and when each sound is due.

window.listener = { clicked: null, firstSound: null, barLines: [] };
addEventListener("submit", () => (listener.clicked = performance.now()), true);

const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (when, offset = 0) {
  listener.firstSound ??= performance.now() + 1000 * Math.max(when - this.context.currentTime, 0);
  listener.barLines.push(when - offset);
  start.apply(this, arguments);
};
