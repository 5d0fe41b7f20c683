// Incidents and episodes as rows: when each began and ended, and what the worker said.

const RESOLUTIONS = {
  recovered: "recovered",
  adapted: "taken as the new normal",
  accepted: "accepted by an operator",
  withdrawn: "withdrawn",
};

const severityOf = (episodes) =>
  episodes.some(({ fired }) => fired.at(-1).severity === "critical") ? "critical" : "warning";
const isOpen = (episodes) => episodes.some(({ ended }) => !ended);
const kindsOf = (episodes) => [...new Set(episodes.map(({ kind }) => kind))];
const stillOpen = (text = "still open") => element("span", "open", text);

/** From the first start to the last end: in time, or in offsets if the input has no times. */
function extentOf(episodes) {
  const timed = report.end !== null && episodes.every(({ started, ended }) => started !== null && ended?.time !== null);
  const starts = episodes.map(({ started, fired }) => (timed ? started : fired[0].offset));
  const ends = episodes.map(({ fired, ended }) =>
    timed ? (ended?.time ?? Math.max(report.end, fired.at(-1).time)) : (ended?.offset ?? report.last_offset),
  );
  return { timed, from: Math.min(...starts), to: Math.max(...ends) };
}

const positionText = (timed, at) => (timed ? moment(at) : `${report.unit} ${whole(at)}`);
const lengthText = (timed, length) => (timed ? duration(length) : counted(length, report.unit));

/** When some episodes began and ended, how long they lasted, and how they ended. */
function lifeOf(episodes) {
  const { timed, from, to } = extentOf(episodes);
  const length = lengthText(timed, to - from);
  if (isOpen(episodes)) return [`since ${positionText(timed, from)} · `, stillOpen(), " after ", element("span", "whole", length)];
  const endings = new Set(episodes.map(({ resolution }) => RESOLUTIONS[resolution]));
  const span = timed ? period(from, to) : `${positionText(timed, from)} to ${whole(to)}`;
  return [[span, length, [...endings].join(", ")].join(" · ")];
}

/** A stream's name within its asset. */
const sensorName = (name, asset) => (name.startsWith(`${asset}/`) ? name.slice(asset.length + 1) : name);

function incidentRow({ asset, streams, episodes }) {
  const { timed, from, to } = extentOf(episodes);
  const first = streams[0] === asset ? [] : [named(sensorName(streams[0], asset))];
  const others = streams.length > 1 ? ` and ${whole(streams.length - 1)} more` : "";
  return element(
    "div",
    "row",
    element("b", "", shortName(asset)),
    badge(severityOf(episodes)),
    element("p", "", ...first, others, first.length ? ": " : "", kindsOf(episodes).join(", ")),
    element(
      "p",
      "quiet",
      `${positionText(timed, from)} · `,
      isOpen(episodes) ? stillOpen() : element("span", "whole", lengthText(timed, to - from)),
    ),
  );
}

function showIncident({ asset, streams, episodes }) {
  const size = `${counted(episodes.length, "episode")} in ${counted(streams.length, "stream")}`;
  byId("incident-name").replaceChildren(named(asset), " ", badge(severityOf(episodes)));
  byId("incident-period").replaceChildren(`${size} · `, ...lifeOf(episodes));
}

/** One of an incident's streams, with its episodes on the incident's own timeline. */
function sensorRow(incident, name, index) {
  const episodes = incident.episodes.filter(({ stream }) => stream === name);
  const { timed, from, to } = extentOf(incident.episodes);
  const share = (length) => percent(length / (to - from || 1), 2);
  const bars = episodes.map((episode) => {
    const [bar, own] = [element("i", severityOf([episode])), extentOf([episode])];
    Object.assign(bar.style, { left: share(own.from - from), width: share(own.to - own.from) });
    return bar;
  });
  const later = extentOf(episodes).from - from;
  const distance = Math.max(...episodes.map((episode) => episode.distance));
  return element(
    "div",
    "row sensor",
    quiet(whole(index + 1)),
    element("span", "", element("b", "", named(sensorName(name, incident.asset))), " ", quiet(kindsOf(episodes).join(", "))),
    element("span", "timeline", ...bars),
    element("span", "", later ? `+${lengthText(timed, later)}` : "first"),
    element("span", "", distance ? rate(distance) : "–"),
  );
}

/** The chosen episode also shows its records, each sentence beside the time that it is about. */
function episodeRow(episode) {
  const { kind, fired, ended } = episode;
  const line = ({ time, offset, summary }, what) =>
    element("li", "", quiet(positionText(time !== null, time ?? offset)), what, element("bdi", "", summary));
  const records = fired.map((record) => line(record, element("span", `state ${record.severity}`, record.severity)));
  if (ended) records.push(line(ended, element("span", "state", "ended")));
  return element(
    "div",
    "row episode",
    element("p", "", badge(severityOf([episode])), element("b", "", kind), element("span", "life", ...lifeOf([episode]))),
    element("ol", "", ...records),
  );
}
