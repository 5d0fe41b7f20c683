// A stream against its peers: their median and range at each of its samples.

const wasCompared = (trace) => "peersMedian" in trace.series;

/** Names the stream's group, and shows its plot if it has one. That must come before any drawing. */
function showPeers({ peers, trace }) {
  const compared = wasCompared(trace);
  byId("peers").hidden = !compared;
  const remark = compared ? "" : ` · never compared, as that takes ${report.summary.peers?.fewest} that report together`;
  const parts = peers ? ["Group of peers: ", named(peers.name), ` · ${counted(peers.members, "member")}${remark}`] : [];
  byId("stream-peers").replaceChildren(...parts);
}

/** `panel` makes a plot with the same axis and tints as the others. */
function drawPeers(panel, columns, stages) {
  const range = fittedRange(valuesOf(columns, "low", "high", "peersLow", "peersHigh"));
  const plot = panel("peers", range, { top: BAR + INSET });
  byId("base-peers").textContent = baseText(plot);
  plot.area(columns, "peersHigh", "peersLow", "peers", 0.2);
  drawMeasured(plot, columns);
  plot.line(columns, ["peersMedian"], "peers", 1.75);
  plot.bars(stages.filter(({ kind }) => kind === "peer"), 0);
  if (!valuesOf(columns, "peersMedian").some(Number.isFinite)) {
    plot.captions([{ from: 8, to: plot.width, text: "It was not compared here." }], plot.height / 4);
  }
}

/** Nothing for a stream that was never compared. */
function peerReadings({ peersMedian, peersLow, peersHigh }, ownStep) {
  if (peersMedian === undefined) return [];
  if (Number.isNaN(peersMedian)) return [["Peers", "not compared"]];
  const step = Math.min(readingStep(peersMedian, peersLow, peersHigh), ownStep);
  return [
    ["Peers' median", figure(peersMedian, step)],
    ["Peers' range", between(peersLow, peersHigh, step)],
  ];
}
