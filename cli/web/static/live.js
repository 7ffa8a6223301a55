// The one way to refresh a page, and the one way to send a form. Both bring the page up to date in place.
// Every page works without this file.

const MIN_WAIT_MS = 2500; // between refreshes
const MAX_WAIT_MS = 15_000;
const WAIT_PER_COST = 10; // a page that is slow to make is asked for less often
const TIMEOUT_MS = 20_000;
const OUTCOME_PARAMETERS = ["done", "count"]; // arguments that tell of an outcome, and are no part of a view's address

const page = document.getElementById("main");
const trouble = document.getElementById("trouble");
const outcome = document.getElementById("outcome");
const pauseButton = document.getElementById("pause");
let isPaused = false;
let isSending = false;
let formsSent = 0;

// Keeping the reader's place

// Whether a field has the focus, or a value that the reader has changed.
function isInUse(field) {
  if (field === document.activeElement) return true;
  if (field.matches("select")) return [...field.options].some((option) => option.selected !== option.defaultSelected);
  return field.matches("[type=checkbox]") ? field.checked !== field.defaultChecked : field.value !== field.defaultValue;
}

function isInView(element) {
  const box = element.getBoundingClientRect();
  return element.checkVisibility() && box.bottom > 0 && box.top < innerHeight;
}

// What must stay where it is on the screen, best first. At the top of an untouched page, new rows may come into view.
function anchors() {
  const selection = getSelection();
  const held = [selection.isCollapsed ? null : selection.anchorNode.parentElement, document.activeElement];
  const inUse = held.filter((element) => element && page.contains(element) && isInView(element));
  if (scrollY === 0) return inUse;
  const inView = [...page.querySelectorAll("[id], [id] > *")].filter(isInView);
  const startsInView = inView.filter((element) => element.getBoundingClientRect().top >= 0);
  return [...inUse, ...startsInView, ...inView.reverse()];
}

// Updates the page to match the document `fresh`, and keeps the scroll position, open folds and fields in use.
function show(fresh) {
  const places = anchors().map((element) => [element, element.getBoundingClientRect().top]);
  Idiomorph.morph(page, fresh.getElementById("main"), {
    callbacks: {
      beforeNodeMorphed: (node) => !(node.matches?.("textarea, select, input:not([type=hidden])") && isInUse(node)),
      beforeAttributeUpdated: (name) => name !== "open",
    },
  });
  document.title = fresh.title;
  const [anchor, top] = places.find(([element]) => element.checkVisibility()) ?? [];
  if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - top);
}

// Asking the viewer

// Shows the message whose id is `kind`, or none, and sets the pause button to match.
function showStatus(kind) {
  for (const line of trouble.children) line.hidden = line.id !== kind;
  if (kind && kind !== "paused") pauseButton.dataset.state = "off";
  else pauseButton.dataset.state = isPaused ? "paused" : "live";
  pauseButton.textContent = { off: "Not live", paused: "Paused", live: "Live" }[pauseButton.dataset.state];
}

// Returns the `fresh` page and its `address`, or else the kind of `trouble`, with the viewer's own `cause` if it gave one.
async function ask(address, options) {
  try {
    const reply = await fetch(address, options);
    if (reply.status === 403) return { trouble: "stopped" }; // a later run on the same port refuses our token
    const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
    if (reply.ok) return { fresh, address: new URL(reply.url) };
    return { trouble: "failed", cause: fresh.getElementById("cause")?.textContent.trim() ?? reply.statusText };
  } catch (error) {
    return { trouble: error.name === "TimeoutError" ? "silent" : "stopped" };
  }
}

