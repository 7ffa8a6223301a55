// Keys, and opening a page at the line that a search showed. Every page works without this file.

const LINE_MARGIN = 150; // characters on each side of a mark

// Moves the focus to the next item (`by` is 1) or the one before (-1). From outside the page, to the first in view.
function moveFocus(by) {
  const stops = [...document.querySelectorAll("[data-stop]")].filter((stop) => stop.checkVisibility());
  const focused = document.activeElement;
  const isAfterFocus = (stop) => focused.compareDocumentPosition(stop) & Node.DOCUMENT_POSITION_FOLLOWING;
  if (!focused.closest("main")) stops.find((stop) => stop.getBoundingClientRect().top >= 0)?.focus();
  else if (by > 0) stops.find(isAfterFocus)?.focus();
  else stops.findLast((stop) => stop !== focused && !isAfterFocus(stop))?.focus();
}

// Selects the search field, or opens the search page if this page has none.
function focusSearch() {
  const field = document.querySelector("[type=search]");
  if (field) field.select();
  else document.querySelector("[data-key='2']").click();
}

const KEYS = {
  "/": focusSearch,
  j: () => moveFocus(1),
  k: () => moveFocus(-1),
  "[": () => document.querySelector("[rel=prev]")?.click(),
  "]": () => document.querySelector("[rel=next]")?.click(),
  Escape: () => document.getElementById("outcome").replaceChildren(),
};

document.addEventListener("keydown", (event) => {
  const isChord = event.ctrlKey || event.metaKey;
  if (event.key === "Enter" && event.repeat) event.preventDefault(); // or a held key would press what comes next
  if (event.target.matches("input, textarea, select")) {
    if (event.key === "Enter" && isChord && !event.repeat) event.target.form.requestSubmit();
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const control = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === event.key);
  const action = control ? () => control.click() : KEYS[event.key];
  if (action && !isChord && !event.altKey) {
    event.preventDefault();
    action();
  }
});

// The same numbers as `search_marks.line_key` gives, which keep stored words out of the browser's history.
function wordNumbers(text) {
  const number = (word) => [...word].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 997, 0);
  return new Set((text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).map(number));
}

// Of the marks in an element, the first whose line has the most of the words that the result showed.
function bestMark(element, wanted) {
  const starts = new Map();
  let text = "";
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT);
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    if (node.nodeType === Node.TEXT_NODE) text += node.data;
    else if (node.matches("mark")) starts.set(node, text.length);
    else if (node.matches("br, p, li, pre, h4, tr")) text += "\n";
  }
  let best = { mark: null, shared: -1 };
  for (const [mark, start] of starts) {
    const before = text.slice(Math.max(0, start - LINE_MARGIN), start).split("\n").at(-1);
    const words = wordNumbers(before + text.slice(start, start + LINE_MARGIN).split("\n")[0]);
    const shared = wanted.filter((word) => words.has(word)).length;
    if (shared > best.shared) best = { mark, shared };
  }
  return best.mark;
}

// Scrolls to the mark that a search result showed, or else to the memory that was sought.
function scrollToSought() {
  const sought = document.querySelector(".sought");
  const wanted = new URL(location.href).searchParams.get("line")?.split("-").map(Number) ?? [];
  const mark = sought && bestMark(sought, wanted);
  if (mark) mark.scrollIntoView({ block: "center", inline: "center" });
  else if (sought && !sought.matches(".block")) sought.scrollIntoView({ block: location.hash ? "start" : "nearest" });
}

if (performance.getEntriesByType("navigation")[0].type === "navigate") addEventListener("load", scrollToSought);
