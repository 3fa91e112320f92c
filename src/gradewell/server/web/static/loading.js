// Slow or rarely used parts are loaded when they become visible.

import { all, problemIn, request } from "./common.js";

async function load(place) {
  if (!place.dataset.load || place.closest("details:not([open])")) return;
  const address = place.dataset.load;
  place.dataset.load = "";
  place.ariaBusy = "true";
  try {
    const response = await request(address);
    const problem = await problemIn(response);
    if (problem) place.textContent = problem;
    else place.innerHTML = await response.text();
    loadParts(place);
  } catch {
    place.dataset.load = address;
  }
  place.ariaBusy = "false";
}

export const loadParts = (within) => all("[data-load]", within).forEach(load);
document.addEventListener("toggle", (event) => loadParts(event.target), true);
// The server gets a large experiment's texts ready while the person types.
document.addEventListener("focusin", ({ target }) => {
  for (const address of target.dataset?.prepare?.match(/\S+/g) ?? []) request(address).catch(() => {});
});
loadParts();
