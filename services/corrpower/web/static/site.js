// A button with data-copy="id" copies that element's text.
document.addEventListener("click", async ({target}) => {
  const button = target.closest("[data-copy]");
  if (!button) return;
  const source = document.getElementById(button.dataset.copy);
  const label = button.dataset.label ??= button.textContent;
  try {
    source.closest("details")?.setAttribute("open", "");
    await navigator.clipboard.writeText(source.value ?? source.innerText);
    button.textContent = "Copied";
  } catch { // browsers give the clipboard only to localhost and to HTTPS
    getSelection().selectAllChildren(source);
    button.textContent = "Selected: now copy it";
  }
  setTimeout(() => button.textContent = label, 2500);
});

// The second half of a double click may land on whatever the first half has brought up.
document.addEventListener("click", event => {
  if (event.detail > 1 && event.target.closest("button, a")) event.preventDefault();
}, true);
