// The stretch of a stream that is in view, and the pointer and keys that move it and read it.

const FEWEST_IN_VIEW = 8;
const AROUND_EPISODE = 60;
const KEY_PRESSES_ACROSS = 120;

class Chart {
  /** `moved` is called whenever the reader changes the view. */
  constructor(moved) {
    this.moved = moved;
    this.plots = byId("plots");
    this.#watchPlots();
    this.#watchOverview();
    this.#watchKeys();
    new ResizeObserver(() => this.#drawAll()).observe(this.plots);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.#drawAll();
  }

  /** Shows all of a stream. */
  show(stream) {
    this.trace = new Trace(stream, hasStopped(stream));
    this.episodes = stream.shownEpisodes.map((episode) => (
      episode.of_asset ? this.#laidOutByClock(episode) : this.#laidOut(episode, stream.samples)
    ));
    const silences = this.trace.silences().map(({ from, to, final }) => (
      { kind: "silence", from, to, text: `no readings for ${duration((final ? report.end : to) - from)}` }
    ));
    this.periods = this.trace.timed ? [...silences, ...marksOn(stream), ...knownOn(stream)] : [];
    for (const each of document.querySelectorAll("[data-period]")) {
      each.hidden = !this.periods.some(({ kind }) => kind === each.dataset.period);
    }
    this.view = this.trace.extent;
    this.#hideCursor();
    this.#drawAll();
    const largest = this.trace.sizes.reduce((a, b) => Math.max(a, b));
    byId("thinned").textContent =
      largest > 1
        ? `Up to ${whole(largest)} samples share a point, which keeps their extremes; ` +
          "around the gravest alerts each has its own."
        : "";
  }

  /** Zooms to some episodes, of this stream or others, with enough before them to compare. */
  focus(episodes) {
    const spans = episodes.map((episode) => this.#spanOf(episode));
    const from = Math.min(...spans.map((span) => span[0]));
    // A limit's episode that is still open is about what comes next.
    const looksAhead = this.episodes.some(({ episode }) => episodes.includes(episode) && episode.kind === "limit" && !episode.ended);
    this.around(from, Math.max(...spans.map((span) => span[1]), looksAhead ? this.trace.outlook.end : -Infinity));
  }

  around(from, to) {
    const margin = (share) => Math.max(AROUND_EPISODE * this.trace.interval, share * (to - from));
    this.look(from - margin(0.7), to + margin(0.3));
  }

  look(from, to) {
    const [start, end] = this.trace.extent;
    const span = Math.min(Math.max(to - from, FEWEST_IN_VIEW * this.trace.interval), end - start);
    const left = clamp((from + to - span) / 2, start, end - span);
    this.view = span < end - start ? [left, left + span] : this.trace.extent;
    this.#draw();
  }

  /** As `look`, at the reader's wish. */
  #steer(from, to) {
    this.look(from, to);
    this.moved();
  }

  get zoomed() {
    return this.view !== this.trace.extent;
  }

  /** Where one of the stream's own episodes is drawn. */
  #laidOut(episode, samples) {
    const { trace } = this;
    const { kind, fired, ended, started } = episode;
    const afterLast = trace.timed ? clamp(ended?.time ?? Infinity, trace.x.at(-1), trace.end) : trace.end;
    const to = ended?.place < samples ? trace.xOf(ended.place) : afterLast;
    // A silence has no samples. It runs from the last one before it, and fires some time later.
    const before = trace.xOf(fired[0].place - (kind === "silent"));
    const xOf = ({ time, place }) =>
      kind !== "silent" ? trace.xOf(place) : trace.timed ? clamp(time, before, to) : before;
    const from = trace.timed ? clamp(started ?? before, trace.x[0], before) : before;
    return staged(episode, from, fired.map(xOf), to);
  }

