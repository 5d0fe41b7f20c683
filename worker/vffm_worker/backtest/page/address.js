// The page's address holds all that the reader has chosen, so that Back and a copied link restore it.

const DEFAULTS = { tab: undefined, search: "", "incident-filter": "", "incident-order": "gravity", "stream-order": "alerts", workings: "", level: "1" };
const controls = { ...DEFAULTS };
const OWN = "made here"; // Tells a step back from a pasted link.
let lastStep, unwritten;

function address() {
  const { incident, stream, episode } = chosen;
  const [from, to] = chart.view;
  const fields = { stream: stream.name, incident: incident?.id, episode: episode?.id, from, to, ...controls };
  return `#${new URLSearchParams(Object.entries(fields).filter(([name, value]) => value !== DEFAULTS[name]))}`;
}

/** Makes a change one that Back undoes. Those of one `step` in a row, such as typing or zooming, are undone together. */
function remember(step) {
  const now = address();
  if (now === (unwritten?.address ?? location.hash)) return;
  clearTimeout(unwritten?.timer);
  if (step && step === lastStep) {
    // Browsers limit how often an address may change, so a drag is written once it pauses.
    unwritten = { address: now, timer: setTimeout(writeAddress, 150) };
    return;
  }
  writeAddress();
  history.pushState(OWN, "", now);
  lastStep = step;
}

function writeAddress() {
  if (unwritten) history.replaceState(OWN, "", unwritten.address);
  unwritten = null;
}

function setControl(name, value) {
  if (controls[name] === value) return;
  controls[name] = value;
  showControls([name]);
  remember(name);
}

/** Makes the page follow the controls that have `changed`. A value that a control lacks becomes its default. */
function showControls(changed) {
  const ofLists = changed.filter((name) => byId(name)?.matches("input, select"));
  for (const name of ofLists) {
    const control = byId(name);
    if (control.value !== controls[name]) control.value = controls[name];
    if (control.selectedIndex < 0) control.value = controls[name] = DEFAULTS[name];
  }
  if (ofLists.length) fillLists();
  if (changed.includes("tab")) showTab(controls.tab === "streams" ? "streams" : "incidents");
  if (changed.includes("level")) {
    const level = report.levels.find(({ factor }) => factor === Number(controls.level)) ?? thisRun;
    controls.level = String(level.factor);
    showLevel(level);
  }
  byId("workings").hidden = !(byId("show-workings").checked = Boolean(controls.workings));
}

/** An address from another run may name things that this one lacks; those are passed over. */
function followAddress() {
  clearTimeout(unwritten?.timer);
  unwritten = lastStep = null;
  const fields = new URLSearchParams(location.hash.slice(1));
  const stream = streamsByName.get(fields.get("stream"));
  const [gravest] = report.incidents;
  const incident = stream
    ? report.incidents.find(({ id, streams }) => id === fields.get("incident") && streams.includes(stream.name))
    : gravest;
  for (const name in DEFAULTS) controls[name] = fields.get(name) ?? DEFAULTS[name];
  controls.tab = fields.get("tab") ?? (incident ? "incidents" : "streams");
  showControls(Object.keys(controls));
  if (!stream) return choose(gravest ? { incident } : { stream: report.streams[0] });
  const episode = stream.shownEpisodes.find(({ id }) => id === fields.get("episode"));
  const view = ["from", "to"].map((name) => parseFloat(fields.get(name)));
  choose({ incident, stream, episode, view: view.every(Number.isFinite) ? view : undefined });
}