async function refresh() {
  const formsBefore = formsSent;
  const reply = await ask(location.href, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (isPaused || formsSent !== formsBefore) return; // it may show what a form has changed since
  const saysSoAlready = reply.trouble === "failed" && page.querySelector("#cause");
  if (reply.fresh) show(reply.fresh);
  trouble.querySelector("#failed span").textContent = reply.cause ?? "";
  showStatus(saysSoAlready ? undefined : reply.trouble);
}

async function refreshIfDue() {
  if (!document.hidden && !isPaused && !isSending) await refresh();
}

// Refreshes the page if that is due, and schedules the next refresh.
async function keepFresh() {
  const started = performance.now();
  await refreshIfDue();
  const wait = WAIT_PER_COST * (performance.now() - started);
  setTimeout(keepFresh, Math.min(Math.max(wait, MIN_WAIT_MS), MAX_WAIT_MS));
}

setTimeout(keepFresh, MIN_WAIT_MS);
document.addEventListener("visibilitychange", refreshIfDue);
pauseButton.hidden = false;
pauseButton.addEventListener("click", () => {
  isPaused = !isPaused;
  showStatus(isPaused ? "paused" : undefined);
  refreshIfDue();
});

// Forms

// Returns the address without the named parameters, and with the rest sorted.
function withoutParameters(address, names) {
  const shorter = new URL(address);
  for (const name of names) shorter.searchParams.delete(name);
  shorter.searchParams.sort();
  return shorter;
}

function isThisView(address) {
  const [here, there] = [location.href, address].map((each) => withoutParameters(each, [...OUTCOME_PARAMETERS, "at"]));
  return here.pathname === there.pathname && here.search === there.search;
}

function announce(text, tone) {
  outcome.replaceChildren(Object.assign(document.createElement("p"), { className: `toast ${tone}`, textContent: text }));
}

// Posts a form, then shows the reply in place, or goes to it if it is another view.
async function send(form, button) {
  const address = button?.hasAttribute("formaction") ? button.formAction : form.getAttribute("action");
  const reply = await ask(address, { method: "POST", body: new URLSearchParams(new FormData(form, button)) });
  if (reply.trouble) {
    announce(reply.cause ?? "The viewer did not answer, so that may not have been done.", "bad");
    if (!reply.cause) showStatus(reply.trouble);
    return;
  }
  form.reset();
  if (!isThisView(reply.address)) {
    location.assign(reply.address);
    await new Promise((resolve) => addEventListener("pagehide", resolve, { once: true }));
    return;
  }
  const focused = stops().findLastIndex((stop) => stop.compareDocumentPosition(form) & Node.DOCUMENT_POSITION_FOLLOWING);
  show(reply.fresh);
  outcome.replaceChildren(...reply.fresh.getElementById("outcome").children);
  // The button is gone, so the keyboard goes on from the item that now stands in its place.
  if (document.activeElement === document.body) (stops()[focused] ?? stops().at(-1))?.focus({ preventScroll: true });
}

// The items that the keys j and k move between.
function stops() {
  return [...page.querySelectorAll("[data-stop]")];
}

document.addEventListener("submit", async (event) => {
  if (event.target.getAttribute("method") !== "post") return;
  event.preventDefault();
  if (isSending) return;
  isSending = true;
  formsSent += 1;
  announce("Working…", "busy");
  try {
    await send(event.target, event.submitter);
  } finally {
    isSending = false;
  }
});

// By the second click of a double click, another button may stand under the pointer.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[method=post] button")) event.preventDefault();
  if (outcome.contains(event.target)) outcome.replaceChildren();
});

// A reload must not announce again what was done.
if (new URL(location.href).searchParams.has("done")) history.replaceState(null, "", withoutParameters(location.href, OUTCOME_PARAMETERS));

// A half-written note waits in this tab while the reader looks at another page.
function drafts() {
  return page.querySelectorAll("textarea[data-draft]");
}

for (const field of drafts()) {
  field.value = sessionStorage.getItem(field.dataset.draft) ?? field.value;
  sessionStorage.removeItem(field.dataset.draft);
}
addEventListener("pagehide", () => {
  for (const field of drafts()) {
    if (field.value !== field.defaultValue) sessionStorage.setItem(field.dataset.draft, field.value);
  }
});
