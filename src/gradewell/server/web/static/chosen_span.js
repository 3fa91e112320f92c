// The chosen span: its row, its place in the URL, and its panel. The root's panel is the overview.

import { problemIn, request, word } from "./common.js";
import { idOf, reveal, rowOf, tree } from "./tree.js";

export let root = tree.dataset.root;
const [overview, panel] = ["overview", "span"].map((id) => document.getElementById(id));
const link = (name) => document.querySelector(`.chosen [data-${name}]`);

export const chosen = { id: idOf(tree.querySelector("[aria-selected]")), isRaw: Boolean(link("raw").ariaCurrent) };
export const shownPanel = () => (overview.hidden ? panel : overview);
let loading;

export function addressWith(changes) {
  const parameters = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(changes)) {
    if (value) parameters.set(name, value);
    else parameters.delete(name);
  }
  return `${tree.dataset.page}${parameters.size ? "?" : ""}${parameters}`;
}

async function load(id, view, signal) {
  panel.ariaBusy = "true";
  try {
    const response = await request(`/traces/${id}/span?view=${view}`, { signal });
    const problem = await problemIn(response);
    if (problem) panel.textContent = problem;
    else panel.innerHTML = await response.text();
  } catch {
    if (signal.aborted) return;
    panel.textContent = word("no-answer");
  }
  panel.ariaBusy = "false";
}

function select(row) {
  const before = tree.querySelector("[aria-selected]");
  before.removeAttribute("aria-selected");
  before.tabIndex = -1;
  row.ariaSelected = "true";
  row.tabIndex = 0;
  reveal(row);
  if (tree.contains(document.activeElement)) row.focus({ preventScroll: true });
}

// It returns false if another span was chosen meanwhile.
export async function choose(id, { isRaw = chosen.isRaw, isWhole = false } = {}) {
  const view = [isRaw && "raw", isWhole && "whole"].filter(Boolean).join("-");
  const address = addressWith({ span: id === root && tree.dataset.page.endsWith(id) ? "" : id, view });
  const isOverview = id === root && !isRaw;
  // A very long trace has several pages of rows.
  if (!rowOf(id) || (isOverview && isWhole)) {
    location.assign(address);
    return false;
  }
  Object.assign(chosen, { id, isRaw });
  select(rowOf(id));
  history.replaceState(null, "", address);
  link("raw").ariaCurrent = isRaw ? "true" : null;
  link("overview").ariaCurrent = isOverview ? "true" : null;
  loading?.abort();
  const { signal } = (loading = new AbortController());
  if (!isOverview) await load(id, view, signal);
  if (signal.aborted) return false;
  [overview.hidden, panel.hidden] = [!isOverview, isOverview];
  panel.scrollTop = 0;
  document.dispatchEvent(new Event("span-shown"));
  return true;
}

// The root of a running trace may arrive last.
document.addEventListener("parts-replaced", () => {
  if (root === tree.dataset.root) return;
  root = tree.dataset.root;
  choose(overview.hidden ? chosen.id : root);
});

export function scrollTo(element) {
  for (let fold = element; (fold = fold.parentElement.closest("details")); ) fold.open = true;
  element.scrollIntoView({ block: "center" });
}
