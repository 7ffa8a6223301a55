// Keys, and keeping the live part of a page fresh. Every page works without this file.

const REFRESH_MILLISECONDS = 2500;
const live = document.querySelector("[data-live]");
let rendered = live?.innerHTML;

function move(by) {
  const stops = [...document.querySelectorAll("[data-stop]")].filter((stop) => stop.checkVisibility());
  const at = stops.indexOf(document.activeElement);
  const next = at < 0 ? stops.find((stop) => stop.getBoundingClientRect().top >= 0) : stops[at + by];
  next?.focus();
}

function search() {
  const field = document.querySelector("[type=search]");
  if (field) field.select();
  else document.querySelector("[data-key='2']").click();
}

const KEYS = {
  "/": search,
  j: () => move(1),
  k: () => move(-1),
  "[": () => document.querySelector("[rel=prev]")?.click(),
  "]": () => document.querySelector("[rel=next]")?.click(),
};

document.addEventListener("keydown", (event) => {
  const isChord = event.ctrlKey || event.metaKey;
  if (event.target.matches("input, textarea, select")) {
    if (event.key === "Enter" && isChord) event.target.form.requestSubmit();
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const screen = [...document.querySelectorAll("[data-key]")].find((link) => link.dataset.key === event.key);
  const action = screen ? () => screen.click() : KEYS[event.key];
  if (action && !isChord && !event.altKey) {
    event.preventDefault();
    action();
  }
});

// Replacing the part would take away the focus or the selection.
function isInUse() {
  return live.querySelector(":focus-visible") || !getSelection().isCollapsed;
}

// This page as it is now, or null if the viewer has stopped. A later run on the same port refuses our token.
function currentPage() {
  return fetch(location.href)
    .then((reply) => (reply.status === 403 ? null : reply.text()))
    .catch(() => null);
}

async function refresh() {
  if (!document.hidden) {
    const text = await currentPage();
    document.getElementById("gone").hidden = text !== null;
    const fresh = new DOMParser().parseFromString(text ?? "", "text/html").querySelector("[data-live]");
    if (fresh && fresh.innerHTML !== rendered && !isInUse()) {
      rendered = fresh.innerHTML;
      const unfolded = new Set([...live.querySelectorAll("details[open]")].map((fold) => fold.id));
      for (const fold of fresh.querySelectorAll("details")) fold.open = unfolded.has(fold.id);
      live.replaceChildren(...fresh.childNodes);
    }
  }
  setTimeout(refresh, REFRESH_MILLISECONDS);
}

if (live) setTimeout(refresh, REFRESH_MILLISECONDS);

// A reload must not announce again what was done.
const address = new URL(location.href);
if (address.searchParams.has("done")) {
  address.searchParams.delete("done");
  address.searchParams.delete("count");
  history.replaceState(null, "", address);
}

// Unfold what the address points at, and bring its first match into view.
const target = document.getElementById(location.hash.slice(1));
for (let fold = target?.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
const match = (target ?? document).querySelector(":is(.exchange, .block) mark");
const isFirstVisit = performance.getEntriesByType("navigation")[0].type === "navigate";
if (match && isFirstVisit) addEventListener("load", () => match.scrollIntoView({ block: "center" }));
