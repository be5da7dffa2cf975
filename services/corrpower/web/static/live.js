// Keeps a page current. The server renders whole pages; of those that are fetched here, each
// element with data-live takes the place of the one with its id.

const served = new Map([...document.querySelectorAll("[data-live]")].map(own => [own.id, own.innerHTML]));
const FOCUSABLE = "a, button, select, summary, [tabindex]";
const pause = milliseconds => new Promise(resume => setTimeout(resume, milliseconds));

/** Leaves alone what has not changed, and keeps the focus, what is unfolded and how far it is scrolled. */
function fill(id, html) {
  const part = document.getElementById(id);
  if (!part || served.get(id) === html) return;
  served.set(id, html);
  const all = selector => [...part.querySelectorAll(selector)];
  const focusable = all(FOCUSABLE), focused = focusable.indexOf(document.activeElement);
  const states = all("details, .scroll").map(({open, scrollLeft, scrollTop}) => ({open, scrollLeft, scrollTop}));
  part.innerHTML = html;
  all("details, .scroll").forEach((own, place) => Object.assign(own, states[place]));
  // Only on its like, or Enter might press Resume where it was meant for Cancel.
  const like = own => focused >= 0 && own.tagName === focusable[focused].tagName
    && (own.matches(".scroll") || own.textContent === focusable[focused].textContent);
  [all(FOCUSABLE)[focused], ...all(FOCUSABLE)].find(own => own && like(own))?.focus({preventScroll: true});
}

/** Fetches a page and takes its parts. If that fails, the element `place` says why. */
async function load(address, place, body) {
  const complain = html => fill(place, `<div class="box bad">${html}</div>`);
  let reply, page;
  try {
    reply = await fetch(address, {method: body ? "POST" : "GET", body, headers: {Accept: "text/html"}});
    page = new DOMParser().parseFromString(await reply.text(), "text/html");
  } catch {
    return complain("The service does not answer.");
  }
  if (page.getElementById("token")) {
    const login = reply.url.split("?")[0];
    return complain(`You are signed out. <a href="${login}" target="_blank">Sign in</a> in a new tab, then carry on here.`);
  }
  if (reply.redirected) return location.assign(reply.url);
  const parts = page.querySelectorAll("[data-live]");
  if (!parts.length) return complain(page.getElementById("failure")?.innerHTML ?? "The service does not answer.");
  parts.forEach(part => fill(part.id, part.innerHTML));
  return true;
}

/** Takes at most a quarter of the server's time, and none while the page is not seen. */
async function repeat(step, milliseconds) {
  for (;;) {
    const start = performance.now();
    if (!document.hidden) await step();
    await pause(Math.max(milliseconds, 3 * (performance.now() - start)));
  }
}

const followed = document.querySelector("[data-follow]");
if (followed) {
  const loaded = new Map();
  pause(1000).then(() => repeat(async () => {
    if (!await load(followed.dataset.follow, "trouble") || !served.get("trouble")) return;
    fill("trouble", "");
    loaded.clear(); // they may have met the same trouble
  }, 1000));
  repeat(async () => {
    for (const {href, dataset: {part}} of document.querySelectorAll("[data-part]")) {
      if (loaded.get(part) === href) continue;
      await load(href, part);
      loaded.set(part, href);
    }
  }, 200);
}

// A form with data-answer stays on the screen whatever goes wrong, and so does what was typed.
for (const form of document.querySelectorAll("form[data-answer]")) {
  let sending = Promise.resolve(), pressed = false;
  form.addEventListener("submit", event => {
    event.preventDefault();
    if (pressed) return;
    pressed = Boolean(event.submitter);
    const body = new URLSearchParams(new FormData(form, event.submitter));
    sending = sending.then(async () => {
      const answer = document.getElementById(form.dataset.answer);
      answer.ariaBusy = true;
      await load(form.action, answer.id, body);
      answer.ariaBusy = false;
      if (!event.submitter) return;
      pressed = false;
      answer.scrollIntoView({block: "nearest"});
    });
  });
}
