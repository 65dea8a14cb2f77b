const PAUSE_MS = 80, TIMEOUT_MS = 3000, MESSAGE_MS = 6000, SILENT_SECONDS = 2;
const byId = (id) => document.getElementById(id);
const percent = (share) => `${Math.round(100 * share)}%`;
const seconds = () => performance.now() / 1000;
const sliders = [...document.querySelectorAll("input")];
const watched = new Set(), held = new Set();
let paused = false, heard = seconds(), clockOffset = null, messageTimer;

function say(text, failed = false) {
  Object.assign(byId("problem"), { textContent: text, className: failed ? "bad" : "" });
  clearTimeout(messageTimer);
  if (text) messageTimer = setTimeout(say, MESSAGE_MS, "");
}

async function act(name, value = "") {
  const pressed = clockOffset === null ? "" : `&pressed=${seconds() + clockOffset}`;
  try {
    const options = { method: "POST", signal: AbortSignal.timeout(3 * TIMEOUT_MS) };
    const reply = await fetch(`${name}?value=${value}${pressed}`, options);
    say((await reply.json()).detail, !reply.ok);
  } catch {
    say("The monitor does not answer.", true);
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
    setTimeout(resume, 5 * TIMEOUT_MS); // asking again drops a picture that is still on its way
    picture.src = `${name}?${Date.now()}`;
  }));
}

function show(state) {
  const top = state.prediction?.top ?? [];
  Object.assign(byId("headline"), { textContent: state.headline, className: state.tone });
  byId("guesses").textContent = top.map(([label, belief]) => `${label} ${percent(belief)}`).join(" · ");
  for (const id of ["purpose", "last", "score"]) byId(id).textContent = state[id];
  paused = Boolean(state.controls.paused);
  byId("paused").textContent = paused ? "Resume" : "Pause";
  for (const name of state.actions) (byId(name).closest("label") ?? byId(name)).hidden = false;
  for (const slider of sliders) {
    if (!held.has(slider)) slider.value = state.controls[slider.id] ?? 0;
    slider.nextElementSibling.textContent = percent(state.controls[slider.id] ?? 0);
  }
  state.pictures.forEach(watch);
}

async function poll() {
  const asked = seconds();
  let trouble = "no news from the rig";
  try {
    const state = await (await fetch("state", { signal: AbortSignal.timeout(TIMEOUT_MS) })).json();
    show(state);
    // It errs on the late side, so that no stop seems to precede the episode that it is for.
    [clockOffset, heard] = [state.time - asked, seconds() - state.age];
  } catch {
    [clockOffset, trouble] = [null, "no connection"];
  }
  const age = seconds() - heard, silent = age > SILENT_SECONDS;
  document.body.className = silent ? "silent" : "";
  if (silent) Object.assign(byId("headline"), { textContent: `${trouble} for ${Math.round(age)} s`, className: "bad" });
}

byId("stop").onclick = () => act("stop");
byId("next").onclick = () => act("next");
byId("paused").onclick = () => act("paused", !paused);
for (const slider of sliders) {
  slider.oninput = () => held.add(slider);
  slider.onchange = () => act(slider.id, slider.value).then(() => setTimeout(() => held.delete(slider), 300));
}
repeat(poll);
