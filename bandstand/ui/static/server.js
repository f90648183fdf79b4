// Talk to the studio's routes.

/** Something that the visitor should be told, beside `field` where there is one. */
export class Refusal extends Error {
  name = "Refusal";

  constructor({ message, field }) {
    super(message);
    this.field = field;
  }
}

const lost = () => new Refusal({ message: "The server cannot be reached. Check the connection and try again." });

export async function request(path, body) {
  const isJson = body && !(body instanceof Blob);
  const settings = isJson ? { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } } : { body };
  const url = new URL(`../${path}`, import.meta.url);
  const response = await fetch(url, { method: body ? "POST" : "GET", ...settings }).catch(() => null);
  if (!response?.ok) throw lost();
  if (response.headers.has("Bandstand-Refusal")) throw new Refusal(await response.json());
  return response;
}

export const ask = async (path, body) => (await request(path, body)).json();

/** The messages of a running job. */
export async function* follow(path, body) {
  const reader = (await request(path, body)).body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const { value, done } = await reader.read().catch(() => Promise.reject(lost()));
    if (done) return;
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const message of lines.map((line) => JSON.parse(line))) {
      if (message.refusal) throw new Refusal(message.refusal);
      yield message;
    }
  }
}

export async function download(path, body) {
  const response = await request(path, body);
  const link = document.createElement("a");
  link.download = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
