// What each of a stream's plots shows.

const MOST_TINTED = 60;
const LONGEST_CAPTION = 32;

const valuesOf = (columns, ...names) => columns.flatMap((column) => names.map((name) => column[name]));
const cut = (text) => ([...text].length > LONGEST_CAPTION ? `${[...text].slice(0, LONGEST_CAPTION).join("")}…` : text);
const baseText = ({ base }) => (base ? `the axis counts from ${base}` : "");

/** Draws the stretch `view` of a trace, and returns the columns of its samples and of its forecast. */
function drawPanels({ trace, episodes, periods, view }) {
  const axis = new Plot(byId("plot-axis"));
  const pixel = (x) => ((x - view[0]) / (view[1] - view[0])) * axis.width;
  const room = axis.width / 80;
  const ticks = trace.timed ? timeTicks(view, room) : numberTicks(view, room, 1);
  axis.labels(ticks.map(([x, label]) => [pixel(x), label]));

  const columns = trace.columns(view, axis.width);
  const stages = placed(episodes.flatMap((episode) => episode.stages), view, axis.width);
  const inView = placed(periods, view, axis.width);
  const ofKind = (wanted) => inView.filter(({ kind }) => kind === wanted);
  const panel = (name, range, options) => {
    const plot = new Plot(byId(`plot-${name}`), range, options).frame(ticks.map(([x]) => pixel(x)));
    if (stages.length <= MOST_TINTED) plot.tints(stages);
    plot.hatch(ofKind("silence"), "naive");
    for (const kind of ["mark", "known"]) plot.shade(ofKind(kind), kind);
    return plot;
  };

  // Episodes that can overlap have rows of their own: an asset's, a limit's, a peer's, a lasting one and a spike.
  const rowOf = ({ of_asset, kind }) => (of_asset ? "asset" : ({ outlier: "spike", limit: "limit", peer: "peer" }[kind] ?? "lasting"));
  const rare = ["asset", "limit", "peer"].filter((row) => episodes.some(({ episode }) => rowOf(episode) === row));
  const rows = [...rare, "lasting", "spike"];
  const belowRows = rows.length * (BAR + 1);
  const { outlook } = trace;
  const ahead = outlook.columns(view, axis.width);
  const warned = stages.some(({ kind }) => kind === "limit");
  const target = panel("target", withLimits(targetRange(columns, ahead), outlook.limits, warned), { top: belowRows + 13 });
  byId("base-target").textContent = baseText(target);
  drawForecast(target, ahead, pixel(outlook.origin));
  drawTarget(target, columns);
  drawLimits(target, outlook, pixel);
  for (const [i, row] of rows.entries()) target.bars(stages.filter((stage) => rowOf(stage) === row), i * (BAR + 1));
  target.captions(placed(episodes, view, axis.width), belowRows + 7);
  target.captions(inView.map(({ from, to, text }) => ({ from, to: Math.min(to + 160, axis.width), text: cut(text) })), target.height - 11);

  if (wasCompared(trace)) drawPeers(panel, columns, stages);

  drawDeparture(panel, columns, trace, view);

  if (!byId("workings").hidden) drawWorkings(panel, columns);
  return [...columns, ...ahead].sort((a, b) => a.at - b.at);
}

/** Its axis reaches the peak, however far out that lies. */
function drawDeparture(panel, columns, trace, view) {
  const seen = columns.filter(({ x }) => x >= view[0] && x <= view[1]);
  const values = finiteSorted([0, ...valuesOf(seen, "peak", "departure")]);
  const margin = 0.06 * values.at(-1) - 0.06 * values[0] || 1;
  const plot = panel("departure", [values[0] - margin, values.at(-1) + margin]);
  const peak = trace.peak(view);
  byId("peak").textContent = peak ? `peak ${signed(peak.peak)} at ${positionText(trace.timed, peak.x)}` : "";
  if (!valuesOf(columns, "departure").some(Number.isFinite)) {
    return plot.captions([{ from: 8, to: plot.width, text: "No normal is known here." }], plot.height / 4);
  }
  plot.area(columns, "peak", 0, "target", 0.14);
  plot.line(columns, ["departure"], "target", 1, 0.7);
  plot.line([{ at: 0, zero: 0 }, { at: plot.width, zero: 0 }], ["zero"], "normal", 1.5);
  if (peak) plot.dots([{ ...peak, at: ((peak.x - view[0]) / (view[1] - view[0])) * plot.width }], ["peak"], "target", 3);
}

function drawWorkings(panel, columns) {
  const lowest = Math.min(0.98, ...valuesOf(columns, "lambda").filter(Number.isFinite));
  const lambda = panel("lambda", [lowest, 1]);
  lambda.area(columns, "lambda", 1, "lambda", 0.12);
  lambda.line(columns, ["lambda"], "lambda", 1.25);

  const sigma = panel("sigma", [0, fittedRange(valuesOf(columns, "sigma"))[1]]);
  sigma.area(columns, "sigma", 0, "sigma", 0.1);
  sigma.line(columns, ["sigma"], "sigma", 1.25);

  const errors = averagedErrors(columns);
  const error = panel("error", [0, fittedRange(valuesOf(errors, "error", "naiveError"))[1]]);
  error.line(errors, ["naiveError"], "naive", 1.25);
  error.line(errors, ["error"], "prediction", 1.25);
}

