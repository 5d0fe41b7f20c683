// The parts of the page that are about the whole run: its heading, figures, sensitivities and notes.

const thisRun = report.levels.find(({ factor }) => factor === 1);

// With overrides, the streams have several sensitivities, and only the multiple is common.
const levelName = ({ factor, sensitivity, overrides }) => (overrides.length ? `${factor}×` : figure(sensitivity, sensitivity / 1e9));
const tile = (name, value, remark, tone = "") =>
  element("div", "card", element("p", "quiet", name), element("strong", tone, value), element("p", "quiet", remark));

function showHeading({ title, profile, summary }) {
  document.title = `${title} · vffm backtest`;
  byId("title").textContent = title;
  const length = summary.days ? ` over ${duration(Math.round(summary.days * DAY))}` : "";
  byId("scope").textContent =
    `${counted(summary.samples, "sample")} in ${counted(summary.streams, "stream")}${length}` +
    ` · ${profile} profile · each predicted before its target was seen`;
}

/** The page's first sentence. */
function showLead({ summary: { critical, most_paged } }) {
  const assets = most_paged.flatMap(([asset, count], i) => [i ? ", " : ": ", shortName(asset), `\u00a0(${whole(count)})`]);
  const others = most_paged.reduce((sum, [, count]) => sum + count, 0) < critical ? " and others" : "";
  const times = critical === 1 ? "once" : `${whole(critical)} times`;
  byId("lead").append(...(critical ? [element("b", "", `vffm would have paged ${times}`), ...assets, `${others}.`] : [element("b", "", "vffm would have paged nobody.")]));
}

function showFigures({ summary }) {
  const { episodes, critical, rejects } = summary;
  const lost = rejects.reduce((sum, { count }) => sum + count, 0);
  const open = summary.still_open ? `; ${whole(summary.still_open)} still open` : "";
  const alerts = (name, count, weekly, remark) =>
    weekly ? tile(`${name} a week`, weekly, `${whole(count)} in all, ${remark}`) : tile(name, whole(count), remark);
  byId("figures").append(
    alerts("Pages", critical, thisRun.weekly[0], `in ${counted(summary.critical_incidents, "incident")}`),
    alerts("Warnings", episodes - critical, thisRun.weekly[1], `of ${counted(episodes, "episode")}${open}`),
    ...(known ? knownFigures(catchAt(1)) : []),
    ...(lost ? [tile("Dead letters", whole(lost), "not learned; see how the input was read", "poor")] : []),
  );
}

function knownFigures({ caught, median_delay, pages, false_pages }) {
  return [
    tile("Known incidents", `${whole(caught)} of ${whole(known.counted)}`, median_delay === null ? "caught" : `caught, the median ${delayText(median_delay)}`),
    tile("False pages", `${whole(false_pages)} of ${whole(pages)}`, "about no known incident"),
  ];
}

function showAccuracy({ summary: { streams, scored, in_band, relative_error: error, forecasts } }) {
  const change = (share) => `${figure(100 * Math.abs(share), 1)}% ${share > 0 ? "more" : "less"}`;
  const verdict = error === null ? "nothing to compare yet" : `${change(error - 1)} error${streams > 1 ? " on the median stream" : ""}`;
  byId("accuracy").append(
    tile("Error against the last value", ratio(error), verdict, toneOf(error)),
    tile("Inside the 99% band", scored ? percent(in_band / scored, 1) : "–", `of ${counted(scored, "scored sample")}`),
    ...(forecasts ? [tile("Forecasts against the last value", ...forecastFigure(forecasts))] : []),
  );
}

/** A table with a row for each sensitivity. A click anywhere on a row chooses it. */
function fillLevels(id, cellsOf) {
  for (const level of report.levels) {
    const radio = Object.assign(element("input", ""), { type: "radio", name: id, value: level.factor, autocomplete: "off" });
    const label = element("label", "", radio, ` ${levelName(level)} `, level === thisRun ? quiet("this run") : "");
    const row = byId(id).tBodies[0].appendChild(element("tr", "", element("td", "", label), ...cellsOf(level)));
    row.onclick = () => setControl("level", radio.value);
  }
}

function showLevels({ levels }) {
  const most = Math.max(1, ...levels.map((level) => level.episodes));
  fillLevels("levels", ({ episodes, critical, weekly }) => {
    const bar = element("div", "bar");
    bar.style.width = percent(episodes / most, 1);
    for (const [severity, count] of Object.entries({ critical, warning: episodes - critical })) {
      bar.appendChild(element("i", severity)).style.flexGrow = count;
    }
    const counts = [critical, episodes - critical].flatMap((count, i) => [element("td", "", whole(count)), element("td", "weekly quiet", weekly[i] ?? "")]);
    return [element("td", "", bar), ...counts];
  });
  byId("levels").classList.toggle("counts-only", !thisRun.weekly[0]);
  if (!known) return;
  fillLevels("catches", catchCells);
  byId("margin").textContent = duration(known.margin * SECOND);
}

function showLevel(level) {
  for (const radio of document.querySelectorAll("[type=radio]")) radio.checked = Number(radio.value) === level.factor;
  showAdvice(level);
  if (!known) return;
  byId("known-level").textContent = `At sensitivity ${levelName(level)}${level === thisRun ? ", as in this run" : ""}`;
  lists.known.show(knownIncidents);
}

/** Every setting that must change to get a level's counts. */
function showAdvice({ factor, sensitivity, overrides }) {
  const code = (text) => element("code", "", text);
  const steps = [
    ["Under ", code("[alerts]"), ", set ", code(`sensitivity = ${sensitivity}`), ", or set ", code(`VFFM_ALERTS__SENSITIVITY=${sensitivity}`), "."],
    ...overrides.map(([number, streams, value]) => [
      `In override ${number} (`, named(streams), "), set ", code(`sensitivity = ${value}`), ".",
    ]),
  ];
  const lines = factor === 1 ? [[quiet("Choose a row to see the settings that give it.")]] : steps;
  byId("advice").replaceChildren(...lines.map((parts) => element("p", "", ...parts)));
}

function showNotes({ notes, summary, unit }) {
  const lost = summary.rejects.map(
    ({ count, reason, offset, detail }) =>
      `${counted(count, "dead letter")} (${reason}), first at ${unit} ${whole(offset)}: ${detail}`,
  );
  byId("notes").append(...[...lost, ...notes].map((note) => element("li", "", note)));
  byId("input").hidden = !byId("notes").children.length;
}
