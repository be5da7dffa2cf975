// Numbers the lines, checks the spec as it is typed, and keeps what was typed for this tab.

const box = document.getElementById("spec"), numbers = box.previousElementSibling;
const restored = document.getElementById("restored"), draft = `draft of ${box.dataset.origin}`;
let waiting;

function changed(delay) {
  const lines = box.value.split("\n");
  numbers.textContent = lines.map((_, place) => place + 1).join("\n");
  box.rows = Math.min(Math.max(lines.length + 1, 12), 24);
  clearTimeout(waiting);
  waiting = setTimeout(() => box.form.requestSubmit(), delay);
}

box.addEventListener("scroll", () => numbers.scrollTop = box.scrollTop);
box.addEventListener("input", () => {
  changed(500);
  sessionStorage.setItem(draft, box.value);
});
box.form.addEventListener("submit", () => clearTimeout(waiting));

restored.addEventListener("click", ({target}) => {
  if (!target.matches("button")) return;
  sessionStorage.removeItem(draft);
  box.value = box.defaultValue;
  restored.hidden = true;
  box.focus();
  changed(0);
});

box.form.addEventListener("click", ({target}) => {
  const line = Number(target.dataset.line);
  if (!line) return;
  const lines = box.value.split("\n").slice(0, line), end = lines.join("\n").length;
  box.focus();
  box.setSelectionRange(end - lines.at(-1).length, end);
  box.scrollTop = (line - 4) * parseFloat(getComputedStyle(box).lineHeight);
});

box.value = sessionStorage.getItem(draft) ?? box.value;
restored.hidden = box.value === box.defaultValue;
changed(0);
