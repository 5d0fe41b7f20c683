// The incidents that the reader knew of, and what each sensitivity made of them: see backtest/known.py.

const { known } = report.summary;
const knownIncidents = (known?.incidents ?? []).map((each, place) => ({
  ...each,
  place,
  from: Date.parse(each.start),
  to: Date.parse(each.end),
  streams: report.known_streams[place]?.map((number) => report.streams[number]) ?? report.streams,
}));
const falsePages = new Set(known?.false_episodes.map((key) => JSON.stringify(key)));

const catchAt = (factor) => known.levels.find((level) => level.factor === factor);
const hasFalsePage = ({ episodes }) => episodes.some(({ stream, id }) => falsePages.has(JSON.stringify([stream, id])));

const knownOn = (stream) =>
  knownIncidents
    .filter(({ streams }) => streams.includes(stream))
    .map(({ from, to, name }) => ({ kind: "known", from, to, text: name || "unnamed" }));

function delayText(seconds) {
  if (seconds === null) return "–";
  const length = duration(Math.round(Math.abs(seconds)) * SECOND);
  return Math.abs(seconds) < 1 ? "at once" : seconds > 0 ? `after ${length}` : `${length} early`;
}

function knownRow({ place, name, from, to, patterns, left_out }, factor) {
  const { delays, already_open } = catchAt(factor);
  const how = already_open.includes(place) ? "by a page still open" : delayText(delays[place]);
  const [tone, result] = left_out ? ["quiet", left_out] : delays[place] === null ? ["open", "missed"] : ["good", `caught ${how}`];
  return element(
    "div",
    "row",
    element("b", "", named(name || `Incident ${place + 1}`)),
    element("span", `result ${tone}`, result),
    element("p", "quiet", period(from, to), ...patterns.flatMap((each) => [" · ", named(each)])),
  );
}

/** The cells of a sensitivity's row. */
function catchCells({ factor }) {
  const { caught, median_delay, pages, false_pages } = catchAt(factor);
  const texts = [`${whole(caught)} of ${whole(known.counted)}`, delayText(median_delay), whole(pages), whole(false_pages)];
  return texts.map((text) => element("td", "", text));
}

/** What to choose so that a known incident is seen: with the gravest that was found in its streams then. */
function choiceOfKnown({ from, to, streams, left_out }, current) {
  if (left_out || !streams.length) return null;
  const [names, margin] = [new Set(streams.map(({ name }) => name)), known.margin * SECOND];
  const incident = report.incidents.find((each) => {
    const own = extentOf(each.main);
    return own.timed && own.from <= to + margin && own.to >= from - margin && each.streams.some((name) => names.has(name));
  });
  const stream = incident ? streamsByName.get(incident.streams.find((name) => names.has(name))) : names.has(current.name) ? current : streams[0];
  return { incident, stream, around: [from, to] };
}
