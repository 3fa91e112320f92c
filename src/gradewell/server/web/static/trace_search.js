// Search within a trace. The server finds the spans and the words' spellings, which are marked here.

import { addressWith, choose, chosen, root, scrollTo, shownPanel } from "./chosen_span.js";
import { all, problemIn, request, word } from "./common.js";
import { filter, foldAll, idOf, rows, tree } from "./tree.js";

const PAUSE_MS = 250;
const MOST_MARKS = 5000;
const GAP = /[^\p{L}\p{N}]+/u;
const form = document.querySelector(".find");
const [box, output] = [form.elements.find, form.querySelector("output")];

let matches = JSON.parse(tree.dataset.matches);
let searched = box.value;
let stops = [];
let at = -1;
let timer, searching;

const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
// Markdown's signs between the words of a phrase are not drawn.
const patternOf = (spelling) =>
  (/\s/.test(spelling) && spelling.split(GAP).filter(Boolean).join("[^\\p{L}\\p{N}]*")) || escaped(spelling);

function* rangesIn(element, pattern) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  let [node, start] = [walker.nextNode(), 0];
  const place = (offset, isEnd) => {
    while (start + node.length < offset + !isEnd) [start, node] = [start + node.length, walker.nextNode()];
    return [node, offset - start];
  };
  for (const found of element.textContent.matchAll(pattern)) {
    const range = new Range();
    range.setStart(...place(found.index, false));
    range.setEnd(...place(found.index + found[0].length, true));
    yield range;
  }
}

function mark() {
  const sources = matches.spellings.toSorted((a, b) => b.length - a.length).map(patternOf);
  const pattern = new RegExp(sources.join("|"), "gu");
  const texts = matches.spans.length && sources.length ? all(".text, .markdown", shownPanel()) : [];
  const ranges = texts.flatMap((each) => [...rangesIn(each, pattern)]).slice(0, MOST_MARKS);
  CSS.highlights.set("match", new Highlight(...ranges));
  CSS.highlights.delete("current-match");
  // Each model call repeats the earlier messages, so a folded match is a stop only if it is alone.
  const open = ranges.filter((range) => !range.startContainer.parentElement.closest("details:not([open])"));
  stops = open.length ? open : ranges.slice(0, 1);
  at = -1;
  tell();
}

function tell() {
  const place = matches.spans.indexOf(chosen.id) + 1;
  const count = `${place ? `${place} / ` : ""}${matches.spans.length}`;
  const said = matches.spans.length ? output.dataset.found.replace("{}", count) : output.dataset.none;
  output.textContent = searched.trim() ? said : "";
}

function show(stop) {
  if (!stops[(at = stop)]) return;
  const { parentElement } = stops[at].startContainer;
  scrollTo(parentElement);
  // The element may be a long text, in a box that scrolls too.
  for (const frame of [parentElement.closest(".long"), shownPanel()].filter(Boolean)) {
    const offset = stops[at].getBoundingClientRect().top - frame.getBoundingClientRect().top;
    frame.scrollTop += offset - frame.clientHeight / 2;
  }
  CSS.highlights.set("current-match", new Highlight(stops[at]));
}

function spanBeside(step) {
  const { spans } = matches;
  if (spans.includes(chosen.id)) return spans.at((spans.indexOf(chosen.id) + step) % spans.length);
  const own = rows.findIndex((row) => idOf(row) === chosen.id);
  const others = step > 0 ? rows.slice(own) : rows.slice(0, own).reverse();
  const row = others.find((each) => each.matches(".found"));
  return row ? idOf(row) : spans.at(step > 0 ? 0 : -1);
}

async function move(step) {
  if (stops[at + step]) return show(at + step);
  const id = spanBeside(step);
  if (!id || !(await choose(id))) return;
  const isCutOff = !stops.length && id !== root && shownPanel().querySelector(".cut");
  if (isCutOff && !(await choose(id, { isWhole: true }))) return;
  show(step > 0 ? 0 : stops.length - 1);
}

function apply() {
  const found = new Set(matches.spans);
  for (const row of rows) row.classList.toggle("found", found.has(idOf(row)));
  if (found.size) foldAll(false);
  filter("search", found.size > 0 && ((row) => found.has(idOf(row))));
  mark();
}

async function search() {
  clearTimeout(timer);
  searching?.abort();
  const { signal } = (searching = new AbortController());
  const find = box.value;
  try {
    const response = await request(`/traces/${root}/matches?${new URLSearchParams({ find })}`, { signal });
    const problem = await problemIn(response);
    if (problem) return void (output.textContent = problem);
    [matches, searched] = [await response.json(), find];
  } catch {
    if (!signal.aborted) output.textContent = word("no-answer");
    return;
  }
  history.replaceState(null, "", addressWith({ find }));
  apply();
  await move(1);
}

box.addEventListener("input", (event) => {
  clearTimeout(timer);
  if (!event.isComposing) timer = setTimeout(search, PAUSE_MS);
});
box.addEventListener("compositionend", () => (timer = setTimeout(search, PAUSE_MS)));
box.addEventListener("keydown", (event) => {
  // Escape leaves the box. A browser would also empty it.
  if (event.key === "Escape") event.preventDefault();
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  if (box.value === searched) move(event.shiftKey ? -1 : 1);
  else search();
});
form.addEventListener("submit", (event) => event.preventDefault());
for (const button of all("[data-match]", form)) {
  button.addEventListener("click", () => move(Number(button.dataset.match)));
}
document.addEventListener("span-shown", mark);

let searchedTree = tree;
document.addEventListener("parts-replaced", () => {
  if (searchedTree === tree || !searched) return;
  [searchedTree, matches] = [tree, JSON.parse(tree.dataset.matches)];
  apply();
});

if (searched) {
  apply();
  show(0);
}
