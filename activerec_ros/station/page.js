const POLL_MS = 250, TIMEOUT_MS = 3000, NOTICE_MS = 10000, SETTLE_MS = 400;
const byId = (id) => document.getElementById(id);
const token = new URLSearchParams(location.search).get("token");
const pictureAt = (path) => `api/${path}?token=${encodeURIComponent(token)}`;
const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1).replace(/\.$/, "")}.`;
const correction = byId("correction");
const drawn = {};
let heard = performance.now(), question = null, askedAt = 0, noticeTimer;

// Labels and serial numbers only ever become text nodes.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Draws only what has changed, so that a poll takes no button from under a finger.
function whenChanged(name, content, draw) {
  const key = JSON.stringify(content);
  if (drawn[name] !== key) draw(content);
  drawn[name] = key;
}

async function request(method, path, body, timeout = TIMEOUT_MS) {
  const reply = await fetch(`api/${path}`, {
    method,
    headers: { Authorization: `Bearer ${token}` },
    body: body && JSON.stringify(body),
    signal: timeout ? AbortSignal.timeout(timeout) : null,
  }).catch(() => Promise.reject(new Error("the station does not answer")));
  const content = await reply.json();
  if (!reply.ok) throw new Error(content.detail);
  return content;
}

function notify(text) {
  Object.assign(byId("notice"), { textContent: text && sentence(text), hidden: !text });
  if (text) byId("notice").scrollIntoView({ block: "nearest" });
  clearTimeout(noticeTimer);
  if (text) noticeTimer = setTimeout(notify, NOTICE_MS, "");
}

async function act(path, body, timeout = 3 * TIMEOUT_MS) {
  notify("");
  try {
    const reply = await request("POST", path, body, timeout);
    if (reply?.detail) notify(reply.detail);
    return reply ?? {};
  } catch (error) {
    notify(error.message);
    return null;
  }
}

function headline(record) {
  if (record.reason === "stopped") return ["Stopped", ""];
  if (record.status === "fault") return ["Rig fault", "doubtful"];
  if (record.verdict === "pass") return [`PASS: ${record.label}`, "good"];
  if (record.verdict === "fail") return [record.label ? `FAIL: ${record.label}` : "FAIL", "bad"];
  if (record.label) return [record.label, "good"];
  if (record.reason === "no_part") return ["No part", "doubtful"];
  return record.status === "unknown" ? ["Not recognised", "bad"] : ["Not sure", "doubtful"];
}

function details(record) {
  return [
    new Date(record.time).toLocaleTimeString(),
    record.serial && `serial ${record.serial}`,
    record.verdict === "fail" && `expected ${record.expect}`,
    record.correction && `corrected to ${record.correction}`,
  ].filter(Boolean).join(" · ");
}

function showAnswer(state) {
  const [last] = state.recent, taught = state.parts.length > 0;
  const [text, tone] = last ? headline(last) : [taught ? "Ready" : "Nothing is taught", ""];
  const advice = taught ? "Put a part down, and press Start." : "Name a part under Parts, and press Teach.";
  Object.assign(byId("headline"), { textContent: text, className: text.length > 30 ? "long" : "" });
  byId("answer").className = `${last?.correction ? "" : tone} ${state.running ? "old" : ""}`;
  byId("explanation").textContent = last ? state.explanations[last.episode] : advice;
  byId("details").textContent = last ? details(last) : "";
  const pictured = state.pictured.includes(last?.episode);
  whenChanged("picture", pictured && last.episode, (episode) => {
    byId("picture").style.visibility = episode ? "" : "hidden";
    if (episode) byId("picture").src = pictureAt(`episodes/${episode}/picture`);
    byId("caption").textContent = !episode ? "" : last.reason === "differs" ? `Red: where it differs from ${last.guess}` : "Last view";
  });
}

function showTeaching({ teaching, cannot_teach, undo }) {
  whenChanged("question", teaching.question?.id ?? teaching.activity, () => {
    [question, askedAt] = [teaching.question, performance.now()];
    byId("dialogue").hidden = !(question || teaching.activity);
    byId("dialogue").className = question?.warns ? "warns" : "";
    byId("question").textContent = question?.text ?? `${teaching.activity}…`;
    for (const id of ["yes", "no"]) {
      byId(id).textContent = question?.[id] ?? "";
      byId(id).style.visibility = question ? "" : "hidden";
    }
    if (question) byId("dialogue").scrollIntoView({ block: "nearest" });
  });
  byId("answer").hidden = !byId("dialogue").hidden;
  byId("outcome").textContent = teaching.outcome || (cannot_teach && sentence(cannot_teach));
  if (teaching.outcome && drawn.wasTeaching) notify(teaching.outcome);
  drawn.wasTeaching = byId("answer").hidden;
  Object.assign(byId("undo"), { textContent: `Undo: ${undo}`, hidden: !undo });
}

function showParts(parts) {
  const expected = sessionStorage.expected ?? "", option = (value, text = value) => element("option", { value }, text);
  // A retired part stays chosen, and is refused, since "any" would let every part pass.
  const choices = new Set([...parts, expected].filter(Boolean));
  byId("expect").replaceChildren(option("", "any"), ...[...choices].map((part) => option(part)));
  byId("expect").value = expected;
  byId("labels").replaceChildren(...parts.map((part) => option(part)));
  byId("parts").replaceChildren(...parts.map((label) => element("li", {},
    element("span", {}, label),
    element("button", { className: "changes", onclick: () => act("retire", { label }) }, "Retire"),
  )));
}

function recentRow(record) {
  const [text, className] = headline(record);
  const row = element("li", {}, element("span", {}, element("b", { className }, text), element("small", {}, details(record))));
  const onclick = () => {
    row.append(Object.assign(correction, { hidden: false }));
    correction.dataset.episode = record.episode;
    byId("truth").focus();
  };
  if (record.status !== "fault") row.append(element("button", { onclick }, "That was wrong"));
  return row;
}

function show(state) {
  const teaching = Boolean(state.teaching.question || state.teaching.activity), busy = teaching || Boolean(state.running);
  byId("status").textContent = state.running ? `Looking: view ${state.running.views + 1}` : teaching ? "Teaching" : "Ready";
  byId("bundle").textContent = state.bundle ? `Bundle ${state.bundle}.` : "";
  byId("instruction").hidden = !state.instruction;
  byId("instruction").lastElementChild.textContent = state.instruction && sentence(state.instruction);
  showAnswer(state);
  showTeaching(state);
  whenChanged("parts", state.parts, showParts);
  whenChanged("warnings", [...state.problems, ...state.drift.map((drift) => drift.text)], (texts) =>
    byId("warnings").replaceChildren(...texts.map((text) => element("li", {}, sentence(text)))));
  if (correction.hidden) { // the list stands still while somebody types in it
    whenChanged("recent", state.recent.slice(0, 10), (records) => byId("recent").replaceChildren(...records.map(recentRow)));
  }
  byId("start").disabled = busy || !state.parts.length;
  for (const button of document.querySelectorAll(".changes")) {
    button.disabled = busy || (Boolean(state.cannot_teach) && !correction.contains(button));
  }
}

async function poll() {
  try {
    show(await request("GET", "state"));
    heard = performance.now();
    document.body.className = "";
  } catch (error) {
    document.body.className = "lost";
    byId("start").disabled = true;
    byId("status").textContent = `No news for ${Math.round((performance.now() - heard) / 1000)} s: ${error.message}`;
  }
}

function watchCamera() {
  const camera = byId("camera");
  return new Promise((resume) => {
    camera.onload = camera.onerror = ({ type }) => resume(camera.style.visibility = type === "load" ? "" : "hidden");
    setTimeout(resume, TIMEOUT_MS);
    camera.src = `${pictureAt("camera")}&at=${Date.now()}`;
  });
}

async function repeat(step) {
  for (;;) {
    if (!document.hidden) await step();
    await new Promise((resume) => setTimeout(resume, POLL_MS));
  }
}

function onSubmit(form, handle) {
  form.onsubmit = (event) => {
    event.preventDefault();
    handle();
  };
}

onSubmit(byId("call"), async () => {
  const serial = byId("serial").value;
  byId("start").disabled = true;
  byId("serial").value = "";
  const result = await act("identify", { expect: byId("expect").value || null, serial: serial || null }, 0);
  if (!result || result.status === "fault") byId("serial").value ||= serial; // it will be tried again
});
onSubmit(byId("teach"), async () => {
  if (await act("teach", { label: byId("name").value })) byId("name").value = "";
});
onSubmit(correction, async () => {
  if (await act("correct", { episode: correction.dataset.episode, label: byId("truth").value })) {
    [correction.hidden, byId("truth").value] = [true, ""];
  }
});
document.addEventListener("click", ({ target }) => {
  if (!correction.parentElement?.contains(target)) correction.hidden = true;
});
byId("expect").onchange = ({ target }) => (sessionStorage.expected = target.value); // it outlasts a reload
for (const id of ["stop", "home", "done", "undo"]) byId(id).onclick = () => act(id);
for (const id of ["yes", "no"]) {
  // The second tap of a double tap must not answer the question that follows.
  byId(id).onclick = ({ detail }) => {
    if (detail < 2 || performance.now() - askedAt > SETTLE_MS) act("answer", { question: question.id, yes: id === "yes" });
  };
}
repeat(poll);
repeat(watchCamera);
