// Keys that work anywhere outside a text field: space, undo and redo, escape.

export function bindShortcuts(result) {
  // Someone who tabbed to a button expects space to press it. Someone who clicked it expects space to play.
  let isTabbing = false;
  document.addEventListener("pointerdown", () => (isTabbing = false));
  const playsOn = (event) => {
    const isTyping = event.target.matches("textarea, input:not([type])");
    const isPressable = event.target.matches("button, summary, select, input:not([type=range])");
    return event.key === " " && result.take && !isTyping && !(isTabbing && isPressable);
  };
  document.addEventListener("keyup", (event) => playsOn(event) && event.preventDefault());
  document.addEventListener("keydown", (event) => {
    isTabbing ||= event.key === "Tab";
    if (playsOn(event)) {
      event.preventDefault();
      if (!event.repeat) result.play.click();
    } else if (!result.take || event.target.matches("textarea, input:not([type])")) {
      return;
    } else if ((event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "z") {
      event.preventDefault();
      (event.shiftKey ? result.redo : result.undo).click();
    } else if (event.key === "Escape") {
      result.select(null);
    }
  });
}
