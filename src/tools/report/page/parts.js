// What the sections share. Users' text only ever becomes text nodes, or is drawn on a canvas.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
// `trials` may be only some, and an id is a place among them. `totals` are of all.
const { trials, ranking, totals } = data;
const metric = data.modes.length > 0 ? data.metrics[0] : null;
const colours = { best: "#d55e00", main: "#0072b2", stopped: "#8b95a1", failed: "#b3123a", live: "#009e73" };

// Chart.js never ends laying out an axis whose range overflows.
const isChartable = (value) => typeof value === "number" && Math.abs(value) <= 1e300;

for (const [id, trial] of trials.entries()) Object.assign(trial, { id, value: trial.metrics[0] });
const drawn = trials.filter((trial) => trial.curve !== null);
// Worst first, so that the best lie on top.
const drawnRanked = drawn
  .filter((trial) => trial.rank !== null && isChartable(trial.value))
  .sort((a, b) => b.rank - a.rank);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const note = (text) => element("p", { className: "note" }, text);

function section(id, title, className = "") {
  const made = element("section", { id, className }, element("h2", {}, title));
  return document.querySelector("main").appendChild(made);
}

function asText(value, digits = 4) {
  if (typeof value === "number") {
    const size = Math.abs(value);
    if (Number.isInteger(value) && size < 1e15) return String(value);
    const wholeDigits = size >= 1e3 && size < 1e6 ? Math.floor(Math.log10(size)) + 1 : 0;
    const short = Number(value.toPrecision(Math.max(digits, wholeDigits + 1)));
    return size < 1e-3 || size >= 1e6 ? short.toExponential() : String(short);
  }
  return value === null ? "" : typeof value === "string" ? value : JSON.stringify(value);
}

const shortened = (text, most = 28) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function extent(numbers) {
  return numbers.reduce(([low, high], x) => [Math.min(low, x), Math.max(high, x)], [Infinity, -Infinity]);
}

// Whether most of the numbers would crowd into the bottom of a linear axis.
function wantsLogScale(numbers) {
  const sorted = Float64Array.from(numbers).sort();
  const [low, middle, high] = [sorted[0], sorted[sorted.length >> 1], sorted[sorted.length - 1]];
  return low > 0 && high > 30 * low && middle < 0.2 * high;
}

function axis(title, numbers = [], more = {}) {
  const [low, high] = extent(numbers);
  const isLog = wantsLogScale(numbers);
  const isRound = (value) => /^1/.test(value.toExponential()) || (high < 300 * low && /^3/.test(value.toExponential()));
  return {
    type: isLog ? "logarithmic" : "linear",
    title: { display: true, text: shortened(title, 48) },
    ...(numbers.length > 0 && { suggestedMin: low, suggestedMax: high }),
    ticks: { maxRotation: 0, callback: (value) => (!isLog || isRound(value) ? asText(value, 12) : null) },
    grid: { color: "#eef0f3" },
    ...more,
  };
}

// The worst results are cut off where they would flatten the rest.
function metricRange(numbers) {
  const sorted = Float64Array.from(numbers).sort();
  const [low, lower, upper, high] = [0, 0.25, 0.75, 1].map((share) => sorted[Math.round(share * (sorted.length - 1))]);
  const reach = 3 * (upper - lower);
  const [from, to] = data.modes[0] === "min" ? [low, upper + reach] : [lower - reach, high];
  const isCut = reach > 0 && high - low > 100 * (to - from) && !wantsLogScale(numbers);
  return isCut ? [from, to, true] : [low, high, false];
}

function metricAxis(numbers) {
  const [from, to, isCut] = metricRange(numbers);
  if (!isCut) return axis(metric, numbers);
  return axis(`${shortened(metric)}, without outliers`, [], data.modes[0] === "min" ? { max: to, suggestedMin: from } : { min: from, suggestedMax: to });
}

// From dark blue for the best to pale green for the worst.
function colourOf(trial, alpha) {
  const share = Math.sqrt((trial.rank - 1) / Math.max(totals.ranked - 1, 1));
  return `hsla(${235 - 150 * share}, ${70 - 25 * share}%, ${32 + 36 * share}%, ${alpha})`;
}

// `paint` draws under the datasets. Thousands of lines are too slow as datasets of their own.
function addChart(parent, description, { type = "scatter", labels, datasets, paint, legend = false, ...options }) {
  const canvas = element("canvas", { role: "img", ariaLabel: description });
  parent.append(element("div", { className: "chart" }, canvas));
  const label = ({ raw, formattedValue }) =>
    raw.trial ? `${raw.trial.label}: ${raw.text ?? `${asText(raw.x)}, ${asText(raw.y)}`}` : formattedValue;
  return new Chart(canvas, {
    type,
    data: { labels, datasets },
    plugins: paint ? [{ id: "paint", beforeDatasetsDraw: ({ ctx, scales }) => {
      ctx.save();
      paint(ctx, scales);
      ctx.restore();
    } }] : [],
    options: {
      animation: false,
      maintainAspectRatio: false,
      plugins: { legend: { display: legend, labels: { usePointStyle: true, boxWidth: 7 } }, tooltip: { callbacks: { label } } },
      ...options,
    },
  });
}

// `numbers` holds each x and its y in turn. One that is not finite leaves a gap.
function strokeLine(ctx, scales, numbers, colour, width) {
  Object.assign(ctx, { strokeStyle: colour, lineWidth: width });
  ctx.beginPath();
  for (let i = 0, isDown = false; i < numbers.length; i += 2) {
    const wasDown = isDown;
    isDown = isChartable(numbers[i + 1]);
    if (isDown) {
      ctx[wasDown ? "lineTo" : "moveTo"](scales.x.getPixelForValue(numbers[i]), scales.y.getPixelForValue(numbers[i + 1]));
    }
  }
  ctx.stroke();
}

const dots = (label, colour, points, more = {}) =>
  ({ label, data: points, backgroundColor: colour, borderColor: colour, pointRadius: 2.5, pointBorderWidth: 0, ...more });

function plainTable(titles, rows) {
  const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, asText(cell))));
  return element("div", { className: "scroll" }, element("table", {}, line("th", titles), ...rows.map((row) => line("td", row))));
}

