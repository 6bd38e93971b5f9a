// The Compare tab. The server draws everything and escapes all text from the logs. This keeps the
// choices in the URL, swaps in what was drawn, and asks whether the logs have changed.

const HASH_KEY = "compare";
const LEAST_PAUSE_MS = 3000;
const LONGEST_PAUSE_MS = 60_000;
// Where a look at the logs is slow, it is made less often.
const PAUSE_PER_LOOK = 20;
const OTHERS_DELAY_MS = 150;
const REACH_PIXELS = 10;
const SKELETON = `
  <details id="sidebar" open><summary>Controls</summary><div id="controls"></div></details>
  <div id="content"><main id="main"></main><div id="others"></div></div>
  <div id="tooltip" role="tooltip" hidden></div>`;

const byId = (id) => document.getElementById(id);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const lastDrawn = new Map();
let choices = choicesInUrl();
let version = null;
let latestDrawing = 0;

export async function render() {
  await loadStyle();
  document.body.innerHTML = SKELETON;
  followTheme();
  followWidth();
  document.addEventListener("change", onChange);
  document.addEventListener("click", onClick);
  document.addEventListener("pointermove", onPoint);
  listenForReloads();
  await draw();
  keepPolling();
}

function loadStyle() {
  const link = Object.assign(document.createElement("link"), { rel: "stylesheet", href: "tab.css" });
  document.head.append(link);
  return new Promise((resolve) => (link.onload = link.onerror = resolve));
}

function followTheme() {
  const body = parent.document.body;
  const copy = () =>
    document.documentElement.classList.toggle("dark", body.classList.contains("dark-mode"));
  new MutationObserver(copy).observe(body, { attributeFilter: ["class"] });
  copy();
}

function followWidth() {
  const narrow = matchMedia("(max-width: 700px)");
  narrow.onchange = () => (byId("sidebar").open = !narrow.matches);
  narrow.onchange();
}

// TensorBoard keeps one value for each key of the hash, so all choices share one key.
function choicesInUrl() {
  return new URLSearchParams(new URLSearchParams(parent.location.hash.slice(1)).get(HASH_KEY) ?? "");
}

function choose() {
  const parts = parent.location.hash.slice(1).split("&");
  const kept = parts.filter((part) => !part.startsWith(`${HASH_KEY}=`));
  if (choices.toString()) kept.push(`${HASH_KEY}=${encodeURIComponent(choices)}`);
  const url = new URL(parent.location.href);
  url.hash = kept.join("&");
  parent.history.replaceState(parent.history.state, "", url);
  draw();
}

function onChange({ target }) {
  if (target.name === "tag") {
    for (const name of ["mode", "split", "margin"]) choices.delete(name);
  }
  if (["over", "across"].includes(target.name)) {
    for (const name of ["baseline", "hide", "open"]) choices.delete(name);
  }
  // An empty box would bring back the saved study's budget.
  const value = target.value || (target.name === "at" ? "none" : "");
  if (value) choices.set(target.name, value);
  else choices.delete(target.name);
  choose();
}

function onClick({ target }) {
  const button = target.closest("button");
  if (!button) return;
  const { answer, toggle, name } = button.dataset;
  if (answer) {
    choices.append("answer", answer);
  } else if (toggle) {
    const names = new Set(choices.getAll(toggle));
    if (!names.delete(name)) names.add(name);
    choices.delete(toggle);
    for (const each of names) choices.append(toggle, each);
  } else {
    choices = new URLSearchParams();
  }
  choose();
}

// A curve is too thin to hit, so the nearest one above or below the pointer counts.
function onPoint({ target, clientX, clientY }) {
  const offsets = [...Array(REACH_PIXELS).keys()].flatMap((offset) => [offset, -offset]);
  const near = target.closest("svg")
    ? offsets.map((offset) => document.elementFromPoint(clientX, clientY + offset))
    : [];
  const mark = near.find((each) => each?.matches(".curve, circle, use")) ?? target.closest(".band");
  document.querySelector(".pointed")?.classList.remove("pointed");
  const tooltip = byId("tooltip");
  tooltip.hidden = !mark;
  if (!mark) return;
  mark.classList.add("pointed");
  // The browser would show the title a second time.
  mark.ariaLabel ??= mark.textContent;
  mark.replaceChildren();
  tooltip.textContent = mark.ariaLabel;
  tooltip.style.left = `${Math.max(0, Math.min(clientX + 12, innerWidth - tooltip.offsetWidth))}px`;
  tooltip.style.top = `${clientY + 16}px`;
}

async function get(route) {
  const response = await fetch(route);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function draw() {
  const drawing = ++latestDrawing;
  const query = choices.toString();
  byId("content").ariaBusy = "true";
  try {
    const view = await get(`view?${query}`);
    if (drawing !== latestDrawing) return;
    show("main", view.main);
    byId("content").ariaBusy = "false";
    if (view.is_reading) return await draw();
    version = view.version;
    show("controls", view.controls);
    // A value that was refused stays in its box, so that it can be mended.
    for (const box of document.querySelectorAll("input")) {
      if (choices.has(box.name)) box.defaultValue = choices.get(box.name);
    }
    for (const link of document.querySelectorAll("[data-format]")) {
      link.href = `download?${query}&format=${link.dataset.format}`;
    }
    // The other scalars take longest, so they wait in case another choice follows at once.
    await pause(OTHERS_DELAY_MS);
    if (drawing !== latestDrawing) return;
    const others = view.has_others ? await get(`others?${query}`) : { html: "" };
    if (drawing === latestDrawing) show("others", others.html);
  } catch (error) {
    if (drawing === latestDrawing) showFailure(error);
  }
}

// Replaces a part of the page, but keeps the focus and whatever was unfolded.
function show(id, html) {
  if (lastDrawn.get(id) === html) return;
  lastDrawn.set(id, html);
  const part = byId(id);
  const focused = part.contains(document.activeElement) && document.activeElement.id;
  const folds = [...part.querySelectorAll("details")];
  part.innerHTML = html;
  for (const fold of folds) byId(fold.id)?.toggleAttribute("open", fold.open);
  if (focused) (byId(focused) ?? part.querySelector("button"))?.focus({ preventScroll: true });
}

function showFailure(error) {
  version = null;
  show("main", '<p class="message" role="alert"></p>');
  show("others", "");
  byId("main").firstChild.textContent = `The comparison could not be loaded. ${error.message}`;
  byId("content").ariaBusy = "false";
}

async function poll() {
  const isVisible = !document.hidden && innerWidth > 0 && frameElement?.offsetParent !== null;
  if (!isVisible) return;
  // While the server is away, what was drawn stays.
  const news = await get("poll").catch(() => null);
  if (news && news.version !== version) await draw();
}

async function keepPolling() {
  let lookMs = 0;
  for (;;) {
    await pause(Math.min(LONGEST_PAUSE_MS, Math.max(LEAST_PAUSE_MS, PAUSE_PER_LOOK * lookMs)));
    const started = performance.now();
    await poll();
    lookMs = performance.now() - started;
  }
}

// TensorBoard's reload button and its timer send a message, which must be answered.
function listenForReloads() {
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = ({ data }) => {
    const { type, id, isReply } = JSON.parse(data);
    if (isReply) return;
    port1.postMessage(JSON.stringify({ type, id, payload: null, error: null, isReply: true }));
    if (type.endsWith("DataReloaded")) poll();
  };
  parent.postMessage("experimental.bootstrap", location.origin, [port2]);
}
