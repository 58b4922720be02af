// Lists what is wrong with the look of the page: what is cut off, too faint to read, too small for a thumb,
// or has an id that a refresh could mistake for another.
const flaws = [];
const name = (e) => `${e.tagName} ${e.id || e.className} "${e.textContent.trim().slice(0, 30)}"`;
const all = (selector) => [...document.querySelectorAll(selector)];

for (const e of all("html, .card, .measure")) {
  if (e.scrollWidth > e.clientWidth + 1) flaws.push(`${name(e)} is cut off`);
}

const ids = all("[id]").map((e) => e.id);
flaws.push(...ids.filter((id, i) => ids.indexOf(id) !== i).map((id) => `the id ${id} is used twice`));

// A canvas resolves any way of writing a colour, and lays translucent ones over each other.
const canvas = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
const known = new Map();
const luminance = (layers) => known.get(String(layers)) ?? known.set(String(layers), measure(layers)).get(String(layers));
function measure(layers) {
  for (const layer of layers) {
    canvas.fillStyle = layer;
    canvas.fillRect(0, 0, 1, 1);
  }
  const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((v) => v / 255).map((v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4));
  return 0.2126 * r + 0.7152 * g + 0.0722 * b;
}
const ground = (e) => (e ? [...ground(e.parentElement), getComputedStyle(e).backgroundColor] : ["white"]);
for (const e of all("body *")) {
  if (!e.checkVisibility() || ![...e.childNodes].some((n) => n.nodeType === Node.TEXT_NODE && n.data.trim())) continue;
  const pair = [luminance(ground(e)), luminance([...ground(e), getComputedStyle(e).color])];
  const contrast = (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05);
  if (contrast < 4.5) flaws.push(`${name(e)} has a contrast of ${contrast.toFixed(2)}`);
}

if (innerWidth < 700) {
  for (const e of all("a:not(.prose a), button, summary, select, input:not([type=hidden])")) {
    // A family's link covers its whole row, and a choice is pressed through its label.
    const target = e.closest(".family, label") ?? e;
    if (e.checkVisibility() && target.getBoundingClientRect().height < 43.5) flaws.push(`${name(e)} is ${target.getBoundingClientRect().height} pixels high`);
  }
}
return flaws;
