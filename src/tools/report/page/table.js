// The trial table. Its filter and order live in the address, so they outlast a reload.

const rowsAtOnce = 100;

function tableColumns() {
  const own = (name, key) => ({ name, of: (trial) => trial[key] });
  const metrics = data.metrics.map((name, i) => ({ name, of: (trial) => trial.metrics[i] }));
  const remarks = trials.some(({ remark }) => remark) ? [own("remark", "remark")] : [];
  const before = [own("rank", "rank"), own("trial", "label"), own("status", "status"), own("reason", "reason"),
    ...metrics.slice(0, data.modes.length), ...remarks];
  const after = [own("steps", "steps"), own("seconds", "seconds"), own("failures", "failures"),
    ...metrics.slice(data.modes.length), own("name", "name")];
  const taken = new Set([...before, ...after].map(({ name }) => name));
  const parameters = data.parameters.map(({ name, values }) =>
    ({ name: taken.has(name) ? `config/${name}` : name, of: (trial) => values[trial.id] }));
  return [...before, ...parameters, ...after];
}

// A word is a comparison, such as `lr<0.01`, or else text that some cell must hold.
function testFor(word, columns) {
  const [, name, sign, wanted] = word.match(/^(.+?)(<=|>=|<|>|=)(.+)$/) ?? [];
  const column = columns.find((each) => each.name === name);
  if (!column) {
    return (trial) => columns.some((each) => asText(each.of(trial)).toLowerCase().includes(word.toLowerCase()));
  }
  const bound = Number(wanted);
  return (trial) => {
    const value = column.of(trial);
    if (typeof value !== "number") return sign === "=" && asText(value).toLowerCase() === wanted.toLowerCase();
    return (sign.includes("=") && value === bound) || (sign[0] === "<" && value < bound) || (sign[0] === ">" && value > bound);
  };
}

// Missing values and NaN come last, whichever the direction.
function orderBy(column, direction) {
  const keyOf = (trial) => {
    const value = column.of(trial);
    if (value === null || value === "" || value === "NaN") return [2, 0];
    return typeof value === "number" || /^-?Infinity$/.test(value) ? [0, Number(value)] : [1, asText(value)];
  };
  return trials
    .map((trial) => [...keyOf(trial), trial])
    .sort((a, b) => a[0] - b[0] || direction * ((a[1] > b[1]) - (a[1] < b[1])))
    .map((keyed) => keyed[2]);
}

function showTable() {
  const columns = tableColumns();
  const kept = new URLSearchParams(location.hash.slice(1));
  let sorted = columns[kept.get("sort")] ? Number(kept.get("sort")) : 0;
  let direction = kept.get("direction") === "-1" ? -1 : 1;
  let limit = rowsAtOnce;

  const filter = element("input", { type: "search", value: kept.get("filter") ?? "", ariaLabel: "Filter",
    placeholder: "Filter, as in: terminated steps>=9", oninput: update });
  const heads = columns.map(({ name }, i) => element("th", { title: name }, element("button", { onclick() {
    [sorted, direction] = [i, i === sorted ? -direction : 1];
    update();
  } }, name)));
  const [body, count] = [element("tbody"), note("")];
  const more = element("button", { onclick() {
    limit *= 4;
    update();
  } }, "Show more");

  function update() {
    const tests = filter.value.split(/\s+/).filter(Boolean).map((word) => testFor(word, columns));
    const found = orderBy(columns[sorted], direction).filter((trial) => tests.every((test) => test(trial)));
    const cell = (value) => element("td", { title: typeof value === "number" ? value : asText(value) }, asText(value));
    body.replaceChildren(...found.slice(0, limit).map((trial) => element("tr", {}, ...columns.map((each) => cell(each.of(trial))))));
    for (const [i, head] of heads.entries()) head.ariaSort = i !== sorted ? "none" : direction > 0 ? "ascending" : "descending";
    count.textContent = `${body.rows.length} shown of ${counted(found.length, "trial")}`;
    more.hidden = found.length <= limit;
    history.replaceState(null, "", `#${new URLSearchParams({ sort: sorted, direction, filter: filter.value })}`);
  }

  const table = element("table", {}, element("thead", {}, element("tr", {}, ...heads)), body);
  const title = trials.length < totals.trials ? `Trials: the best and a sample, ${trials.length.toLocaleString("en")} of ${totals.trials.toLocaleString("en")}` : "Trials";
  section("trials", title).append(filter, count, element("div", { className: "scroll" }, table), more);
  update();
}

