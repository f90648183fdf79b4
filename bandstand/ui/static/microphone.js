// Record from the microphone, as a WAV file.

import { Refusal } from "./server.js";

const RATE = 22050;
// What helps a call harms a tune: these filters take a held note for noise.
const AS_IT_SOUNDS = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };

const refusal = (message) => new Refusal({ message, field: "source" });

/** Start recording. `file` resolves after `stop()`, or after `seconds` at the latest, without the first `skipped` seconds. */
export async function record(seconds, skipped) {
  if (!navigator.mediaDevices) throw refusal("A browser lends its microphone only to a page on https or on this computer.");
  const stream = await navigator.mediaDevices.getUserMedia({ audio: AS_IT_SOUNDS }).catch(({ name }) => {
    throw refusal(name === "NotAllowedError" ? "Allow this page to use the microphone, and try again." : "No microphone is free to record from.");
  });
  const recorder = new MediaRecorder(stream);
  const stop = () => recorder.stop();
  const timer = setTimeout(stop, 1000 * seconds);
  const file = new Promise((resolve) => (recorder.ondataavailable = ({ data }) => resolve(data))).then(async (blob) => {
    clearTimeout(timer);
    for (const track of stream.getTracks()) track.stop();
    const decoding = new OfflineAudioContext(1, 1, RATE).decodeAudioData(await blob.arrayBuffer());
    const sound = await decoding.catch(() => Promise.reject(refusal("Nothing was recorded.")));
    return wav(sound, Math.round(skipped * RATE));
  });
  await new Promise((resolve) => ((recorder.onstart = resolve), recorder.start()));
  return { stop, file };
}

/** Browsers record in formats that the server cannot read. */
function wav(sound, first) {
  const channels = Array.from({ length: sound.numberOfChannels }, (_, index) => sound.getChannelData(index).subarray(first));
  const samples = channels[0].map((_, at) => channels.reduce((sum, channel) => sum + channel[at], 0) / channels.length);
  const [words, halves] = [(...values) => new Uint32Array(values), (...values) => new Uint16Array(values)];
  const format = [words(16), halves(3, 1), words(RATE, 4 * RATE), halves(4, 32)]; // one channel of 32-bit floats
  const size = samples.byteLength;
  return new File(["RIFF", words(36 + size), "WAVEfmt ", ...format, "data", words(size), samples], "My recording.wav");
}
