// Values become text and elements. Nothing in the page is ever parsed as HTML.
"use strict";

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

const quiet = (...children) => element("span", "quiet", ...children);
const badge = (severity, text = severity) => element("span", `badge ${severity}`, text);
const labelText = ([name, value]) => `${name}=${value}`;

/** Users' text: it wraps after punctuation that is not within a number, and cannot reverse the text around it. */
function named(text) {
  return element("bdi", "", ...text.split(/(?<=[/_=]|\D[.,:])/).flatMap((part) => [element("wbr", ""), part]).slice(1));
}

const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
const whole = (number) => number.toLocaleString("en", { maximumFractionDigits: 0 });
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share, digits) => `${(100 * share).toFixed(digits)}%`;

/** With as many digits as it takes to show a difference of `step`; by default, three. */
function figure(value, step = Math.abs(value) / 100) {
  if (!Number.isFinite(value)) return "–";
  if (value === 0) return "0";
  const last = Math.floor(Math.log10(step) + 1e-9);
  const first = Math.floor(Math.log10(Math.abs(value)));
  if (first >= 18 || (first < -9 && last <= first)) return withPower(value, clamp(first - last, 0, 15));
  const maximumFractionDigits = clamp(-last, 0, Math.min(Math.max(15 - first, 0), 20));
  return value.toLocaleString("en", { maximumFractionDigits, signDisplay: "negative" });
}

/** Such as 1.5×10²¹, for what has too many zeros to count. */
function withPower(value, decimals) {
  const [digits, power] = value.toExponential(decimals).split(/e\+?/);
  return `${digits.replace(/\.0*$|(?<=\.\d*)0+$/, "")}${timesTenTo(power)}`;
}

const timesTenTo = (power) => `×10${[...String(power)].map((character) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[character] ?? "⁻").join("")}`;

const signed = (value) => (value > 0 ? "+" : "") + figure(Number(value.toPrecision(4)));

/** The `step` in which to show a value that has this band. */
const readingStep = (value, lower, upper) => (upper - lower) / 100 || Math.abs(value) / 1e5 || 1e-6;
const between = (a, b, step) => [...new Set([figure(a, step), figure(b, step)])].join(" to ");

/** With at least two digits that count, so that a rare event never reads as 0. */
const rate = (value) => figure(value, Math.min(value / 10, 1));
const toneOf = (errorRatio) => (errorRatio > 1 ? "poor" : errorRatio ? "good" : "");
const ratio = (value) => (value === null ? "–" : `${value < 100 ? value.toFixed(2) : figure(value)}×`);
