// Replaces parts of the open page with those of a newly fetched one, and keeps the reader's place.

import { all } from "./common.js";
import { loadParts } from "./loading.js";

const PARTS = "[data-list], [data-live]";

// Each part as the server sent it. What the reader opened or ticked since is no difference.
const sent = new WeakMap(all(PARTS).map((part) => [part, part.innerHTML]));

export const pageIn = async (response) =>
  new DOMParser().parseFromString(await response.text(), "text/html");

function isInUse(part) {
  const selection = getSelection();
  const isSelected = !selection.isCollapsed && part.contains(selection.anchorNode);
  const isTyping = part.querySelector(":is(textarea, select, input:not([type=checkbox])):focus");
  return isSelected || isTyping || part.querySelector(".menu[open]");
}

function replace(part, fresh) {
  const controls = () => all("a, input, summary", part);
  const identity = (each) =>
    each.closest("[data-row]")?.dataset.row.concat(each.tagName) ??
    each.getAttribute("href") ??
    each.value ??
    each.parentElement.id;
  const focused = controls().includes(document.activeElement) && identity(document.activeElement);
  const sideways = all(".scroll", part).map((each) => each.scrollLeft);
  const nameOf = (fold) => fold.id || fold.firstElementChild.textContent;
  const folds = Map.groupBy(all("details:not(.menu)", part), nameOf);
  for (const fold of all("details", fresh)) fold.open = folds.get(nameOf(fold))?.shift()?.open ?? fold.open;
  // What was loaded into a part stays until it is loaded again.
  for (const place of all("[data-load][id]", fresh)) {
    const loaded = document.getElementById(place.id);
    if (loaded) place.replaceChildren(...loaded.childNodes);
  }
  part.replaceChildren(...fresh.childNodes);
  all(".scroll", part).forEach((each, at) => (each.scrollLeft = sideways[at] ?? 0));
  controls().find((each) => identity(each) === focused)?.focus({ preventScroll: true });
}

// With `gently`, a part that the reader is using is left for the next time.
export function replaceParts(page, { gently = false } = {}) {
  for (const part of all(PARTS)) {
    const fresh = page.getElementById(part.id);
    if (!fresh || fresh.innerHTML === sent.get(part) || (gently && isInUse(part))) continue;
    sent.set(part, fresh.innerHTML);
    replace(part, fresh);
  }
  loadParts();
  document.dispatchEvent(new Event("parts-replaced"));
}
