// Clicks on a row, on the theme and language switches, and outside a menu.

import { all } from "./common.js";

document.addEventListener("click", (event) => {
  const { target } = event;
  for (const menu of all(".menu[open]")) if (!menu.contains(target)) menu.open = false;
  if (target.closest("[data-theme-switch]")) {
    const root = document.documentElement;
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const wanted = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    root.dataset.theme = wanted === system ? "" : wanted;
    document.cookie = `gradewell_theme=${root.dataset.theme}; path=/; max-age=31536000`;
  } else if (target.matches("[data-language]")) {
    document.cookie = `gradewell_language=${target.lang}; path=/; max-age=31536000; samesite=lax`;
    location.reload();
  } else if (!target.closest("a, button, label, input, .tick") && getSelection().isCollapsed) {
    const link = target.closest("tr")?.querySelector("a.open");
    if (link && (event.ctrlKey || event.metaKey)) open(link.href);
    else link?.click();
  }
});
