// One characteristic: its chart, its attributes, and the ways to change them.

const TRENDS = [["", "automatic"], ["increasing", "points rise"], ["decreasing", "points fall"], "peak", "valley", "free"];

function binsPanel(page) {
  const { view } = page;
  const { chart, column } = view;
  const why = view.columns.find((own) => own.name === column.name)?.why;
  const title = h("h2", {}, column.name, h("small", {}, why ? `Off the card: ${why}` : column.by_hand ? "bins set by hand" : ""));
  if (!chart) return [title, h("p.quiet", {}, "It has no bins.")];
  return [
    title,
    binTools(page),
    chart.stops && binChart(page),
    attributeTable(page),
    chart.kind === "categorical" && categoryTable(page),
    column.alternatives && alternativesTable(page),
    findingList(view.findings?.filter((own) => own.characteristic === column.name)),
  ];
}

function binTools({ view, send }) {
  const { chart, column } = view;
  const on = (gesture, key) => (text) => send(gesture, { column: column.name, [key]: text });
  return h("div.tools", {},
    chart.stops && labelled("Trend", choice("Trend", TRENDS, column.trend, on("set_trend", "trend"))),
    chart.stops && field("Split at", "", on("split", "at"), { placeholder: "Split at…", size: 8 }),
    chart.kind === "numeric" && field("Declare a special code", "", on("declare", "code"), { placeholder: "Special code…", size: 11 }),
    chart.cells && button("Alternatives", "Alternatives", () => send("study", { what: "alternatives", column: column.name })),
    column.by_hand && button("Automatic bins", "Leave the bins to the fit", () => send("release", { column: column.name })),
  );
}

function attributeTable({ view, send }) {
  const { chart, column, about } = view;
  const { name, attributes, edges } = chart;
  const highest = Math.max(...attributes.flatMap((own) => own.rates));
  const rows = attributes.map((own, at) => {
    const points = column.points?.[at];
    const pin = column.pins[own.label];
    const pinAt = (text) => send("pin_points", { column: name, attribute: own.label, points: text });
    const partners = attributes.filter((other, to) => to !== at && (edges && own.regular ? other.regular && Math.abs(to - at) === 1 : other.regular));
    const join = (label) => send("join", { column: name, first: label, second: own.label });
    const edge = edges && own.regular && at > 0 && edges[at - 1];
    return h("tr", {},
      h("td.label", {}, own.label),
      edges && cell(typeof edge === "number" &&
        field(`Start of attribute ${at + 1}`, edge, (text) => send("move_edge", { column: name, old: edge, new: text }), { size: 6 })),
      numberCell(whole(own.rows[0])),
      numberCell(!edges && bar(own.rates[0], highest), h("span.rate", {}, percent(own.rates[0]))),
      numberCell(percent(own.rates[1])),
      numberCell(
        pin != null && button("unpin", `Unpin ${own.label}`, () => pinAt(""), { class: "small" }),
        chart.kind !== "crossed"
          ? field(`Points of ${own.label}`, pin ?? (points == null ? "" : plain(points)), pinAt,
              { size: 3, class: pin != null && "pinned", title: "Type a number to pin these points" })
          : points != null && plain(points)),
      cell(chart.cells && partners.length > 0 &&
        choice(`Join ${own.label} with`, [["", "join…"], ...partners.map((other) => other.label)], "", join)));
  });
  return table(["Attribute", ...(edges ? ["From"] : []), ">Rows", ">Bad rate", `>${about.test}`, ">Points", ""], rows);
}

function categoryTable({ view, send, local, set }) {
  const { cells, name } = view.chart;
  const highest = Math.max(...cells.map((own) => own.rates[0]));
  const tick = (label, on) => set({ ticked: [...local.ticked.filter((own) => own !== label), ...(on ? [label] : [])] });
  const rows = cells.toSorted((a, b) => a.attribute - b.attribute).map((own) =>
    h("tr", { class: own.attribute % 2 === 1 && "band" },
      h("td.label", {}, h("label.check", {},
        h("input", { type: "checkbox", "aria-label": `Tick ${own.label}`, checked: local.ticked.includes(own.label), onchange: (e) => tick(own.label, e.target.checked) }),
        own.label)),
      numberCell(own.attribute + 1), numberCell(whole(own.rows[0])),
      numberCell(bar(own.rates[0], highest), h("span.rate", {}, percent(own.rates[0]))), numberCell(percent(own.rates[1]))));
  const group = () => send("regroup", { column: name, categories: local.ticked }).then(() => set({ ticked: [] }));
  return [
    h("h3", {}, "Categories", button("Group the ticked", "Group the ticked categories", group, { disabled: !local.ticked.length })),
    table(["Category", ">Group", ">Rows", ">Bad rate", `>${view.about.test}`], rows),
  ];
}

function alternativesTable({ view, send }) {
  const { name, alternatives } = view.column;
  const best = Math.max(...alternatives.map((own) => own.iv_out));
  const rows = alternatives.map((own) =>
    h("tr", { class: own.iv_out === best && "best" },
      cell(own.shape), numberCell(own.bins), numberCell(own.iv.toFixed(3)), numberCell(own.iv_out.toFixed(3)),
      h("td.label", {}, own.edges.map((cut) => [cut].flat().join(", ")).join(" | ")),
      cell(button("Use", `Use ${own.bins} bins, ${own.shape}`, () => send("adopt_bins", { column: name, cuts: own.edges }), { class: "small" }))));
  return [h("h3", {}, "Alternatives"), table(["Shape", ">Bins", ">IV", ">IV out of fold", "Cuts", ""], rows)];
}
