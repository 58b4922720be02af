// Fetches the page again and changes only what differs. Idiomorph matches elements by their ids, so a row
// stays the same element wherever it sorts to, and the reader's focus, selection and view stay with it.
"use strict";

const intervalMs = 5000;
const timeoutMs = 8000;
let lastContact = new Date();
let timer;

// Whether each fold is open, by its id. It outlives a fold that one answer lacks.
const folds = new Map();

function keepFolds(fresh) {
  for (const fold of document.querySelectorAll("details[id]:not([hidden])")) folds.set(fold.id, fold.open);
  for (const fold of fresh.querySelectorAll("details[id]")) fold.open = folds.get(fold.id) ?? fold.open;
}

// reveal opens the folds around an element, as when a consumer that has caught up joins those that are fine.
function reveal(element) {
  for (let inner = element; inner.parentElement; inner = inner.parentElement) {
    if (inner.parentElement.matches("details") && !inner.matches("summary")) inner.parentElement.open = true;
  }
}

// holdPlace notes where the reader is, and returns a function that takes them back there.
function holdPlace(page) {
  const selection = getSelection();
  const { anchorNode, anchorOffset, focusNode, focusOffset, isCollapsed } = selection;
  const focused = page.contains(document.activeElement) ? document.activeElement : null;
  const selected = isCollapsed ? null : anchorNode.parentElement;
  const inUse = [selected, focused, ...page.querySelectorAll("details[open]")].filter((e) => e && !e.closest("details:not([open]) > :not(summary)"));
  const inView = [selected, focused].find((e) => e && e.getBoundingClientRect().bottom > 0 && e.getBoundingClientRect().top < innerHeight);
  const top = inView?.getBoundingClientRect().top;
  const within = (node, offset) => Math.min(offset, node.length ?? node.childNodes.length);

  return () => {
    inUse.forEach(reveal);
    if (focused && document.activeElement !== focused) focused.focus({ preventScroll: true });
    if (selected && anchorNode.isConnected && focusNode.isConnected) {
      selection.setBaseAndExtent(anchorNode, within(anchorNode, anchorOffset), focusNode, within(focusNode, focusOffset));
    }
    if (inView?.isConnected) scrollBy(0, inView.getBoundingClientRect().top - top);
  };
}

async function update() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(timeoutMs) });
  const answer = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = answer.querySelector("#page:has(.brand)");
  // A proxy's error page or login form is an answer, but not from dlqwatch.
  if (!fresh) throw new Error(`not a status page: ${response.status}`);
  const page = document.getElementById("page");
  const returnToPlace = holdPlace(page);
  keepFolds(fresh);
  // A form is the reader's: what they have typed is not in the answer.
  Idiomorph.morph(page, fresh, { callbacks: { beforeNodeMorphed: (node) => node.nodeName !== "FORM" } });
  returnToPlace();
  document.title = answer.title;
}

function showContact(lost) {
  document.body.classList.toggle("lost", lost);
  document.getElementById("lost").hidden = !lost;
  if (lost) {
    document.getElementById("lost-since").textContent = `Last answer at ${lastContact.toISOString().slice(11, 19)} UTC. Still trying.`;
    document.title = "Lost contact · dlqwatch";
  }
}

async function refresh() {
  try {
    await update();
    lastContact = new Date();
    showContact(false);
  } catch {
    showContact(true);
  }
  schedule(intervalMs);
}

function schedule(delayMs) {
  clearTimeout(timer);
  timer = setTimeout(refresh, delayMs);
}

// A phone stops the timers of a page that is out of sight.
document.addEventListener("visibilitychange", () => document.hidden || schedule(0));
schedule(intervalMs);
