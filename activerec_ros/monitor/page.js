const PAUSE_MS = 80;
const byId = (id) => document.getElementById(id);
const percent = (share) => `${Math.round(100 * share)}%`;
const sliders = [...document.querySelectorAll("input")];
const watched = new Set();
let paused = false;

async function act(name, value = "") {
  try {
    const reply = await fetch(`${name}?value=${value}`, { method: "POST" });
    byId("problem").textContent = reply.ok ? "" : await reply.text();
  } catch {
    byId("problem").textContent = "The monitor does not answer.";
  }
}

// Asks again only once the last answer is in, and not while the tab is hidden.
async function repeat(step) {
  for (;;) {
    if (!document.hidden) await step();
    await new Promise((resume) => setTimeout(resume, PAUSE_MS));
  }
}

function watch(name) {
  if (watched.has(name)) return;
  watched.add(name);
  const picture = byId(name);
  picture.hidden = false;
  repeat(() => new Promise((resume) => {
    picture.onload = picture.onerror = resume;
    picture.src = `${name}?${Date.now()}`;
  }));
}

function show(state) {
  const top = state.prediction?.top ?? [];
  byId("headline").textContent = state.headline;
  byId("guesses").textContent = top.map(([label, belief]) => `${label} ${percent(belief)}`).join(" · ");
  byId("score").textContent = state.score;
  paused = Boolean(state.controls.paused);
  byId("paused").textContent = paused ? "Resume" : "Pause";
  for (const name of state.actions) (byId(name).closest("label") ?? byId(name)).hidden = false;
  for (const slider of sliders) {
    if (slider !== document.activeElement) slider.value = state.controls[slider.id] ?? 0;
    slider.nextElementSibling.textContent = percent(state.controls[slider.id] ?? 0);
  }
  state.pictures.forEach(watch);
  document.querySelectorAll("img").forEach((picture) => (picture.style.opacity = 1));
}

function showLoss() {
  byId("headline").textContent = "no connection";
  byId("guesses").textContent = "";
  document.querySelectorAll("img").forEach((picture) => (picture.style.opacity = 0.3));
}

byId("stop").onclick = () => act("stop");
byId("next").onclick = () => act("next");
byId("paused").onclick = () => act("paused", !paused);
for (const slider of sliders) slider.oninput = () => act(slider.id, slider.value);
repeat(() => fetch("state").then((reply) => reply.json()).then(show, showLoss));
