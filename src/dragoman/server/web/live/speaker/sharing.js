// The speaker's panel of links: the listeners', and the projector's.

import { $, byName, copy, offer, say } from "../../dom.js";

const SETTINGS = ["language", "size", "lines", "background"];

let talk = null;

function showProjectorLink() {
  const settings = SETTINGS.map((name) => [name, $(`projector-${name}-choice`).value]).filter(([, value]) => value);
  const link = `${talk.link.split("#")[0]}#${new URLSearchParams([["projector", talk.id], ...settings])}`;
  $("projector-link").value = $("open-projector").href = link;
}

// `target` is the projector's language until another is chosen. `own` is the number of this page's connections.
export function showSharing(found, target, own) {
  const isNew = found.id !== talk?.id;
  talk = found;
  const others = Math.max(0, talk.listeners - own);
  say($("listeners"), `${others} ${others === 1 ? "listener" : "listeners"}. Each picks their own language.`);
  if (!isNew) return;
  $("link").value = talk.link;
  $("qr").src = `v1/talks/${talk.id}/qr`;
  const local = ["localhost", "127.0.0.1", "[::1]"].includes(new URL(talk.link).hostname);
  say($("local-link"), local ? "This link works only on this computer. For other devices, open this page by an address that they can reach." : "");
  offer($("projector-language-choice"), [["", "As spoken"], ...byName(talk.languages)], target);
  showProjectorLink();
}

export function toggleSharing(open) {
  $("sharing").hidden = !open;
  $("share").ariaExpanded = String(open);
  if (open) $("sharing").scrollIntoView({ block: "nearest" });
}

for (const name of SETTINGS) $(`projector-${name}-choice`).onchange = showProjectorLink;
for (const [field, button] of [[$("link"), $("copy-link")], [$("projector-link"), $("copy-projector")]]) {
  field.onfocus = () => field.select();
  button.onclick = () => copy(field.value, button);
}
