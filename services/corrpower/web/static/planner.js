// The server renders all that is shown. This sends it the fields, and puts its reply in place.
const form = document.getElementById("planner"), outcome = document.getElementById("outcome");
const byId = id => document.getElementById(id);
const all = selector => [...form.querySelectorAll(selector)];
const margins = () => all("[name$=_values]");
let waiting = null, sending = false, started = null, timer;

// One request at a time, so that replies cannot overtake each other.
async function send(action = "") {
  clearTimeout(timer);
  waiting = action || waiting || "";
  if (sending) return;
  [action, waiting, sending] = [waiting, null, true];
  const body = new URLSearchParams(new FormData(form));
  body.set("tests", body.getAll("tests").join());
  body.set("action", action);
  try {
    const reply = await fetch(form.action, {method: "POST", body});
    if (reply.redirected || reply.status === 401) return location.reload(); // signed out
    const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
    show(fresh.getElementById("outcome"), action);
    byId("offline").textContent = "";
    abandon(body, action);
  } catch {
    byId("offline").textContent = "The service does not answer; trying again.";
    byId("answer").replaceChildren(byId("offline").textContent);
    timer = setTimeout(send, 2000, action);
  }
  sending = false;
  if (waiting !== null) send(waiting);
}

// Work that this tab has started ends when its fields change, or nothing would show that it runs.
function abandon(body, action) {
  const {address, state} = outcome.dataset;
  if (started && started.address !== address) {
    started.body.set("action", "stop");
    fetch(form.action, {method: "POST", body: started.body});
  }
  const ours = action === "start" || started?.address === address;
  started = ours && state === "running" ? {address, body} : null;
}

function show(fresh, action) {
  // Back leads to the last question that was answered, not through every keystroke.
  const {address, state} = outcome.dataset, moved = fresh.dataset.address !== address;
  const kept = margins().map(field => field.value);
  if (moved || `${kept}` !== `${history.state}`) {
    history[moved && state === "done" ? "pushState" : "replaceState"](kept, "", fresh.dataset.address);
  }
  Object.assign(outcome.dataset, fresh.dataset);
  const focused = byId("answer").contains(document.activeElement) && document.activeElement;
  for (const part of [...fresh.children]) {
    if (!byId(part.id).isEqualNode(part)) patch(byId(part.id), part);
  }
  if (focused && !focused.isConnected) byId("answer").focus({preventScroll: true});
  const invalid = settle();
  if (action === "start" && invalid) {
    invalid.closest("details")?.setAttribute("open", "");
    invalid.focus();
  } else if (action === "start" || (focused && state !== outcome.dataset.state)) {
    byId("answer").focus({preventScroll: true});
    const {top} = byId("answer").getBoundingClientRect();
    if (top < 0 || top > innerHeight / 2) byId("answer").scrollIntoView();
  }
}

// What has not changed stays, so that a click on Stop is not lost while the progress moves.
function patch(shown, fresh) {
  const [before, after] = [shown, fresh].map(part => [...part.childNodes]);
  if (before.length !== after.length) return shown.replaceChildren(...after);
  before.forEach((node, i) => node.isEqualNode(after[i]) || node.replaceWith(after[i]));
}

// Marks the fields at fault, returns the first, and keeps asking while work goes on.
function settle() {
  const problems = JSON.parse(outcome.dataset.problems);
  for (const slot of all(".error[id$=-error]")) {
    const name = slot.id.replace("-error", "");
    slot.textContent = problems[name] ?? "";
    form.querySelector(`[name=${name}]`).setAttribute("aria-invalid", name in problems);
  }
  const spoken = [...outcome.querySelectorAll("[data-spoken]")].map(part => part.textContent).join(" ");
  if (byId("spoken").textContent !== spoken) byId("spoken").textContent = spoken;
  if (outcome.dataset.state === "running") timer = setTimeout(send, 150);
  return form.querySelector("[aria-invalid=true]");
}

function unfold() {
  for (const part of all("[data-when]")) {
    const conditions = Object.entries(JSON.parse(part.dataset.when));
    part.hidden = !conditions.every(([name, values]) => values.includes(form.elements[name].value));
  }
}

async function readPilot(part, changed) {
  const [picker, column, values, note] = ["[type=file]", "select", "[type=hidden]", "[role=status]"]
    .map(selector => part.querySelector(selector));
  const file = picker.files[0], turn = part.turn = Symbol();
  if (!file) return;
  if (changed === picker) column.replaceChildren();
  values.value = "";
  note.textContent = "Reading…";
  const query = new URLSearchParams({name: file.name, column: column.value});
  for (const field of part.querySelectorAll("[data-reading]")) query.set(field.dataset.reading, field.value);
  const found = file.size > picker.dataset.limit
    ? {error: `${file.name} is over ${picker.dataset.limit / 1e6} MB; save only the columns that you need.`}
    : await fetch(`${form.action}/pilot?${query}`, {method: "POST", body: file})
      .then(reply => reply.json()).catch(() => ({}));
  if (part.turn !== turn) return;
  if (found.columns) column.replaceChildren(new Option("Choose…", ""), ...found.columns.map(name => new Option(name, name)));
  else if (!found.values) found.error ??= "The file could not be sent; choose it again.";
  values.value = found.values ?? "";
  note.textContent = found.error ?? found.note ?? "";
  note.classList.toggle("error", "error" in found);
  if (found.error) part.querySelector("details").open = true; // most ask for one of its fields
  send();
}

form.addEventListener("input", ({target}) => {
  if (target.closest(".pilot")) return;
  if (target.name === "question" && target.value === "test" && all("[name=tests]:checked").length < 2) {
    for (const box of all("[data-usual]")) box.checked = true;
  }
  unfold();
  clearTimeout(timer);
  timer = setTimeout(send, 40);
});
form.addEventListener("change", ({target}) => {
  if (target.closest(".pilot")) readPilot(target.closest(".pilot"), target);
});
form.addEventListener("submit", event => {
  event.preventDefault();
  send("start");
});
outcome.addEventListener("click", ({target}) => target.id === "stop" && send("stop"));
addEventListener("popstate", () => location.reload());

// A pilot's values are not in the address, so the tab's history keeps them over a reload.
const lost = margins().filter((field, i) => !field.value && (field.value = history.state?.[i] ?? ""));
settle();
if (lost.length) send();
