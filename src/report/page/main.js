// The page, from top to bottom.

function showHeader() {
  document.title = `${data.name} - rung`;
  const withStatus = (status) => trials.filter((trial) => trial.status === status).length;
  const counts = ["RUNNING", "PAUSED", "PENDING", "ERROR"].filter(withStatus)
    .map((status) => `${withStatus(status)} ${status === "ERROR" ? "failed" : status.toLowerCase()}`);
  const facts = [counted(trials.length, "trial"), ...counts, `${asText(Math.max(lastTime, 0))} s`, data.ending.replaceAll("_", " ")];
  document.body.append(element("header", {}, element("h1", {}, data.name), element("p", {}, facts.join(" · "))), element("main"));
}

function showBest() {
  const parent = section("best", "Best config", drawn.some(({ curve }) => curve.length > 0) ? "third" : "");
  if (!data.best) {
    parent.append(note(`There is none: ${data.whyNoBest}.`));
    return;
  }
  const best = trials[ranking[0]];
  const config = element("pre", {}, data.best.config);
  const copy = element("button", { async onclick() {
    getSelection().selectAllChildren(config);
    // A page that is served without TLS has no clipboard.
    const isCopied = await navigator.clipboard?.writeText(data.best.config).then(() => true, () => false);
    copy.textContent = isCopied ? "Copied" : "Selected: press Ctrl-C";
  } }, "Copy");
  parent.append(element("div", { className: "figure" }, `${metric} ${asText(best.value)}`),
    note(`${best.name}, after ${counted(best.steps, "step")}${best.remark && `; ${best.remark}`}`), config, copy);
  const breaking = trials.filter(({ remark }) => remark.startsWith("breaks")).length;
  if (breaking > 0) parent.append(note(`Left out for breaking a constraint: ${counted(breaking, "trial")}.`));
  if (data.best.checkpoint) {
    parent.append(element("details", {}, element("summary", {}, "Checkpoint"), note(data.best.checkpoint)));
  }
}

function showImages() {
  if (data.images.length === 0) return;
  const figures = data.images.map(({ trial, name, url }) =>
    element("figure", {}, element("img", { src: url, alt: name }), element("figcaption", {}, `${trials[trial].label}: ${name}`)));
  section("images", "Images, best trials first").append(element("div", { className: "tiles" }, ...figures));
}

function showErrors() {
  const byError = new Map();
  for (const { error, label } of trials.filter((trial) => trial.error)) {
    byError.set(error, byError.get(error) ?? []).get(error).push(label);
  }
  if (byError.size === 0 && data.warnings.length === 0) return;
  const commonest = [...byError].sort((a, b) => b[1].length - a[1].length).slice(0, 100);
  const parent = section("errors", "Errors and warnings");
  parent.append(...data.warnings.slice(0, 100).map(note), ...commonest.map(([error, labels]) =>
    element("details", {}, element("summary", {}, `${counted(labels.length, "trial")}: ${shortened(error.split("\n")[0], 160)}`),
      note(shortened(labels.join(", "), 400)), element("pre", {}, error))));
  if (commonest.length < byError.size) parent.append(note("`rung ls --json` has the other errors."));
}

showHeader();
showBest();
showCurves();
if (drawnRanked.length > 0 && data.parameters.length > 0) {
  const parameters = parameterScales();
  showImportance();
  showParallelCoordinates(parameters);
  showScatters(parameters);
}
showFront();
showBestSoFar();
showTimeline();
showLineage();
showTable();
showImages();
showErrors();
if (data.reloadSeconds) {
  // Not while the reader types a filter or selects text.
  setInterval(() => document.activeElement.tagName !== "INPUT" && getSelection().isCollapsed && location.reload(), 1000 * data.reloadSeconds);
}
