// Edits an example in its row of the list.

import { all, problemIn, request, word } from "./common.js";
import { discard, hasDraft } from "./drafts.js";

const editorOf = (row) => (row.nextElementSibling?.matches(".editor") ? row.nextElementSibling : null);

async function openEditor(link) {
  const row = link.closest("tr");
  if (editorOf(row)) return editorOf(row);
  const editor = Object.assign(document.createElement("tr"), { className: "editor" });
  const cell = Object.assign(editor.insertCell(), { colSpan: row.cells.length });
  row.after(editor);
  try {
    const response = await request(`${link.pathname}?in_place`);
    const problem = await problemIn(response);
    if (problem) cell.textContent = problem;
    else cell.innerHTML = await response.text();
  } catch {
    cell.textContent = word("not-loaded");
  }
  const back = editor.querySelector("[name=back]");
  if (back) back.value = location.pathname + location.search;
  else link.addEventListener("click", () => editor.remove(), { once: true });
  return editor;
}

function closeEditor(editor) {
  const form = editor.querySelector("form");
  const question = form.querySelector("[data-cancel]").dataset.question;
  if (hasDraft(form.getAttribute("action")) && !confirm(question)) return;
  discard(form);
  editor.previousElementSibling.querySelector("a.open").focus();
  editor.remove();
}

document.addEventListener("click", async (event) => {
  const { target } = event;
  if (target.matches(".editor [data-cancel]")) return closeEditor(target.closest(".editor"));
  if (!target.matches("[data-edits]") || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const editor = await openEditor(target);
  (editor.querySelector("[name^=outputs]") ?? editor.querySelector("textarea"))?.focus();
});

const bulk = document.getElementById("bulk");
const allThatMatch = bulk?.querySelector(".matching input");

document.addEventListener("click", ({ target }) => {
  if (!bulk || target.form !== bulk) return;
  // A tick can't be taken out of all that match, so the ticks count again.
  if (target.matches("[name=ticked], [data-tick-all]")) allThatMatch.checked = false;
  if (!target.dataset.confirm) return;
  // The question says how many, because some may be on other pages.
  const size = bulk.querySelector(allThatMatch.checked ? ".matching" : "[data-selected]");
  target.dataset.question ??= target.dataset.confirm;
  target.dataset.confirm = `${size.textContent.trim()}\n${target.dataset.question}`;
});

let decided;
document.getElementById("one")?.addEventListener("submit", ({ submitter }) => {
  if (submitter?.closest("tr")) decided = submitter;
});

// A ticked example stays ticked under its new revision, unless it was removed.
document.addEventListener("saved", ({ target, detail }) => {
  const pressed = target.id === "one" ? decided : target.closest(".editor")?.previousElementSibling;
  const box = pressed?.closest("tr").querySelector("[name=ticked]:checked");
  const [page, revision] = detail.then?.split("#e-") ?? [];
  if (target.id === "one") detail.then = page; // the list stays where it is
  if (!box) return;
  box.click();
  box.value = revision ?? "";
  if (box.value) box.click();
});

for (const link of all("[data-edits]")) if (hasDraft(link.pathname)) openEditor(link);
