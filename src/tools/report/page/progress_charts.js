// How the run went: curves, the best so far, the workers' time and lineage.

const fates = {
  live: "Not ended",
  main: "Ran to its end",
  stopped: "Stopped early",
  failed: "Failed",
};

const { mostSteps, seconds: lastTime } = totals;

// A trial that was stopped only where the longest ended has lost nothing.
function fateOf(trial) {
  if (trial.status === "ERROR") return "failed";
  if (trial.status !== "TERMINATED") return "live";
  return ["scheduler", "plateau", "time_budget"].includes(trial.reason) && trial.steps < mostSteps ? "stopped" : "main";
}

function showCurves() {
  const values = drawn.flatMap(({ curve }) => curve.filter((number, i) => i % 2 === 1 && isChartable(number)));
  if (values.length === 0) return;
  const endOf = (trial) => {
    const last = trial.curve.findLastIndex((number, i) => i % 2 === 1 && isChartable(number));
    return last < 0 ? [] : [{ x: trial.curve[last - 1], y: trial.curve[last], trial }];
  };
  const best = trials[ranking[0]];
  const datasets = Object.entries(fates)
    .map(([fate, label]) => dots(label, colours[fate], drawn.filter((trial) => fateOf(trial) === fate).flatMap(endOf)))
    .filter((dataset) => dataset.data.length > 0);
  if (best) datasets.unshift(dots("Best", colours.best, endOf(best), { pointRadius: 5 }));
  const parent = section("curves", "Learning curves, and where each trial ended", "two-thirds");
  addChart(parent, "Learning curves", {
    datasets,
    legend: true,
    scales: { x: axis("step", [], { beginAtZero: true }), y: metricAxis(values) },
    paint(ctx, scales) {
      ctx.beginPath();
      ctx.rect(scales.x.left, scales.y.top, scales.x.width, scales.y.height);
      ctx.clip();
      const alpha = drawn.length > 200 ? "30" : "70";
      for (const trial of drawn) strokeLine(ctx, scales, trial.curve, colours[fateOf(trial)] + alpha, 1);
      if (best) strokeLine(ctx, scales, best.curve, colours.best, 2.5);
    },
  });
  if (drawn.length < totals.trials) {
    parent.append(note(`Curves and parameter charts draw ${counted(drawn.length, "trial")}: the best, and an even sample.`));
  }
}

function showBestSoFar() {
  const records = [];
  for (const trial of ranking.map((id) => trials[id]).sort((a, b) => a.time - b.time)) {
    if (isChartable(trial.value) && !(trial.rank > records.at(-1)?.trial.rank)) {
      records.push({ x: trial.time, y: trial.value, trial });
    }
  }
  if (records.length === 0) return;
  const line = [...records, { x: lastTime, y: records.at(-1).y }];
  addChart(section("best-so-far", "Best so far", "half"), "The best trial against time", {
    datasets: [dots("Best", colours.main, line, { showLine: true, stepped: true, borderWidth: 2 })],
    scales: { x: axis("seconds run", [], { min: 0 }), y: metricAxis(records.map(({ y }) => y)) },
  });
}

// The store does not say which worker had a trial, so each attempt takes the first free row.
function showTimeline() {
  const attempts = trials
    .flatMap((trial) => trial.attempts.map(([from, to, hasFailed]) => ({ from, to: to ?? lastTime, hasFailed, trial })))
    .sort((a, b) => a.from - b.from || a.to - b.to);
  if (attempts.length === 0) return;
  const freeFrom = [];
  for (const attempt of attempts) {
    const free = freeFrom.findIndex((time) => time <= attempt.from);
    attempt.row = free < 0 ? freeFrom.length : free;
    freeFrom[attempt.row] = attempt.to;
  }
  const stride = Math.ceil(attempts.length / 2000);
  const marks = attempts.filter((_, i) => i % stride === 0).map(({ from, to, row, trial }) =>
    ({ x: (from + to) / 2, y: row + 1, trial, text: `${asText(from)} s to ${asText(to)} s` }));
  const rows = { min: 0.5, max: freeFrom.length + 0.5, reverse: true, grid: { display: false },
    ticks: { precision: 0, includeBounds: false, callback: (value) => (Number.isInteger(value) ? value : null) } };
  // A sample fills fewer rows than there were workers.
  const isWhole = trials.length === totals.trials;
  const title = isWhole ? counted(freeFrom.length, "worker") : `the ${counted(trials.length, "listed trial")}`;
  addChart(section("timeline", `Timeline of ${title}`, "half"), "When each trial ran", {
    datasets: [dots("Attempts", "transparent", marks, { pointHitRadius: 8 })],
    scales: { x: axis("seconds run", [], { min: 0, suggestedMax: lastTime }), y: axis(isWhole ? "worker" : "row", [], rows) },
    paint(ctx, { x, y }) {
      const height = Math.max(0.8 * (y.getPixelForValue(2) - y.getPixelForValue(1)), 0.5);
      for (const { from, to, row, hasFailed, trial } of attempts) {
        const width = x.getPixelForValue(to) - x.getPixelForValue(from);
        ctx.fillStyle = colours[hasFailed ? "failed" : trial.rank === 1 ? "best" : fateOf(trial)];
        ctx.fillRect(x.getPixelForValue(from), y.getPixelForValue(row + 1) - height / 2, width > 3 ? width - 1 : Math.max(width, 0.5), height);
      }
    },
  });
}

function showLineage() {
  const copies = trials.flatMap((trial) => trial.copies
    .map(([step, donor, donorStep]) => ({ x: step, y: trial.id, donor, donorStep, trial, text: `takes over ${trials[donor].label}` })));
  if (copies.length === 0) return;
  const parent = section("lineage", "Lineage: who took over whose state");
  const rows = { min: -1, max: trials.length, reverse: true, ticks: { precision: 0, includeBounds: false, callback: (id) => trials[id]?.label ?? null } };
  addChart(parent, "Copies between trials", {
    datasets: [dots("Copies", colours.main, copies, { pointRadius: 3.5 })],
    scales: { x: axis("step", [0, mostSteps]), y: axis("trial", [], rows) },
    paint(ctx, scales) {
      for (const { id, steps, rank } of trials) strokeLine(ctx, scales, [0, id, steps, id], rank === 1 ? colours.best : colours.stopped, 1.5);
      for (const { x, y, donor, donorStep } of copies) strokeLine(ctx, scales, [donorStep, donor, x, y], `${colours.main}80`, 1);
    },
  });
  const line = data.best?.lineage ?? [];
  const names = data.parameters.map(({ name }) => name);
  parent.append(note("The schedule that led to the best trial"), plainTable(["trial", "iterations", ...names],
    line.map(({ label, from, to, values }) => [label, `${from} to ${to}`, ...values])));
}

