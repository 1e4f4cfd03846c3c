// The form in the row of an XML file, for which the server must be told what to translate.

import { element } from "./dom.js";

export const NEEDS_RULES = "Say what to translate in this XML: name its elements, or choose ITS rules.";

// Such a refusal names the command's option.
export const asksForRules = (error) => error?.status === 400 && /\s--its\b/.test(error.message);

// What was given for the last file, since the next is usually of the same kind.
let lastNames = "";

// `send` gets the fields for the job.
export function rulesForm(send) {
  const names = element("input", { placeholder: "name, description, img@alt", autocapitalize: "off", spellcheck: "false" });
  const rules = element("input", { type: "file" });
  const node = element("form", { class: "controls rules", hidden: "", submit },
    element("label", {}, "Elements", names), element("label", {}, "ITS rules", rules), element("button", {}, "Translate"));

  function submit(event) {
    event.preventDefault();
    const listed = names.value.split(/[\s,<>]+/).filter(Boolean);
    if (!listed.length && !rules.files.length) return names.focus();
    lastNames = names.value;
    send({ element: listed, its: [...rules.files] });
  }

  names.onfocus = () => (names.value ||= lastNames);
  return node;
}
