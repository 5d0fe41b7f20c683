// Incidents and episodes as rows: when each began and ended, and what the worker said.

const RESOLUTIONS = {
  recovered: "recovered",
  adapted: "taken as the new normal",
  accepted: "accepted by an operator",
  dismissed: "dismissed by an operator",
  withdrawn: "withdrawn",
};

const severityOf = (episodes) =>
  episodes.some(({ fired }) => fired.at(-1).severity === "critical") ? "critical" : "warning";
const isOpen = (episodes) => episodes.some(({ ended }) => !ended);
const kindsOf = (episodes) => [...new Set(episodes.map(({ kind }) => kind))];
const kindText = ({ kind, of_asset }) => (of_asset && kind !== "asset" ? `asset ${kind}` : kind);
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
  return [`${span} · `, element("span", "whole", length), ` · ${[...endings].join(", ")}`];
}

/** A stream's name, without what only repeats its asset's. */
function sensorName(name, asset) {
  if (name.startsWith(`${asset}/`)) return name.slice(asset.length + 1);
  const namesAsset = (part) => part === asset || part.endsWith(`=${asset}`) || asset.split(",").includes(part);
  return name.split(",").filter((part) => !namesAsset(part)).join(",") || name;
}

/** One that paged is listed with the sentence that would have woken someone. */
function incidentRow(incident) {
  const { asset, episodes, main, verdict } = incident;
  const { timed, from, to } = extentOf(main);
  const told = verdict ?? (severityOf(episodes) === "critical" ? gravestOf(episodes) : null);
  return element(
    "div",
    "row",
    element("b", "", shortName(asset)),
    element("span", "badges", ...(hasFalsePage(incident) ? [element("span", "label whole", "false page")] : []), badge(severityOf(episodes))),
    ...(verdict ? [] : [element("p", "", ...streamsAndKinds(incident))]),
    ...(told ? [element("p", "told", named(told.fired[told.headline].summary))] : []),
    element(
      "p",
      "quiet",
      `${positionText(timed, from)} · `,
      isOpen(main) ? stillOpen() : element("span", "whole", lengthText(timed, to - from)),
    ),
  );
}

function gravestOf(episodes) {
  const weigh = (episode) => [severityOf([episode]) === "critical", extentOf([episode])];
  return episodes.reduce((best, each) => {
    const [[critical, own], [bestCritical, other]] = [weigh(each), weigh(best)];
    return (critical - bestCritical || own.to - own.from - (other.to - other.from)) > 0 ? each : best;
  });
}

function streamsAndKinds({ asset, streams, episodes }) {
  const first = streams[0] === asset ? [] : [named(sensorName(streams[0], asset))];
  const others = streams.length > 1 ? ` and ${whole(streams.length - 1)} more` : "";
  return [...first, others, first.length ? ": " : "", kindsOf(episodes).join(", ")];
}

function showIncident({ asset, streams, episodes, main, verdict }) {
  const size = `${counted(episodes.length, "episode")}${verdict ? "" : ` in ${counted(streams.length, "stream")}`}`;
  byId("incident-name").replaceChildren(named(asset), " ", badge(severityOf(episodes)));
  byId("incident-period").replaceChildren(`${size} · `, ...lifeOf(main));
  byId("incident").classList.toggle("no-spreads", episodes.every(({ kind }) => kind === "limit"));
  byId("sensor-order").textContent = verdict?.leads.length ? "Likeliest cause first" : "Earliest and farthest first";
}

/** One of an incident's streams: what the asset's alert says of it, and its own episodes on the incident's timeline. */
function sensorRow(incident, name, index) {
  const episodes = incident.episodes.filter(({ stream, of_asset }) => stream === name && !of_asset);
  const lead = incident.verdict?.leads.find(({ stream }) => stream === name);
  const { timed, from, to } = extentOf(incident.main);
  const share = (at) => clamp((at - from) / (to - from || 1), 0, 1);
  const bars = episodes.map((episode) => {
    const [bar, own] = [element("i", severityOf([episode])), extentOf([episode])];
    Object.assign(bar.style, { left: percent(share(own.from), 2), width: percent(share(own.to) - share(own.from), 2) });
    return bar;
  });
  const later = extentOf(episodes).from - from;
  const began = later ? `${later > 0 ? "+" : "−"}${lengthText(timed, Math.abs(later))}` : "first";
  const distance = Math.max(lead?.distance ?? 0, ...episodes.map((episode) => episode.distance));
  return element(
    "div",
    "row sensor",
    quiet(whole(index + 1)),
    element(
      "span",
      "",
      element("b", "", named(sensorName(name, incident.asset))),
      " ",
      quiet(kindsOf(episodes).join(", ")),
      element("p", "reading", lead ? readingText(lead) : ""),
    ),
    element("span", "timeline", ...bars),
    element("span", "", episodes.length ? began : "–"),
    element("span", "", distance ? rate(distance) : "–"),
  );
}

/** With enough digits to tell the two apart. */
function readingText({ target, normal }) {
  const step = Math.min(Math.max(Math.abs(target), Math.abs(normal)) / 100, Math.abs(target - normal) || Infinity);
  return `${figure(target, step)} where ${figure(normal, step)} is normal`;
}

/** The chosen episode also shows its records, each sentence beside the time that it is about. */
function episodeRow(episode) {
  const { fired, ended } = episode;
  const line = ({ time, offset, summary }, what) =>
    element("li", "", quiet(positionText(time !== null, time ?? offset)), what, element("bdi", "", summary));
  const records = fired.map((record) => line(record, element("span", `state ${record.severity}`, record.severity)));
  if (ended) records.push(line(ended, element("span", "state", "ended")));
  return element(
    "div",
    "row episode",
    element("p", "", badge(severityOf([episode])), element("b", "", kindText(episode)), element("span", "life", ...lifeOf([episode]))),
    element("ol", "", ...records),
  );
}
