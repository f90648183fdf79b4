// Loaded before the page: hears what reaches the speakers, and notes when each sound is due.

window.ear = { starts: [], clicks: [] };

const connect = AudioNode.prototype.connect;
AudioNode.prototype.connect = function (target, ...rest) {
  if (target instanceof AudioDestinationNode) ear.analyser = connect.call(this, new AnalyserNode(this.context, { fftSize: 32768 }));
  return connect.call(this, target, ...rest);
};

for (const [kind, times] of [[AudioBufferSourceNode, ear.starts], [OscillatorNode, ear.clicks]]) {
  const start = kind.prototype.start;
  kind.prototype.start = function (when, offset = 0) {
    times.push(when - offset);
    start.apply(this, arguments);
  };
}

ear.peak = () => {
  const samples = new Float32Array(32768);
  ear.analyser?.getFloatTimeDomainData(samples);
  return samples.reduce((peak, sample) => Math.max(peak, Math.abs(sample)), 0);
};

/** The audio clock's time for each bar line that has been scheduled. */
ear.barLines = () => [...new Set(ear.starts.map((time) => time.toFixed(5)))].map(Number).sort((a, b) => a - b);
