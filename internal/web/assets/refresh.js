// Fetches the page again and changes only what differs, so that scroll position, focus,
// selected text and open sections survive.
"use strict";

const intervalMs = 5000;
const timeoutMs = 8000;
let lastContact = new Date();
let timer;

function morph(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeName !== fresh.nodeName) {
    node.replaceWith(fresh);
    return;
  }
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  const old = [...node.childNodes];
  const wanted = [...fresh.childNodes];
  wanted.forEach((child, i) => (old[i] ? morph(old[i], child) : node.append(child)));
  old.slice(wanted.length).forEach((child) => child.remove());
}

async function update() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(timeoutMs) });
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  const page = fresh.querySelector("#page:has(.brand)");
  // A proxy's error page or login form is an answer, but not from dlqwatch.
  if (!page) throw new Error(`not a status page: ${response.status}`);
  for (const section of page.querySelectorAll("details")) {
    section.open = document.getElementById(section.id)?.open ?? false;
  }
  morph(document.getElementById("page"), page);
  document.title = fresh.title;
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
