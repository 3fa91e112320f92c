// The tree of spans: folding and filtering. Its rows are flat, and each knows its level.

import { all } from "./common.js";

export let tree, rows;
export const rowOf = (id) => document.getElementById(`s-${id}`);
export const idOf = (row) => row.id.slice(2);
export const parentOf = new WeakMap();

const CALLS = ".llm, .tool, .retriever, .embedding, .began";
const filters = new Map();
let kept = null;

function readRows() {
  tree = document.querySelector("[role=tree]");
  rows = all("[role=treeitem]", tree);
  const path = [];
  for (const row of rows) {
    parentOf.set(row, path[row.ariaLevel - 2]);
    path[row.ariaLevel - 1] = row;
  }
}

readRows();

// A running trace gets new rows. What the reader folded stays folded.
document.addEventListener("parts-replaced", () => {
  if (tree.isConnected) return;
  const folded = rows.filter((row) => row.ariaExpanded === "false");
  readRows();
  for (const { id } of folded) document.getElementById(id)?.setAttribute("aria-expanded", false);
  filter();
});

function redraw() {
  for (const row of rows) {
    const parent = parentOf.get(row);
    const isFolded = Boolean(parent) && (parent.hidden || parent.ariaExpanded === "false");
    const isHidden = isFolded || (kept !== null && !kept.has(row));
    if (row.hidden !== isHidden) row.hidden = isHidden;
  }
}

function keep(row) {
  for (; row && !kept.has(row); row = parentOf.get(row)) kept.add(row);
}

// Show only the rows that pass every test, and the rows above them.
export function filter(name, test) {
  if (test) filters.set(name, test);
  else filters.delete(name);
  const tests = [...filters.values()];
  kept = tests.length ? new Set() : null;
  if (kept) rows.filter((row) => row === rows[0] || tests.every((each) => each(row))).forEach(keep);
  redraw();
}

export function fold(row, isFolded) {
  if (row.ariaExpanded) row.ariaExpanded = String(!isFolded);
  redraw();
}

export function foldAll(isFolded) {
  for (const row of rows.slice(1)) if (row.ariaExpanded) row.ariaExpanded = String(!isFolded);
  document.querySelector("[data-fold-all]")?.setAttribute("aria-pressed", isFolded);
  redraw();
}

export function reveal(row) {
  if (row.hidden) {
    for (let above = parentOf.get(row); above; above = parentOf.get(above)) above.ariaExpanded = "true";
    if (kept) keep(row);
    redraw();
  }
  row.scrollIntoView({ block: "nearest" });
}

export function shownBeside(row, step) {
  let at = rows.indexOf(row) + step;
  while (rows[at]?.hidden) at += step;
  return rows[at];
}

// A button that is on or off. One with a name stays so for the next trace.
function toggle(selector, act, name) {
  const button = document.querySelector(selector);
  const set = (isOn) => {
    button.ariaPressed = String(isOn);
    if (name) sessionStorage.setItem(name, isOn);
    act(isOn);
  };
  button?.addEventListener("click", () => set(button.ariaPressed !== "true"));
  if (button && name && sessionStorage.getItem(name) === "true") set(true);
}

toggle("[data-calls-only]", (isOn) => filter("calls", isOn && ((row) => row.matches(CALLS))), "calls only");
toggle("[data-fold-all]", foldAll);
toggle("[data-wide]", () => {});
