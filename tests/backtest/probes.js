// Measurements of the page that the tests ask for. They read it as a person would see it.

/** How many of a canvas's pixels have one of the page's colours. */
function pixelsOf(id, colour) {
  const canvas = document.getElementById(id);
  const hex = getComputedStyle(canvas).getPropertyValue(colour);
  const wanted = [1, 3, 5].map((at) => parseInt(hex.substr(at, 2), 16));
  const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d", { willReadFrequently: true });
  copy.drawImage(canvas, 0, 0);
  const { data } = copy.getImageData(0, 0, canvas.width, canvas.height);
  const alike = (at) => wanted.every((part, i) => Math.abs(data[at + i] - part) < 8);
  let count = 0;
  for (let at = 0; at < data.length; at += 4) count += data[at + 3] > 100 && alike(at);
  return count;
}

/** The text that is drawn on each canvas when the view is reset, and whether it fits there. */
function canvasTexts() {
  const [texts, { prototype }] = [[], CanvasRenderingContext2D];
  const { fillText } = prototype;
  prototype.fillText = function (text, x, y, squeezedTo = Infinity) {
    const { width, actualBoundingBoxLeft } = this.measureText(text);
    const left = this.getTransform().e / devicePixelRatio + x - actualBoundingBoxLeft;
    texts.push({ canvas: this.canvas.id, text, scale: x < 0, fits: width <= squeezedTo && left >= 0 });
  };
  document.getElementById("zoom-reset").click();
  prototype.fillText = fillText;
  return texts;
}

/** Each visible piece of text with its contrast, as WCAG defines that. */
function contrasts() {
  const parts = (colour) => colour.match(/[\d.]+/g).map(Number);
  const linear = (part) => (part <= 10.3 ? part / 3294 : ((part / 255 + 0.055) / 1.055) ** 2.4);
  const luminance = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b);
  const behind = (node) => {
    const colour = parts(getComputedStyle(node).backgroundColor);
    return colour[3] === 0 ? behind(node.parentElement) : colour;
  };
  const hasText = (node) => [...node.childNodes].some((child) => child.nodeType === 3 && child.data.trim());
  return [...document.body.querySelectorAll("*")]
    .filter((node) => hasText(node) && node.checkVisibility())
    .map((node) => {
      const pair = [parts(getComputedStyle(node).color), behind(node)].map((each) => luminance(each) + 0.05);
      return [node.innerText, Math.max(...pair) / Math.min(...pair)];
    });
}

function inSight(node) {
  const { top, bottom } = node.getBoundingClientRect();
  const list = node.closest("[role=listbox]")?.getBoundingClientRect() ?? { top, bottom };
  return bottom > top && top >= Math.max(0, list.top) - 1 && bottom <= Math.min(innerHeight, list.bottom) + 1;
}

/** The text of whatever runs out of its card, or of the window. */
function tooWide() {
  const edgeOf = (node) => Math.min(innerWidth, node.parentElement.closest(".card")?.getBoundingClientRect().right ?? Infinity);
  return [...document.body.querySelectorAll("*")]
    .filter((node) => node.checkVisibility() && node.getBoundingClientRect().right > edgeOf(node) + 1)
    .map((node) => node.innerText);
}

/** Whether the keyboard's place has an outline, and lies in the window. */
function showsFocus() {
  const { top, bottom } = document.activeElement.getBoundingClientRect();
  return getComputedStyle(document.activeElement).outlineStyle !== "none" && bottom > 0 && top < innerHeight;
}
