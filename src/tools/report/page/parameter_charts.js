// What the parameters do: importance, parallel coordinates, scatters and the Pareto front.

const mostCharted = 12;

// A zero beside a few powers of ten suits neither a linear axis nor a logarithmic one.
function wantsNames(numbers) {
  const distinct = [...new Set(numbers)];
  return distinct.length <= 8 && distinct.includes(0) && wantsLogScale(distinct.filter((number) => number !== 0));
}

// Places a column's values along an axis: numbers as they are, and anything else by its name.
function scaleOf(name, values) {
  const present = drawnRanked.map(({ id }) => values[id]).filter((value) => value !== null);
  if (present.every(isChartable) && !wantsNames(present)) {
    const spread = wantsLogScale(present) ? Math.log : (value) => value;
    const [low, high] = extent(present);
    return {
      name, values, axis: axis(name, present),
      marks: present.length > 0 ? [low, high] : [],
      place: (value) => value,
      share: (value) => (high > low ? (spread(value) - spread(low)) / (spread(high) - spread(low)) : 0.5),
    };
  }
  const byText = new Intl.Collator("en", { numeric: true }).compare;
  const numbers = present.filter(isChartable).sort((a, b) => a - b).map((value) => asText(value));
  const others = present.filter((value) => !isChartable(value)).map((value) => asText(value)).sort(byText);
  const names = [...new Set([...numbers, ...others])];
  const places = new Map(names.map((text, i) => [text, i]));
  const place = (value) => places.get(asText(value));
  const ticks = { precision: 0, includeBounds: false, maxRotation: 0, callback: (i) => (i in names ? shortened(names[i], 14) : null) };
  return {
    name, values, place, isNamed: true,
    axis: axis(name, [], { min: -0.5, max: names.length - 0.5, ticks }),
    marks: names.filter((_, i) => i % Math.ceil(names.length / 10) === 0),
    share: (value) => (place(value) + 0.5) / names.length,
  };
}

// The most important first.
function parameterScales() {
  const shares = new Map(data.importance.map(({ name, share }) => [name, share]));
  return [...data.parameters]
    .sort((a, b) => (shares.get(b.name) ?? 0) - (shares.get(a.name) ?? 0))
    .slice(0, mostCharted)
    .map(({ name, values }) => scaleOf(name, values));
}

function showImportance() {
  const shown = data.importance.slice(0, mostCharted);
  if (shown.length === 0) return;
  addChart(section("importance", "Parameter importance", "third"), "Parameter importance", {
    type: "bar",
    indexAxis: "y",
    labels: shown.map(({ name }) => shortened(name)),
    datasets: [{ data: shown.map(({ share }) => 100 * share), backgroundColor: colours.main, maxBarThickness: 26 }],
    scales: { x: axis("% of the variation", [], { min: 0 }), y: { grid: { display: false } } },
  });
}

function showParallelCoordinates(parameters) {
  const [from, to, isCut] = metricRange(drawnRanked.map(({ value }) => value));
  const clipped = trials.map(({ value }) => Math.min(Math.max(value, from), to));
  const columns = [...parameters, scaleOf(isCut ? `clipped ${metric}` : metric, clipped)];
  const lineOf = ({ id }) => columns.flatMap(({ values, share }, i) => [i, values[id] === null ? NaN : share(values[id])]);
  const ticks = { stepSize: 1, autoSkip: false, callback: (i) => (i in columns ? shortened(columns[i].name, 18) : null) };
  const parent = section("parallel", "Parallel coordinates: darker is better", data.importance.length > 0 ? "two-thirds" : "");
  addChart(parent, "Parallel coordinates", {
    datasets: [],
    layout: { padding: { left: 40, right: 40 } },
    scales: { x: { type: "linear", min: 0, max: columns.length - 1, ticks, grid: { color: "#8b95a1" } },
      y: { type: "linear", display: false, min: -0.08, max: 1.08 } },
    paint(ctx, scales) {
      const alpha = drawnRanked.length > 200 ? 0.3 : 0.7;
      for (const trial of drawnRanked) strokeLine(ctx, scales, lineOf(trial), colourOf(trial, alpha), 1);
      strokeLine(ctx, scales, lineOf(drawnRanked.at(-1)), colours.best, 2.5);
      Object.assign(ctx, { fillStyle: "#1c2430", strokeStyle: "white", lineWidth: 4, textAlign: "center", textBaseline: "middle" });
      for (const [i, { marks, share }] of columns.entries()) {
        for (const mark of marks) {
          const text = [shortened(asText(mark), 14), scales.x.getPixelForValue(i), scales.y.getPixelForValue(share(mark))];
          ctx.strokeText(...text);
          ctx.fillText(...text);
        }
      }
    },
  });
}

function showScatters(parameters) {
  const parent = section("scatters", `${metric} against each parameter`);
  const tiles = parent.appendChild(element("div", { className: "tiles" }));
  for (const { name, values, place, isNamed, axis: x } of parameters) {
    const points = drawnRanked.filter(({ id }) => values[id] !== null).map((trial) => ({
      x: place(values[trial.id]) + (isNamed ? 0.4 * ((trial.id * 0.618) % 1) - 0.2 : 0),
      y: trial.value, trial, text: `${asText(values[trial.id])}, ${asText(trial.value)}`,
    }));
    addChart(tiles.appendChild(element("figure")), `${metric} against ${name}`, {
      parsing: false,
      datasets: [dots("Best", colours.best, points.filter(({ trial }) => trial.rank === 1), { pointRadius: 5 }),
        dots("Trials", `${colours.main}80`, points.sort((a, b) => a.x - b.x))],
      scales: { x, y: metricAxis(points.map(({ y }) => y)) },
    });
  }
  if (parameters.length < data.parameters.length) {
    parent.append(note(`These are the ${mostCharted} most important of ${data.parameters.length}.`));
  }
}

function showFront() {
  if (data.front.length === 0) return;
  const parent = section("front", `Pareto front of ${counted(totals.front, "trial")}`);
  const tiles = data.modes.length > 2 ? parent.appendChild(element("div", { className: "tiles" })) : parent;
  for (let other = 1; other < data.modes.length; ++other) {
    const pointsOf = (some) => some.map((trial) => ({ x: trial.value, y: trial.metrics[other], trial }))
      .filter(({ x, y }) => isChartable(x) && isChartable(y));
    const [front, rest] = [pointsOf(data.front.map((id) => trials[id])), pointsOf(drawnRanked)];
    const along = (i, key) => axis(`${data.metrics[i]} (${data.modes[i]})`, [...front, ...rest].map((point) => point[key]));
    addChart(tiles.appendChild(element("figure")), "Pareto front", {
      legend: true,
      datasets: [dots("On the front", colours.best, front, { pointRadius: 4 }), dots("Beaten", `${colours.stopped}a0`, rest)],
      scales: { x: along(0, "x"), y: along(other, "y") },
    });
  }
}

