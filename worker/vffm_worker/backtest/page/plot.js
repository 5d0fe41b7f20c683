// The marks that a plot is made of, on one canvas.

const GUTTER = 58; // As --gutter in the styles.
const BAR = 5;
const INSET = 5;
const SEVERITIES = ["warning", "critical"];

class Plot {
  /** Clears the canvas. Marks are placed in pixels across, and in the units of `range` upwards. */
  constructor(canvas, range = [0, 1], { gutter = GUTTER, top = INSET } = {}) {
    const { clientWidth, clientHeight } = canvas;
    canvas.width = clientWidth * devicePixelRatio;
    canvas.height = clientHeight * devicePixelRatio;
    this.style = getComputedStyle(canvas);
    [this.width, this.height, this.range, this.top] = [clientWidth - gutter, clientHeight, range, top];
    this.pen = canvas.getContext("2d");
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.translate(gutter, 0);
    Object.assign(this.pen, { lineJoin: "round", lineCap: "round", textBaseline: "middle" });
    this.pen.font = `11px ${this.style.fontFamily}`;
  }

  y(value) {
    const [low, high] = this.range;
    const share = clamp((value - low) / (high - low), -20, 20);
    return this.top + (1 - share) * (this.height - this.top - INSET);
  }

  use(colour, opacity = 1) {
    this.pen.fillStyle = this.pen.strokeStyle = this.style.getPropertyValue(`--${colour}`);
    this.pen.globalAlpha = opacity;
    this.pen.beginPath();
    return this.pen;
  }

  /** Draws the grid and the scale, notes the scale's `base`, and keeps later marks out of the gutter. */
  frame(across) {
    const { ticks, base, step, power } = valueTicks(this.range, Math.max(3, this.height / 42));
    this.base = base ? figure(base, step) : null;
    const grid = this.use("grid");
    for (const at of across) grid.fillRect(Math.round(at), 0, 1, this.height);
    for (const [value] of ticks) grid.fillRect(0, Math.round(this.y(value)), this.width, 1);
    const pen = Object.assign(this.use("quiet"), { textAlign: "right" });
    for (const [value, label] of ticks) pen.fillText(label, -6, this.y(value));
    if (power) Object.assign(pen, { textAlign: "left" }).fillText(power, 4, this.top + 6);
    pen.rect(0, 0, this.width, this.height);
    pen.clip();
    return this;
  }

  labels(ticks) {
    const pen = Object.assign(this.use("quiet"), { textAlign: "center" });
    for (const [at, label] of ticks) {
      if (at >= 0 && at + pen.measureText(label).width / 2 < this.width) pen.fillText(label, at, this.height / 2);
    }
  }

  /** A line for each of `names`. */
  line(columns, names, colour, width, opacity) {
    const pen = Object.assign(this.use(colour, opacity), { lineWidth: width });
    for (const name of names) {
      for (const run of unbroken(columns, name)) {
        pen.moveTo(run[0].at - 0.5, this.y(run[0][name]));
        for (const column of run) pen.lineTo(column.at, this.y(column[name]));
      }
    }
    pen.stroke();
  }

  /** Fills from the series named `upper` to the one named `lower`, or to a constant. */
  area(columns, upper, lower, colour, opacity) {
    const pen = this.use(colour, opacity);
    for (const run of unbroken(columns, upper)) {
      pen.moveTo(run[0].at, this.y(run[0][upper]));
      for (const column of run) pen.lineTo(column.at, this.y(column[upper]));
      for (const column of run.reverse()) pen.lineTo(column.at, this.y(column[lower] ?? lower));
    }
    pen.fill();
  }

  /** A value beyond the range becomes an arrow at the edge. */
  dots(columns, names, colour, radius) {
    const pen = this.use(colour);
    for (const { at, ...values } of columns) {
      for (const value of names.map((name) => values[name]).filter(Number.isFinite)) {
        const edge = clamp(value, ...this.range);
        const [y, outwards] = [this.y(edge), Math.sign(edge - value) * 2 * radius];
        pen.moveTo(at, y + outwards);
        if (outwards) for (const side of [-1.5, 1.5]) pen.lineTo(at + side * radius, y - outwards / 2);
        else pen.arc(at, y, radius, 0, 2 * Math.PI);
      }
    }
    pen.fill();
  }

