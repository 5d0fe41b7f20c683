// Muted periods and announced events: on the plots of their streams, and as a list.

/** One with no end lasts as long as the data. */
const endOfMark = ({ start, end }) => end ?? Math.max(report.end, start);

const marksOn = ({ name }) =>
  report.marks
    .filter(({ streams }) => streams.includes(name))
    .map((mark) => ({ kind: "mark", from: mark.start, to: endOfMark(mark), text: mark.label || "muted" }));

function markRow({ pattern, streams, start, end, label }) {
  const when = end === null ? `from ${moment(start)}` : `${period(start, end)} · ${duration(end - start)}`;
  const reach = streams.length ? counted(streams.length, "stream") : "no stream of this report";
  return element(
    "div",
    "row",
    element("b", "", named(label || "muted")),
    element("p", "quiet", `${when} · `, named(pattern), ` · ${reach}`),
  );
}

/** What to choose so that a mark is seen; nothing if it covers no stream. */
function choiceOfMark(mark, current) {
  const stream = mark.streams.includes(current.name) ? current : streamsByName.get(mark.streams[0]);
  return stream && { stream, around: [mark.start, endOfMark(mark)] };
}
