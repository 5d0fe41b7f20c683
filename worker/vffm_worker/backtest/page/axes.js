// What range an axis shows, and where its ticks go.

const MONTH = 30 * DAY;
const LONGEST_LABEL = 7;
const PREFIXES = { "-5": "f", "-4": "p", "-3": "n", "-2": "µ", 1: "k", 2: "M", 3: "G", 4: "T", 5: "P" };
const TIME_STEPS = [
  [1, [1, 2, 5, 10, 20, 50, 100, 200, 500]],
  [SECOND, [1, 2, 5, 15, 30]],
  [MINUTE, [1, 2, 5, 15, 30]],
  [HOUR, [1, 2, 3, 6, 12]],
  [DAY, [1, 2, 4, 7, 14]],
].flatMap(([unit, counts]) => counts.map((count) => count * unit));

const finiteSorted = (values) => Float64Array.from(values).filter(Number.isFinite).sort();

/** All of `values`, unless a few lie so far out that they would flatten the rest. */
function fittedRange(values) {
  const sorted = finiteSorted(values);
  if (!sorted.length) return [0, 1];
  const few = Math.ceil(0.02 * sorted.length) * (sorted.length > 20);
  const [bottom, top] = [sorted[few], sorted.at(-1 - few)];
  const reach = 4 * (top - bottom) || Infinity;
  const near = sorted.filter((value) => value >= bottom - reach && value <= top + reach);
  const [low, high] = [near[0], near.at(-1)];
  const margin = 0.06 * high - 0.06 * low || 0.05 * Math.abs(high) || 1;
  return [low - margin, high + margin];
}

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((multiple) => multiple * power >= least);
}

function multiples(step, [from, to]) {
  const first = Math.ceil(from / step);
  const count = clamp(Math.floor(to / step) - first + 1, 0, 50);
  return Array.from({ length: count }, (_, i) => (first + i) * step);
}

/** Each tick is a value and its label; there are at most about `most`. */
function numberTicks(range, most, leastStep = 0) {
  const step = Math.max(roundStep((range[1] - range[0]) / most), leastStep);
  return multiples(step, range).map((value) => [value, figure(value, step)]);
}

/**
 * At least two ticks, whose labels fit beside a plot. Large and tiny values take a prefix, as in
 * 1.5M, or past those share a `power` of ten. Values that differ only in their last digits are
 * labelled by their distance from `base`, which is otherwise 0.
 */
function valueTicks(range, most) {
  const steps = [most, 2 * most].map((count) => roundStep((range[1] - range[0]) / count));
  const step = steps[multiples(steps[0], range).length > 1 ? 0 : 1];
  const values = multiples(step, range);
  const labelled = (base) => {
    const largest = Math.max(...values.map((value) => Math.abs(value - base)));
    const thousands = largest >= 1e5 || (largest && largest < 1e-3) ? Math.floor(Math.log10(largest) / 3) : 0;
    const [prefix, unit] = [PREFIXES[thousands] ?? "", 1000 ** thousands];
    const ticks = values.map((value) => {
      const away = Math.round((value - base) / step) * step;
      const label = away ? figure(away / unit, step / unit) + prefix : "0";
      return [value, base && away > 0 ? `+${label}` : label];
    });
    return { ticks, base, step, power: thousands && !prefix ? timesTenTo(3 * thousands) : "" };
  };
  const plain = labelled(0);
  const hasZero = range[0] <= 0 && range[1] >= 0;
  if (hasZero || plain.ticks.every(([, label]) => label.length <= LONGEST_LABEL)) return plain;
  const round = 10 ** Math.ceil(Math.log10(range[1] - range[0]));
  return labelled(Math.round((range[0] / 2 + range[1] / 2) / round) * round);
}

function timeTicks(view, most) {
  return wallTicks(view.map(toWall), most)
    .filter(([wall]) => toWall(fromWall(wall)) === wall) // Summer time skips an hour.
    .map(([wall, label]) => [fromWall(wall), label]);
}

function wallTicks([from, to], most) {
  const least = (to - from) / most;
  const label = (time, parts) => new Date(time).toLocaleDateString("en-GB", { timeZone: "UTC", ...parts });
  const step = TIME_STEPS.find((each) => each >= least);
  if (step) {
    const clockEnd = step < SECOND ? 23 : step < MINUTE ? 19 : 16;
    return multiples(step, [from, to]).map((time) => [
      time,
      time % DAY
        ? new Date(time).toISOString().slice(11, clockEnd)
        : label(time, { day: "numeric", month: "short" }),
    ]);
  }
  const months = [1, 2, 3, 6].find((n) => n * MONTH >= least) ?? 12 * Math.ceil(roundStep(least / MONTH / 12));
  const monthOf = (time) => 12 * new Date(time).getUTCFullYear() + new Date(time).getUTCMonth();
  return multiples(months, [monthOf(from), monthOf(to)])
    .map((month) => new Date(0).setUTCFullYear(0, month))
    .filter((time) => time >= from)
    .map((time) => [time, label(time, { year: "numeric", month: months < 12 ? "short" : undefined })]);
}