/** The targets and their normal, and the band as far as it is usual: after a change it can be vast. */
function targetRange(columns, ahead) {
  const [lower, upper] = ["lower", "upper"].map((name) => finiteSorted(valuesOf(columns, name)));
  const few = Math.floor(0.05 * lower.length);
  const band = [...lower.slice(few), ...upper.slice(0, upper.length - few)];
  const past = fittedRange([...valuesOf(columns, "low", "high", "normal"), ...band]);
  if (!ahead.length) return past;
  // The forecast is shown whole, and its band as far as that leaves the rest half of the height.
  const [low, high] = spanning(past, valuesOf(ahead, "forecast"));
  const room = high / 2 - low / 2;
  return spanning([low, high], valuesOf(ahead, "lower", "upper").map((value) => clamp(value, low - room, high + room)));
}

/** A distant limit would flatten the readings, so it is left out unless an episode in view `warned` of one. */
function withLimits([low, high], limits, warned) {
  const away = (limit) => Math.max(low - limit, limit - high);
  const nearest = Math.min(...limits.map(away));
  return spanning([low, high], limits.filter((limit) => away(limit) <= 2 * (high - low) || (warned && away(limit) === nearest)));
}

/** A range that also has room for `values`. */
function spanning([low, high], values) {
  const [least, most] = [Math.min(low, ...values), Math.max(high, ...values)];
  const margin = 0.04 * most - 0.04 * least;
  return [least < low ? least - margin : low, most > high ? most + margin : high];
}

function drawForecast(plot, ahead, from) {
  if (!ahead.length) return;
  plot.divider(from, "naive");
  plot.area(ahead, "upper", "lower", "forecast", 0.16);
  plot.line(ahead, ["forecast"], "forecast", 1.75);
  if (ahead.length < plot.width / 24) plot.dots(ahead, ["forecast"], "forecast", 2);
}

function drawLimits(plot, { limits, crossing }, pixel) {
  for (const limit of limits) plot.level(limit, `limit ${limitText(limit)}`, "limit");
  if (crossing) plot.dots([{ at: pixel(crossing.x), limit: crossing.limit }], ["limit"], "limit", 4.5);
}

function drawMeasured(plot, columns, opacity) {
  plot.area(columns, "high", "low", "target", 0.25);
  plot.line(columns, ["low", "high"], "target", 1, opacity);
}

function drawTarget(plot, columns) {
  const roomy = columns.length < plot.width / 6;
  plot.area(columns, "upper", "lower", "band");
  drawMeasured(plot, columns, roomy ? 0.45 : 0.7);
  plot.line(columns, ["normal"], "normal", roomy ? 2 : 1.5);
  plot.line(columns, ["prediction"], "prediction", roomy ? 1.75 : 1.1);
  if (roomy) plot.dots(columns, ["low", "high"], "target", 1.8);
  plot.dots(columns, ["outlierLow", "outlierHigh"], "critical", roomy ? 3.6 : 2.6);
}

function drawOverview({ trace, episodes, periods }) {
  const canvas = byId("plot-overview");
  const columns = trace.columns(trace.extent, canvas.clientWidth);
  const ahead = trace.outlook.columns(trace.extent, canvas.clientWidth);
  const plot = new Plot(canvas, spanning(fittedRange(valuesOf(columns, "low", "high")), valuesOf(ahead, "forecast")), { gutter: 0 });
  plot.hatch(placed(periods.filter(({ kind }) => kind === "silence"), trace.extent, plot.width), "naive");
  plot.line(ahead, ["forecast"], "forecast", 1);
  plot.area(columns, "high", "low", "naive", 0.5);
  plot.line(columns, ["low", "high"], "naive", 1);
  plot.bars(placed(episodes.flatMap((episode) => episode.stages), trace.extent, plot.width), 0);
}

/** Those of `spans` that are in view, with `from` and `to` in pixels. */
function placed(spans, [from, to], width) {
  const pixel = (x) => clamp((x - from) / (to - from), 0, 1) * width;
  return spans
    .filter((span) => span.to >= from && span.from <= to)
    .map((span) => ({ ...span, from: pixel(span.from), to: pixel(span.to) }));
}

function averagedErrors(columns) {
  const reach = Math.max(4, Math.ceil(columns.length / 60));
  return columns.map((column, i) => {
    if (Number.isNaN(column.error)) return column;
    let [error, naiveError, total] = [0, 0, 0];
    for (let away = -reach; away <= reach; away++) {
      const near = columns[i + away];
      if (!(near?.error >= 0)) continue;
      const weight = near.samples * (reach + 1 - Math.abs(away));
      error += weight * near.error;
      naiveError += weight * near.naiveError;
      total += weight;
    }
    return { ...column, error: error / total, naiveError: naiveError / total };
  });
}