  /** An asset's episode has no place among a stream's samples, so it goes by its times or offsets. */
  #laidOutByClock(episode) {
    const { timed, x, end } = this.trace;
    const { fired, ended, started } = episode;
    const xOf = ({ time, offset }) => (timed ? (time ?? x[0]) : offset);
    const starts = fired.map(xOf);
    const to = ended ? xOf(ended) : Math.max(end, starts.at(-1));
    return staged(episode, timed ? (started ?? starts[0]) : starts[0], starts, to);
  }

  #spanOf(episode) {
    const own = this.episodes.find((each) => each.episode === episode);
    if (own) return [own.from, own.to];
    const { started, fired, ended } = episode;
    const [from, to] = this.trace.timed ? [started, ended?.time] : [fired[0].offset, ended?.offset];
    return [from ?? this.trace.x[0], to ?? this.trace.end];
  }

  /** By default, the place that was last read stays where it is. */
  #zoom(factor, fixed = this.#isInView(this.place) ? this.place : this.#xAt(0.5)) {
    const [from, to] = this.view;
    this.#steer(fixed + (from - fixed) / factor, fixed + (to - fixed) / factor);
  }

  #move(share) {
    this.#steer(this.#xAt(share), this.#xAt(1 + share));
  }

  #isInView(x) {
    return x >= this.view[0] && x <= this.view[1];
  }

  #pixelOf(x) {
    return ((x - this.view[0]) / (this.view[1] - this.view[0])) * this.#width;
  }

  #xAt(share) {
    return this.view[0] + share * (this.view[1] - this.view[0]);
  }

  get #width() {
    return this.plots.clientWidth - GUTTER;
  }

  #label(x) {
    return this.trace.timed ? moment(x) : `${report.unit} ${whole(x)}`;
  }

  #drawAll() {
    drawOverview(this);
    this.#draw();
  }

  #draw() {
    const { trace, view } = this;
    this.columns = drawPanels(this);
    this.#keepCursor();
    const [left, right] = view.map((x) => (x - trace.extent[0]) / (trace.extent[1] - trace.extent[0]));
    Object.assign(byId("window").style, { left: percent(left, 3), width: percent(right - left, 3) });
    const [from, to] = view.map((x) => (x > trace.x.at(-1) ? this.#pastData(x) : trace.x[floorIndex(trace.x, x)]));
    byId("range").textContent = trace.timed ? period(from, to) : `${this.#label(from)} to ${whole(to)}`;
    // Not `disabled`, which would drop the keyboard's focus.
    byId("zoom-out").ariaDisabled = byId("zoom-reset").ariaDisabled = !this.zoomed;
  }

  /** A place after the last sample, to the second if it lies in the forecast. */
  #pastData(x) {
    const { end, farthest, timed } = this.trace;
    return x >= farthest || x <= end || !timed ? Math.min(x, farthest) : Math.round(x / SECOND) * SECOND;
  }

  #watchPlots() {
    const { plots } = this;
    const pixel = (event) => clamp(event.clientX - plots.getBoundingClientRect().left - GUTTER, 0, this.#width);
    let anchor = null;
    plots.onpointerdown = (event) => {
      if (event.button) return;
      anchor = pixel(event);
      plots.setPointerCapture(event.pointerId);
    };
    plots.onpointermove = (event) => {
      if (anchor === null) this.#describeNear(pixel(event));
      else this.#showCursor(anchor, pixel(event));
    };
    plots.onpointerup = (event) => {
      const ends = [anchor ?? pixel(event), pixel(event)].sort((a, b) => a - b);
      anchor = null;
      const wobble = event.pointerType === "touch" ? 16 : 4;
      if (ends[1] - ends[0] <= wobble) return this.#describeNear(pixel(event));
      this.#hideCursor();
      this.#steer(...ends.map((at) => this.#xAt(at / this.#width)));
    };
    plots.onpointercancel = plots.onpointerleave = (event) => {
      anchor = null;
      // A finger leaves as soon as it has tapped, and the values are read after that.
      if (event.type === "pointercancel" || event.pointerType !== "touch") this.#hideCursor();
    };
    plots.onblur = () => this.#hideCursor(this.place); // The zoom buttons still go by it.
    plots.ondblclick = () => this.#steer(...this.trace.extent);
    plots.onwheel = (event) => {
      // A plain wheel is left to scroll the page; a pinch arrives as a wheel with Ctrl.
      const pinched = event.ctrlKey || event.metaKey;
      if (!pinched && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
      event.preventDefault();
      if (pinched) this.#zoom(Math.exp(-clamp(event.deltaY, -40, 40) / 100), this.#xAt(pixel(event) / this.#width));
      else this.#move(event.deltaX / this.#width);
    };
  }

  #watchOverview() {
    const strip = byId("overview");
    strip.onpointerdown = strip.onpointermove = (event) => {
      if (event.buttons !== 1) return;
      strip.setPointerCapture(event.pointerId);
      const [start, end] = this.trace.extent;
      const middle = start + (event.offsetX / strip.clientWidth) * (end - start);
      const half = this.zoomed ? this.#xAt(0.5) - this.view[0] : (end - start) / 16;
      this.#steer(middle - half, middle + half);
    };
  }

  #watchKeys() {
    const actions = {
      "+": (byId("zoom-in").onclick = () => this.#zoom(2)),
      "=": () => this.#zoom(2), // The same key, without Shift.
      "-": (byId("zoom-out").onclick = () => this.#zoom(0.5)),
      0: (byId("zoom-reset").onclick = () => this.#steer(...this.trace.extent)),
      ArrowLeft: ({ shiftKey }) => (shiftKey ? this.#move(-0.25) : this.#readOn(-1)),
      ArrowRight: ({ shiftKey }) => (shiftKey ? this.#move(0.25) : this.#readOn(1)),
      Escape: () => this.#hideCursor(),
    };
    this.plots.onkeydown = (event) => {
      if (!actions[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      actions[event.key](event);
    };
  }

  /** Moves the cursor a step to the left or right. At the edge, the view moves instead. */
  #readOn(direction) {
    if (!this.read) return this.#describeNear(this.#isInView(this.place) ? this.#pixelOf(this.place) : this.#width / 2);
    const { x, at } = this.read;
    const ahead = this.#inView().filter((column) => direction * (column.at - at) > this.#width / KEY_PRESSES_ACROSS);
    if (ahead.length) return this.#describe(ahead.at(direction > 0 ? 0 : -1));
    // The silence at a stream's end has no column.
    const last = this.periods.find(({ kind, to }) => kind === "silence" && to === this.trace.end);
    if (direction > 0 && last && this.#isInView(last.to)) return this.#describeNear(this.#pixelOf(last.to) - 1);
    this.#move(direction / 4);
    this.#describeNear(this.#pixelOf(x));
  }

  #inView() {
    return this.columns.filter(({ at }) => at >= 0 && at <= this.#width);
  }

  #showCursor(from, to) {
    const style = { left: `${GUTTER + Math.min(from, to)}px`, width: `${Math.abs(to - from)}px` };
    Object.assign(byId("cursor").style, style, { top: `${byId("plot-target").offsetTop}px` });
    byId("cursor").hidden = false;
    byId("tooltip").hidden = from !== to;
  }

  #hideCursor(place = NaN) {
    byId("cursor").hidden = byId("tooltip").hidden = true;
    [this.read, this.place] = [null, place];
  }

  /** After a redraw, reads the same place again, even if it now shares its column with others. */
  #keepCursor() {
    const { read, place } = this;
    if (!read || !this.#isInView(place)) return this.#hideCursor(place);
    const isSilence = !read.samples && !("forecast" in read);
    this.#describe(isSilence ? { at: this.#pixelOf(place), x: place } : this.columns.findLast(({ x }) => x <= place), place);
  }

  #describeNear(at) {
    // An outlier is what one points at, so it draws the cursor from a few pixels away.
    const distance = (column) => Math.abs(column.at - at) - 4 * Number.isFinite(column.outlierLow);
    const columns = this.#inView();
    const x = this.#xAt(at / this.#width);
    const silent = this.periods.some(({ kind, from, to }) => kind === "silence" && from < x && x <= to);
    if (silent && !columns.some((column) => distance(column) < 4)) return this.#describe({ at, x: Math.round(x / SECOND) * SECOND });
    if (!columns.length) return this.#hideCursor();
    this.#describe(columns.reduce((best, each) => (distance(each) < distance(best) ? each : best)));
  }

  /** Of samples that share a column, the one that stands out is the one that a reader means. */
  #placeIn({ x, first, end, peak }) {
    const index = first === undefined ? -1 : this.trace.series.peak.subarray(first, end).indexOf(peak);
    return index < 0 ? x : this.trace.x[first + index];
  }

  /** A column may be of samples, of the forecast, or only a place in a silence. */
  #describe(column, place = this.#placeIn(column)) {
    const pixelSpan = (this.view[1] - this.view[0]) / this.#width;
    const isForecast = "forecast" in column;
    const open = (isForecast ? [] : this.episodes).flatMap(({ stages }) => (
      stages.findLast(({ open, from, to }) => open && from <= column.x + pixelSpan && column.x <= to) ?? []
    ));
    const periods = this.periods.filter(({ kind, from, to }) => (
      kind === "silence" ? from < column.x && column.x < to : from <= column.x + pixelSpan && column.x <= to
    ));
    const values = isForecast ? this.trace.outlook.readings(column) : column.samples ? readings(column, this.trace) : [];
    const tooltip = byId("tooltip");
    tooltip.replaceChildren(
      element("b", "", this.#label(column.x)),
      ...values.map(([name, text]) => element("div", "", quiet(name), element("span", "", text))),
      ...open.slice(0, 3).map((stage) => element("p", "", badge(stage.severity), ` ${kindText(stage)}${["limit", "peer"].includes(stage.kind) ? " alert" : ""} is open`)),
      ...periods.slice(0, 3).map(({ kind, text }) => element("p", "", kind === "known" ? "Known incident: " : "", named(text))),
    );
    [this.read, this.place] = [column, place];
    this.#showCursor(column.at, column.at);
    const beside = column.at > this.#width / 2 ? -tooltip.offsetWidth - 14 : 14;
    tooltip.style.left = `${clamp(GUTTER + column.at + beside, 0, this.plots.clientWidth - tooltip.offsetWidth)}px`;
    // A narrow window has no room beside the cursor, so it goes below the main plots, or else above.
    const [first, last] = [byId("plot-target"), byId(wasCompared(this.trace) ? "plot-peers" : "plot-target")];
    const fitsBelow = last.getBoundingClientRect().bottom + tooltip.offsetHeight < innerHeight;
    // Where neither has room, it covers the first plot, as the peers' shows the readings too.
    const fitsAbove = first === last || first.getBoundingClientRect().top > tooltip.offsetHeight;
    const top = fitsBelow ? last.offsetTop + last.offsetHeight : first.offsetTop - fitsAbove * tooltip.offsetHeight;
    tooltip.style.setProperty("--clear-of-plot", `${top}px`);
  }
}

/** An episode as it is drawn: a stage from each of its records' `starts`, after one for the time unnoticed. */
function staged(episode, from, starts, to) {
  const { kind, of_asset, fired, ended } = episode;
  const stages = fired.map(({ severity }, i) => ({ kind, of_asset, severity, open: true, from: starts[i], to: starts[i + 1] ?? to }));
  if (from < starts[0]) stages.unshift({ ...stages[0], open: false, from, to: starts[0] });
  return { episode, from, to, stages, text: kindText(episode) + (ended ? "" : ", still open") };
}

function readings(column, trace) {
  const { samples, low, high, normal, peak, prediction, lower, upper, outlierLow, lambda, sigma } = column;
  const step = Math.min(readingStep(high, lower, upper), trace.resolution(column) || Infinity);
  return [
    ...(samples > 1 ? [["Samples", whole(samples)]] : []),
    ["Measured", between(low, high, step) + (Number.isNaN(outlierLow) ? "" : " (outlier)")],
    ["Normal", Number.isNaN(normal) ? "not known yet" : figure(normal, step)],
    ...(Number.isNaN(peak) ? [] : [["Distance", signed(peak)]]),
    ["Predicted", Number.isNaN(prediction) ? "warming up" : figure(prediction, step)],
    ["99% band", between(lower, upper, step)],
    ...peerReadings(column, step),
    ...(byId("workings").hidden ? [] : [["λ", figure(lambda, 1e-4)], ["σ̂", figure(sigma)]]),
  ];
}
