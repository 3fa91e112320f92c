// Keeps the ticks of a `form[data-selection]` across pages, filters and updates, in this tab.

import { all } from "./common.js";

const storageKey = (form) => `selection ${form.dataset.selection}`;
const stored = (form) => new Set(JSON.parse(sessionStorage.getItem(storageKey(form)) ?? "[]"));
const boxesOf = (form) => [...form.elements].filter((x) => x.matches("[name=ticked][type=checkbox]"));

let lastBox = null;

function draw(form) {
  const [chosen, boxes] = [stored(form), boxesOf(form)];
  for (const box of boxes) box.checked = chosen.has(box.value);
  const listed = new Set(boxes.map((box) => box.value));
  for (const field of all("[name=ticked][type=hidden]", form)) field.remove();
  for (const value of [...chosen].filter((each) => !listed.has(each))) {
    const field = { type: "hidden", name: "ticked", value };
    form.append(Object.assign(document.createElement("input"), field));
  }
  const ticked = boxes.filter((box) => box.checked).length;
  for (const box of all("[data-tick-all]", form)) {
    box.checked = ticked > 0 && ticked === boxes.length;
    box.indeterminate = ticked > 0 && ticked < boxes.length;
  }
  for (const count of all("[data-selected]", form)) {
    const text = chosen.size ? count.dataset.selected.replace("{}", chosen.size) : "";
    if (count.textContent !== text) count.textContent = text;
  }
}

const drawAll = () => all("form[data-selection]").forEach(draw);

// The boxes that a click sets. With Shift, they are all from the one clicked before.
function reachedBy(box, isRange) {
  const boxes = boxesOf(box.form);
  if (box.matches("[data-tick-all]")) return boxes;
  const ends = [boxes.indexOf(lastBox), boxes.indexOf(box)];
  const hasRange = isRange && ends[0] >= 0;
  return hasRange ? boxes.slice(Math.min(...ends), Math.max(...ends) + 1) : [box];
}

document.addEventListener("click", ({ target, shiftKey }) => {
  if (!target.matches("[name=ticked], [data-tick-all]") || !target.form?.dataset.selection) return;
  const chosen = stored(target.form);
  for (const { value } of reachedBy(target, shiftKey)) chosen[target.checked ? "add" : "delete"](value);
  lastBox = target;
  sessionStorage.setItem(storageKey(target.form), JSON.stringify([...chosen]));
  draw(target.form);
});

document.addEventListener("reset", ({ target }) => {
  if (!target.dataset.selection) return;
  sessionStorage.removeItem(storageKey(target));
  draw(target);
});

document.addEventListener("parts-replaced", drawAll);
addEventListener("pageshow", drawAll);
drawAll();
