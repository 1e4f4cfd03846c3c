// Choosing a trained engine in the other views.

import { call } from "../api.js";
import { offer } from "../dom.js";

// Offers the engines that have a live version, and gives them. With none, the select's label is hidden.
export async function offerEngines(select, ...preferred) {
  const { engines } = await call("v1/engines").catch(() => ({ engines: [] }));
  const usable = engines.filter(({ live }) => live !== null);
  offer(select, [["", "Standard"], ...usable.map(({ name, source, target }) => [name, `${name} (${source} → ${target})`])], ...preferred, select.value);
  select.parentElement.hidden = !usable.length;
  return usable;
}
