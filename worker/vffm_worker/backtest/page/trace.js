// One stream's buckets, as backtest/traces.py packs them, and their merging into pixel columns.

const LOWEST = ["low", "lower", "outlierLow", "lambda", "peersLow"];
const HIGHEST = ["high", "upper", "outlierHigh", "sigma", "peersHigh"];
const AVERAGED = ["prediction", "normal", "departure", "error", "naiveError", "peersMedian"];
const GAP_IN_INTERVALS = 12;

function unpack(text, Kind) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  return new Kind(bytes.buffer);
}

const unpackSeries = ({ numbers, base, scale, double }) =>
  new Float64Array(unpack(numbers, double ? Float64Array : Float32Array)).map((n) => base + scale * n);

/** The last index whose value is at most `value`, or 0. */
function floorIndex(sorted, value) {
  let [low, high] = [0, sorted.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (sorted[middle] <= value) low = middle;
    else high = middle - 1;
  }
  return low;
}

class Trace {
  /** `missed` says that an episode tells of the stream's end. */
  constructor({ trace, samples, outlook }, missed) {
    this.packing = trace.series.high;
    this.timed = trace.timed;
    this.x = unpack(trace.x, Float64Array);
    this.starts = unpack(trace.starts, Uint32Array);
    this.sizes = this.starts.map((start, i) => (this.starts[i + 1] ?? samples) - start);
    this.series = {};
    for (const [name, packed] of Object.entries(trace.series)) this.series[name] = unpackSeries(packed);
    const intervals = this.x.slice(1).map((x, i) => (x - this.x[i]) / this.sizes[i]);
    const rising = intervals.filter((interval) => interval > 0).sort();
    this.interval = rising[rising.length >> 1] ?? (this.timed ? 1000 : 1);
    this.end = this.#endOfAxis(missed);
    this.outlook = new Outlook(outlook ?? {});
    this.farthest = Math.max(this.end, this.outlook.end);
    this.extent = [this.x[0] - this.interval / 2, this.farthest + this.interval / 2];
  }

  /** It goes on past a stream that stopped early. One that nobody missed keeps half of the plot. */
  #endOfAxis(missed) {
    const [first, last] = [this.x[0], this.x.at(-1)];
    const rest = this.timed ? report.end - last : 0;
    if (missed) return last + rest;
    const least = GAP_IN_INTERVALS * this.interval;
    return rest > least ? last + Math.min(rest, Math.max(last - first, 2 * least)) : last;
  }

  /** The stretches of time, after its first reading, in which the stream had none for long. */
  silences() {
    const { x, sizes, interval } = this;
    const paceOf = (i) => (x[i + 1] - x[i]) / sizes[i] || 0;
    const found = [];
    let last = null;
    for (let i = 0; this.timed && i <= x.length; i++) {
      if (Number.isNaN(this.series.low[i])) continue;
      if (last !== null) {
        // Only a bucket's first time is known, so one of many samples is measured by its neighbours.
        const pace = sizes[last] > 1 ? Math.max(interval, paceOf(last - 1), paceOf(i)) : interval;
        const [from, to] = [x[last] + (sizes[last] - 1) * pace, x[i] ?? this.end];
        if (to - from > GAP_IN_INTERVALS * pace * sizes[last]) found.push({ from, to, final: i === x.length });
      }
      last = i;
    }
    return found;
  }

  /** The step that tells a column's reading from those beside it, as far as their packing kept that. */
  resolution({ first, end, low, high }) {
    const { base, double } = this.packing;
    const beside = [first - 1, end].flatMap((i) => [this.series.low[i], this.series.high[i]]);
    const kept = Math.abs(high) * 1e-15 + (double ? 0 : Math.abs(high - base) * 1e-6);
    const changes = [low, ...beside].map((value) => Math.abs(value - high)).filter((change) => change > kept / 4);
    return Math.max(Math.min(...changes), kept);
  }

  /** The bucket in view that is farthest from normal, as its `x` and its `peak`. */
  peak([from, to]) {
    const { x, series } = this;
    let best = null;
    for (let i = floorIndex(x, from); x[i] <= to; i++) {
      if (x[i] >= from && Math.abs(series.peak[i]) > Math.abs(best?.peak ?? 0)) best = { x: x[i], peak: series.peak[i] };
    }
    return best;
  }

  /** Where the stream's sample number `place` is drawn. */
  xOf(place) {
    return this.x[floorIndex(this.starts, place)];
  }

  /** The buckets in view and one on either side, merged so that a pixel has at most one. */
  columns([from, to], width) {
    const { x, sizes } = this;
    const pixel = (i) => ((x[i] - from) / (to - from)) * width;
    const stop = Math.min(floorIndex(x, to) + 2, x.length);
    const columns = [];
    for (let first = floorIndex(x, from), end; first < stop; first = end) {
      const at = pixel(first);
      for (end = first + 1; end < stop && Math.floor(pixel(end)) === Math.floor(at); ) end++;
      const usual = this.interval * (sizes[first - 1] + GAP_IN_INTERVALS);
      const afterGap = x[first] - x[first - 1] > usual && at - pixel(first - 1) > 4;
      columns.push({ at, x: x[first], first, end, afterGap, ...this.#merged(first, end) });
    }
    return columns;
  }

  #merged(first, end) {
    const merged = { samples: this.starts[end - 1] + this.sizes[end - 1] - this.starts[first] };
    for (const [names, sign] of [[LOWEST, -1], [HIGHEST, 1]]) {
      for (const name of names) {
        const values = this.series[name];
        if (!values) continue;
        let most = -Infinity;
        for (let i = first; i < end; i++) if (sign * values[i] > most) most = sign * values[i];
        merged[name] = most === -Infinity ? NaN : sign * most;
      }
    }
    for (const name of AVERAGED) {
      const values = this.series[name];
      if (!values) continue;
      let [sum, weight] = [0, 0];
      for (let i = first; i < end; i++) {
        if (Number.isNaN(values[i])) continue;
        sum += values[i] * this.sizes[i];
        weight += this.sizes[i];
      }
      merged[name] = sum / weight;
    }
    merged.peak = this.series.peak.subarray(first, end).reduce((a, b) => (Math.abs(b) > Math.abs(a) || Number.isNaN(a) ? b : a));
    return merged;
  }
}
