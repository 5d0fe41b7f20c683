// What is chosen: an incident, a stream, an episode and a view. This starts the page.

const streamsByName = new Map(report.streams.map((stream) => [stream.name, Object.assign(stream, { ownEpisodes: [] })]));
const episodesByAsset = new Map();
for (const incident of report.incidents) {
  const ofAsset = incident.episodes.filter(({ of_asset }) => of_asset);
  // A stream's warning may be open for weeks, so the asset's own episodes say when the incident was.
  incident.main = ofAsset.length ? ofAsset : incident.episodes;
  incident.verdict = ofAsset.length ? gravestOf(ofAsset) : null;
  incident.from = extentOf(incident.main).from;
  episodesByAsset.set(incident.asset, [...(episodesByAsset.get(incident.asset) ?? []), ...ofAsset]);
  for (const episode of incident.episodes.slice(ofAsset.length)) streamsByName.get(episode.stream).ownEpisodes.push(episode);
}
for (const episodes of episodesByAsset.values()) episodes.sort((a, b) => extentOf([a]).from - extentOf([b]).from);
for (const stream of report.streams) {
  stream.ownEpisodes.sort((a, b) => a.fired[0].place - b.fired[0].place);
  stream.shownEpisodes = [...(episodesByAsset.get(stream.asset) ?? []), ...stream.ownEpisodes];
}

const chosen = {};

const lists = {
  incidents: new List("incident-list", incidentRow, (incident) => go({ incident }), enterDetail),
  streams: new List("stream-list", streamRow, (stream) => go({ stream }), enterDetail),
  sensors: new List(
    "sensor-list",
    (name, index) => sensorRow(chosen.incident, name, index),
    (name) => go({ incident: chosen.incident, stream: streamsByName.get(name), view: chart.view }),
    enterPlots,
  ),
  episodes: new List("episode-list", episodeRow, (episode) => go({ ...chosen, episode }), enterPlots),
  known: listOfPeriods("known-list", (each) => knownRow(each, Number(controls.level)), choiceOfKnown),
  marks: listOfPeriods("mark-list", markRow, choiceOfMark),
};

/** Shows a choice. Whatever it leaves out is the gravest that fits the rest. */
function choose({ incident, stream = streamsByName.get(incident.streams[0]), episode, view, around, period }) {
  const episodes = stream.shownEpisodes.filter((each) => !incident || incident.episodes.includes(each));
  const inFocus = episode ? [episode] : incident?.main;
  if (incident) episode ??= incident.verdict ?? gravestOf(episodes);
  const before = { ...chosen };
  Object.assign(chosen, { incident, stream, episode });

  if (incident !== before.incident || !before.stream) {
    byId("incident").hidden = !(incident?.streams.length > 1 || incident?.verdict);
    if (incident) showIncident(incident);
    lists.sensors.show(incident?.streams ?? []);
  }
  if (stream !== before.stream) {
    showPeers(stream);
    chart.show(stream);
    showStreamHeading(stream, chart.trace);
  }
  if (stream !== before.stream || incident !== before.incident) lists.episodes.show(episodes);
  lists.incidents.reveal(incident);
  lists.streams.reveal(stream);
  lists.sensors.reveal(stream.name);
  lists.episodes.reveal(episode);
  for (const list of [lists.known, lists.marks]) list.mark(period);
  if (view) chart.look(...view);
  else if (around && chart.trace.timed) chart.around(...around);
  else if (inFocus) chart.focus(inFocus);
  else chart.look(...chart.trace.extent);
}

/** A reader's choice, which the Back button undoes. */
function go(choice) {
  choose(choice);
  remember();
}

/** A list below the plots, whose items are shown in them unless `choiceOf` finds nothing to show. */
function listOfPeriods(id, makeRow, choiceOf) {
  let choice;
  const list = new List(id, makeRow, show, () => choice && showPlots());
  function show(item) {
    list.mark(item);
    choice = choiceOf(item, chosen.stream);
    if (!choice) return;
    // What lies above may change its height, and the list must not move under the reader.
    const { top } = list.box.getBoundingClientRect();
    Object.assign(controls, { tab: choice.incident ? "incidents" : "streams", search: "", "incident-filter": "" });
    showControls(["tab", "search", "incident-filter"]);
    go({ ...choice, period: item });
    scrollBy(0, list.box.getBoundingClientRect().top - top);
  }
  return list;
}

/** In a narrow window the detail lies below the lists, so a choice brings it into view. */
function enterDetail({ byKey }) {
  const detail = byId("detail");
  const below = detail.offsetTop > byId("browser").offsetTop;
  if (below) detail.scrollIntoView();
  if (below || byKey) detail.focus({ preventScroll: true });
}

function enterPlots({ byKey }) {
  if (byKey) byId("plots").focus();
}

function showLinked() {
  if (location.hash) lists[byId("streams").hidden ? "incidents" : "streams"].bringIntoView();
}

function showPlots() {
  byId("plots").focus({ preventScroll: true });
  byId("plots").scrollIntoView();
}

const hasLimits = report.streams.some(({ outlook, ownEpisodes }) => outlook?.limits.length || kindsOf(ownEpisodes).includes("limit"));
const unused = { "option[value=limit]": !hasLimits, ".of-peers": !report.summary.peers, ".of-known": !known, "#marks": !report.marks.length };
for (const [selector, isUnused] of Object.entries(unused)) if (isUnused) for (const each of document.querySelectorAll(selector)) each.remove();
for (const show of [showHeading, showLead, showFigures, showAccuracy, showScores, showLevels, showNotes]) show(report);
lists.marks.show(report.marks);

for (const name of ["incidents", "streams"]) {
  byId(`${name}-tab`).onclick = () => setControl("tab", name);
  byId(`${name}-tab`).lastElementChild.textContent = whole(report.summary[name]);
}
byId("to-streams").onclick = () => {
  setControl("tab", "streams");
  byId("stream-list").querySelector("[tabindex='0']").focus();
};
byId("skip").onclick = showPlots;
byId("browser").oninput = ({ target }) => setControl(target.id, target.value);
byId("show-workings").onchange = ({ target }) => setControl("workings", target.checked ? "1" : "");
const chart = new Chart(() => remember("view"));
followAddress();
showLinked();
onhashchange = () => {
  followAddress();
  if (history.state !== OWN) showLinked();
};
