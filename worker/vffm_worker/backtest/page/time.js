// Times and durations as text. Times are Unix milliseconds, and are shown in the input's zone.

const [SECOND, MINUTE, HOUR, DAY] = [1e3, 6e4, 36e5, 864e5];

function zoneFormat(timeZoneName) {
  try {
    return new Intl.DateTimeFormat("en-GB", { timeZone: report.zone, timeZoneName });
  } catch {
    return new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", timeZoneName }); // A zone that the browser lacks.
  }
}

const [ZONE_OFFSET, ZONE_NAME] = [zoneFormat("longOffset"), zoneFormat("short")];
const zonePart = (format, time) => format.formatToParts(time).find(({ type }) => type === "timeZoneName").value;

/** How far the zone's clocks are ahead of UTC. */
function zoneOffset(time) {
  const [, sign, hours = 0, minutes = 0, seconds = 0] =
    /GMT(?:([+−-])(\d+):(\d+)(?::(\d+))?)?/.exec(zonePart(ZONE_OFFSET, time));
  return (sign === "+" ? 1 : -1) * (hours * HOUR + minutes * MINUTE + seconds * SECOND);
}

/** A "wall" time is one that reads in UTC as the zone's clocks do. */
const toWall = (time) => time + zoneOffset(time);
const fromWall = (wall) => wall - zoneOffset(wall - zoneOffset(wall));

/** To the minute, unless it holds seconds. */
const clockText = (time) => new Date(toWall(time)).toISOString().replace("T", " ").replace(/(:00)?\.000Z|Z/, "");
const moment = (time) => `${clockText(time)} ${zonePart(ZONE_NAME, time)}`;

/** A date or zone that both ends share is given once. */
function period(from, to) {
  const [first, last] = [from, to].map((time) => moment(time).split(" "));
  if (first[2] === last[2]) first.pop();
  if (first[0] === last[0]) last.shift();
  return `${first.join(" ")} to ${last.join(" ")}`;
}

/** In its two largest units, such as "3 h 20 min". */
function duration(length) {
  const units = [["d", DAY], ["h", HOUR], ["min", MINUTE], ["s", SECOND]];
  const at = units.findIndex(([, size]) => length >= size);
  if (at < 0 || at === 3) return `${figure(Math.max(length, 0) / SECOND)} s`;
  const [[large, largeSize], [small, smallSize]] = units.slice(at);
  const rounded = Math.round(length / smallSize) * smallSize;
  const rest = (rounded % largeSize) / smallSize;
  return `${whole(Math.floor(rounded / largeSize))} ${large}${rest ? ` ${rest} ${small}` : ""}`;
}
