// Keyboard shortcuts.

import { all } from "./common.js";
import { move } from "./rows.js";

// A box that has had no focus yet would take new text before its own.
function typeIn(box) {
  box.focus();
  if (box.matches("textarea") && !box.selectionEnd) box.selectionStart = box.value.length;
}

function press(control) {
  const fold = control.closest("details");
  if (fold) fold.open = true;
  if (control.matches("summary")) typeIn(fold.querySelector("textarea, select, input:not([type=hidden])"));
  else if (control.matches("input, textarea")) typeIn(control);
  else control.click();
}

function inBox(event, box) {
  if (event.key !== "Enter") return;
  const { enter, noEnter } = box.dataset;
  if (noEnter !== undefined) box.blur();
  else if (enter) document.getElementById(enter).click();
  else if ((event.ctrlKey || event.metaKey) && !box.matches("[data-draft]")) {
    box.form.querySelector("button:not([type=button])").click();
  } else return;
  event.preventDefault();
}

document.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  const isTyping = event.target.matches("textarea, select, input:not([type=checkbox])");
  if (event.key === "Escape") {
    if (isTyping) event.target.blur();
    return all(".menu[open]").forEach((menu) => menu.removeAttribute("open"));
  }
  if (isTyping) return inBox(event, event.target);
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  // With a Korean layout, `event.key` of the P key is ㅔ.
  const key = /^[ -~]$/.test(event.key) ? event.key : event.code.replace(/^Key/, "").toLowerCase();
  const control = all("[data-key]").find((each) => each.dataset.key === key);
  if (control && !event.repeat) press(control);
  else if (!control && (key === "j" || key === "k")) move(key === "j" ? 1 : -1);
  else if (!control && key === "x") event.target.closest("tr")?.querySelector(".tick input")?.click();
  else return;
  event.preventDefault();
});
