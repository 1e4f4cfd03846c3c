// Looking up the talk that a link names.

import { call } from "../../api.js";
import { pause } from "../../dom.js";

// The talk, or null if there is none or it is no longer `wanted`. `onState` gets a feed's states meanwhile.
export async function findTalk(id, wanted, onState) {
  onState("connecting");
  // Anything else would be taken for another of the server's paths.
  if (!/^\w+$/.test(id)) return onState("gone"), null;
  while (wanted()) {
    const found = await call(`v1/talks/${id}`, { timeout: 7 }).catch((error) => error);
    if (!wanted()) break;
    if (found.id) return found;
    if (found.status === 404) return onState("gone"), null;
    onState(found.status === 429 ? "crowded" : "lost");
    await pause(Math.max(2, found.wait ?? 0));
  }
  return null;
}