  /** A dashed line at `value`, with a label. Beyond the range, only the label stands at the edge. */
  level(value, label, colour) {
    const edge = clamp(value, ...this.range);
    const y = Math.round(this.y(edge)) + 0.5;
    const pen = Object.assign(this.use(colour), { lineWidth: 1.25, textAlign: "left" });
    if (edge === value) {
      pen.setLineDash([6, 5]);
      pen.moveTo(0, y);
      pen.lineTo(this.width, y);
      pen.stroke();
      pen.setLineDash([]);
    }
    const text = label + (value > edge ? " ↑" : value < edge ? " ↓" : "");
    const middle = y + (y < this.height / 2 ? 10 : -9);
    this.use("card", 0.8).fillRect(2, middle - 7, pen.measureText(text).width + 6, 14);
    this.use(colour).fillText(text, 5, middle);
  }

  /** A line of the plot's full height. */
  divider(at, colour) {
    this.use(colour).fillRect(Math.round(at), 0, 1, this.height);
  }

  /** The time for which episodes were open, as a tint of the plot's full height. */
  tints(stages) {
    for (const severity of SEVERITIES) {
      const pen = this.use(severity, 0.07);
      for (const { from, to } of stages.filter((stage) => stage.severity === severity && stage.open)) {
        pen.rect(from - 1.5, 0, to - from + 3, this.height);
      }
      pen.fill();
    }
  }

  /** Stripes of the plot's full height, which can be told from a tint without their colour. */
  hatch(spans, colour) {
    const pen = Object.assign(this.use(colour, 0.55), { lineWidth: 1 });
    pen.save();
    for (const { from, to } of spans) pen.rect(from, 0, to - from, this.height);
    pen.clip();
    pen.beginPath();
    for (let at = -this.height; spans.length && at < this.width; at += 9) {
      pen.moveTo(at, this.height);
      pen.lineTo(at + this.height, 0);
    }
    pen.stroke();
    pen.restore();
  }

  /** Periods as a shade, with a bar along the bottom. */
  shade(spans, colour) {
    for (const [opacity, top] of [[0.09, 0], [1, this.height - 3]]) {
      const pen = this.use(colour, opacity);
      for (const { from, to } of spans) pen.rect(from - 1, top, to - from + 2, this.height);
      pen.fill();
    }
  }

  /** Episodes as bars at height `y`. A bar is pale from when the stream left normal until it fired. */
  bars(stages, y) {
    for (const open of [false, true]) {
      for (const severity of SEVERITIES) {
        const pen = this.use(severity, open ? 1 : 0.3);
        for (const { from, to } of stages.filter((stage) => stage.severity === severity && stage.open === open)) {
          pen.rect(from - 1.5, y, to - from + 3, BAR);
        }
        pen.fill();
      }
    }
  }

  /** Each caption stands at its `from`, if it ends before its `to` and clears the one before. */
  captions(captions, y) {
    const pen = Object.assign(this.use("text"), { textAlign: "left" });
    let free = 0;
    for (const { from, to, text } of captions.toSorted((a, b) => a.from - b.from)) {
      const [left, width] = [Math.max(from + 3, free), pen.measureText(text).width];
      if (left + width > to) continue;
      this.use("card", 0.7).fillRect(left - 2, y - 6, width + 4, 12);
      this.use("text").fillText(text, left, y);
      free = left + width + 12;
    }
  }
}

/** The runs of columns that have a value of `name` and no gap in time between them. */
function unbroken(columns, name) {
  const runs = [[]];
  for (const column of columns) {
    const missing = !Number.isFinite(column[name]);
    if (missing || column.afterGap) runs.push([]);
    if (!missing) runs.at(-1).push(column);
  }
  return runs.filter((run) => run.length);
}
