// Build elements and fill forms. Text only ever enters the page as text.

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** A copy of one of the page's templates. */
export function stamp(name) {
  return document.querySelector(`#studio template[data-name=${name}]`).content.firstElementChild.cloneNode(true);
}

/** The elements under `root` that have a data-part, by that name. */
export function parts(root) {
  return Object.fromEntries([...root.querySelectorAll("[data-part]")].map((part) => [part.dataset.part, part]));
}

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export const isPressed = (button) => button.ariaPressed === "true";

/** Options from values, or from [value, label] pairs. */
export function options(values) {
  return values.map((value) => (Array.isArray(value) ? new Option(value[1], value[0]) : new Option(capitalised(value), value)));
}

/** Select `value`, adding it where the list lacks it, as with an upload's rare meter. */
export function choose(select, value) {
  select.value = value;
  if (select.selectedIndex < 0) select.append(new Option(value, value, false, true));
}

/** List the instruments for a track. The list is built on first use: a file may have 128 tracks. */
export function offerInstruments(select, track, choices) {
  const names = track.is_drum ? choices.kits : choices.instruments;
  select.replaceChildren(new Option(track.instrument, track.program));
  select.onfocus = select.onpointerdown = () => {
    select.onfocus = select.onpointerdown = null;
    select.replaceChildren(...options(names));
    choose(select, String(track.program));
  };
}

export function chip(name, value, label, colour, checked = false) {
  const box = make("input", { type: "checkbox", name, value, checked });
  const element = make("label", { className: "chip" }, box, make("span", {}, label));
  element.style.setProperty("--colour", colour);
  return element;
}

export const ticked = (root, name) => [...root.querySelectorAll(`input[name=${name}]:checked`)].map((box) => box.value);

export function clearMistakes(form) {
  for (const note of form.querySelectorAll(".mistake")) note.remove();
  for (const field of form.querySelectorAll("[aria-invalid]")) field.ariaInvalid = null;
}

/** Show an error beside the field that it names, or else by the form's button. */
export function showMistake(form, error) {
  clearMistakes(form);
  const holders = [...form.querySelectorAll("[data-field]")];
  const holder = holders.find((field) => field.dataset.field.split(" ").includes(error.field));
  const note = make("p", { className: "mistake", role: "alert" }, error.message);
  (holder ?? form.querySelector(".submit:not([hidden] *)") ?? form).append(note);
  if (holder?.matches("label")) holder.control.ariaInvalid = "true";
  holder?.closest("details")?.setAttribute("open", "");
  return note;
}

/** Run `action`, showing in `form` whatever it refuses. */
export async function attempt(form, action) {
  clearMistakes(form);
  try {
    await action();
  } catch (error) {
    if (error.name !== "Refusal") throw error;
    showMistake(form, error).scrollIntoView({ block: "nearest" });
  }
}

export function onSubmit(form, action) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(form, () => action(form.elements));
  });
}

/** Wire a tab list to its panels, with the arrow keys. Returns a function that opens a tab by its panel's id. */
export function tabs(list, onOpen = () => {}) {
  const buttons = [...list.children];
  const panel = (button) => button.getAttribute("aria-controls");
  const open = (id) => {
    for (const button of buttons) {
      const isOpen = panel(button) === id;
      button.ariaSelected = isOpen;
      button.tabIndex = isOpen ? 0 : -1;
      document.getElementById(panel(button)).hidden = !isOpen;
    }
    onOpen(id);
  };
  buttons.forEach((button, index) => {
    button.onclick = () => open(panel(button));
    button.onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!step) return;
      const next = buttons.at((index + step) % buttons.length);
      next.focus();
      open(panel(next));
    };
  });
  open(panel(buttons[0]));
  return open;
}
