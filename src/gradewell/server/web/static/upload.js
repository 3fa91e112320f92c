// The drop zone. A file may land anywhere on the page, since a miss would make the browser open it.

const zone = document.querySelector(".drop-zone");
const chooser = zone.querySelector("input");

function onDrag(event) {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  zone.classList.toggle("over-it", event.type === "dragover");
  if (event.type !== "drop") return;
  if (event.dataTransfer.files.length !== 1) {
    chooser.form.querySelector(".reply").textContent = zone.dataset.oneFile;
    return chooser.form.querySelector(".reply").classList.add("error");
  }
  chooser.files = event.dataTransfer.files;
  chooser.dispatchEvent(new Event("input", { bubbles: true }));
}

for (const name of ["dragover", "dragleave", "drop"]) document.addEventListener(name, onDrag);
