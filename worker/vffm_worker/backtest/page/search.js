// The lists of incidents and of streams, as the search, the filter and the orders leave them.

// Incidents arrive gravest first.
const ORDERS = {
  gravity: () => 0,
  newest: (a, b) => b.from - a.from,
  oldest: (a, b) => a.from - b.from,
  alerts: (a, b) => b.critical - a.critical || b.episodes - a.episodes,
  error: (a, b) => (b.relative_error ?? -1) - (a.relative_error ?? -1),
  limit: (a, b) => (a.outlook?.seconds_left ?? Number.MAX_VALUE) - (b.outlook?.seconds_left ?? Number.MAX_VALUE),
  name: (a, b) => a.name.localeCompare(b.name, "en", { numeric: true }),
};

function showTab(name) {
  for (const each of ["incidents", "streams"]) {
    byId(each).hidden = each !== name;
    byId(`${each}-tab`).ariaPressed = each === name;
  }
  lists[name].reveal(lists[name].chosen);
}

function passesFilter(incident) {
  const { episodes } = incident;
  const traits = ["", severityOf(episodes), isOpen(episodes) && "open", hasFalsePage(incident) && "false", ...kindsOf(episodes)];
  return traits.includes(controls["incident-filter"]);
}

function fillLists() {
  const { summary } = report;
  const search = controls.search.trim();
  const words = search.toLowerCase().split(/\s+/);
  const streams = report.streams.filter(({ name, asset, labels, peers }) => {
    const text = [name, asset, peers?.name, ...Object.entries(labels).map(labelText)].join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  });
  lists.streams.show(streams.sort(ORDERS[controls["stream-order"]]));
  const plotted = report.streams.length;
  const bounded = plotted < summary.streams ? `The report holds ${whole(plotted)} of ${whole(summary.streams)} streams: first, those with the gravest incidents.` : "";
  byId("stream-note").textContent = [streams.length ? "" : `No stream matches “${search}”.`, bounded].join(" ").trim();

  const found = new Set(streams.map(({ name }) => name));
  const incidents = report.incidents.filter((each) => each.streams.some((name) => found.has(name)) && passesFilter(each));
  lists.incidents.show(incidents.sort(ORDERS[controls["incident-order"]]));
  const listed = report.incidents.reduce((sum, { episodes }) => sum + episodes.length, 0);
  const none = summary.incidents ? `No incident matches${search ? ` “${search}”` : ""}.` : "This input raised no alerts.";
  byId("incident-note").textContent = [
    incidents.length ? "" : none,
    streams.length ? "" : bounded,
    listed < summary.episodes ? `The report holds the gravest ${whole(listed)} of ${whole(summary.episodes)} episodes; alerts.jsonl has them all.` : "",
  ].join(" ").trim();

  // A stream that raised nothing is in no incident, so only the other tab has it.
  const inIncidents = new Set(incidents.flatMap((each) => each.streams));
  byId("to-streams").hidden = !search || streams.every(({ name }) => inIncidents.has(name));
  byId("to-streams").textContent = `Show ${counted(streams.length, "matching stream")}`;
}
