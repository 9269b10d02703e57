// The list of every column, on the card or off it.

const ORDERS = {
  contribution: (a, b) => (b.share ?? -1) - (a.share ?? -1) || (b.iv ?? -1) - (a.iv ?? -1),
  IV: (a, b) => (b.iv ?? -1) - (a.iv ?? -1),
  findings: (a, b) => b.findings.length - a.findings.length,
  name: (a, b) => a.name.localeCompare(b.name, "en", { numeric: true }),
};

function columnTools({ local, set }) {
  const search = h("input", {
    type: "search",
    placeholder: "Search",
    "aria-label": "Search columns",
    oninput: (event) => set({ search: event.target.value }),
  });
  const orders = Object.keys(ORDERS).map((name) => [name, `by ${name}`]);
  return [search, choice("Sort columns", orders, local.order, (order) => set({ order }))];
}

function columnList(page) {
  const { view, local } = page;
  const wanted = local.search.trim().toLowerCase();
  const listed = view.columns.filter((own) => own.name.toLowerCase().includes(wanted)).sort(ORDERS[local.order]);
  const largest = Math.max(...view.columns.map((own) => own.share ?? 0));
  if (!listed.length) return h("p.quiet", {}, "No column has that name.");
  return h("ul", { onkeydown: stepThroughColumns }, listed.map((own) => columnRow(own, largest, page)));
}

// Apart from the list, since hundreds of rows are slow to draw again.
function markSelected(list, name) {
  const rows = [...list.querySelectorAll("li")];
  const selected = rows.find((row) => row.dataset.name === name);
  for (const row of rows) {
    row.classList.toggle("current", row === selected);
    const stop = row === (selected ?? rows[0]) ? 0 : -1;
    for (const control of row.children) if (control.tabIndex !== stop) control.tabIndex = stop;
  }
}

// Only the current row is a stop for Tab, and the arrows lead to the others.
function stepThroughColumns(event) {
  const way = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
  const next = way && event.target.closest("li")[way]?.querySelector("button");
  if (!next) return;
  event.preventDefault();
  next.focus();
  next.click();
}

function columnRow(own, largest, { local, send, set }) {
  const { name } = own;
  const toggle = (rule, sign) =>
    button(sign, `${rule === "require" ? "Require" : "Forbid"} ${name}`,
      () => send("select", { column: name, rule: own.rule === rule ? "" : rule }),
      { "aria-pressed": own.rule === rule, class: "icon" });
  const worst = ["serious", "warning", "note"].find((kind) => own.findings.includes(kind));
  const detail = own.share == null
    ? h("small.why", { title: own.why }, `Off: ${own.why}`)
    : h("small.share", { title: "Its share of the spread of the points" },
        bar(own.share, largest),
        `${Math.round(100 * own.share)}%`);
  const face = [
    h("span.name", {}, name),
    worst && h("span.badge", { class: worst, title: `Findings: ${own.findings.join(", ")}` }, worst === "note" ? "i" : "!"),
    h("span.iv", {}, own.iv == null ? "" : `IV ${own.iv.toFixed(2)}`),
    detail,
  ];
  const show = () => {
    if (local.tab !== "Bins" || local.ticked.length) set({ tab: "Bins", ticked: [] });
    send("show", { column: name });
  };
  return h("li", { class: own.share == null && "off", "data-name": name },
    button(face, `Show ${name}`, show, { class: "row", title: name }),
    toggle("require", "✓"), toggle("forbid", "✕"));
}
