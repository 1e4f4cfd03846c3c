// The buttons of a list's rows, and the question that comes before what cannot be undone.

import { $, element, say } from "./dom.js";

// A click that is the second of a double click is never meant for what has appeared since the first.
const isRepeat = (event) => event.detail > 1;

export const about = (name, { message }) => (message.startsWith(`${name} `) ? message : `${name}: ${message}`);

// What `work` throws is shown in `problem`, after the `name` of what it was working on.
export function action(label, name, problem, work) {
  const button = element("button", { class: "quiet" });
  let busy = false;
  button.onclick = async (event) => {
    if (busy || isRepeat(event)) return;
    busy = true;
    say(problem);
    try {
      await work();
    } catch (error) {
      say(problem, about(name, error));
    }
    busy = false;
    // The keyboard must not lose its place with the button.
    if (button.classList.contains("absent")) Object.assign(button.closest("li, tr"), { tabIndex: -1 }).focus({ preventScroll: true });
  };
  // One that does not apply keeps its room, so that its neighbours stay where they are.
  button.offer = (applies, text = label) => {
    button.classList.toggle("absent", !applies);
    say(button, text);
    button.ariaLabel = `${text} ${name}`;
  };
  return button;
}

// Whether the dialog was closed by the button that has a value.
export function answered(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(Boolean(dialog.returnValue))));
}

export function confirmed(question, consequence, yes) {
  say($("confirm-title"), question);
  say($("confirm-text"), consequence);
  say($("confirm-yes"), yes);
  return answered($("confirm-dialog"));
}

for (const dialog of [$("confirm-dialog"), $("move-dialog"), $("lexicon-dialog"), $("import-dialog")]) {
  // Such a click neither answers, nor takes the focus. In a field it still selects a word.
  for (const type of ["mousedown", "click"]) {
    dialog.addEventListener(type, (event) => isRepeat(event) && !event.target.matches("input") && event.preventDefault());
  }
}
