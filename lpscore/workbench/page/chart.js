// A numeric column's fine distribution, with edges that can be dragged from stop to stop.

const PLOT = { width: 640, height: 270, left: 40, right: 8, top: 26, middle: 160, foot: 172, bottom: 246 };

function binChart({ view, send }) {
  const { cells, stops, edges, attributes, name } = view.chart;
  const { width, height, left, right, top, middle, foot, bottom } = PLOT;
  const x = (place) => left + (width - left - right) * view.chart.places[place];
  // A bar's area is its share of the rows.
  const density = (place, at) => cells[place].rows[at] / totals[at] / (x(place + 1) - x(place));
  const places = [0, ...edges.map((edge) => stops.indexOf(edge) + 1), cells.length];
  const regular = attributes.filter((own) => own.regular);
  const totals = [0, 1].map((at) => cells.reduce((sum, own) => sum + own.rows[at], 0) || 1);
  const tallest = Math.max(...cells.flatMap((_, place) => [density(place, 0), density(place, 1)]));
  const highest = Math.max(0.01, ...regular.flatMap((own) => own.rates));
  const tick = [0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.25].find((own) => 5 * own >= 1.15 * highest);
  const ticks = Array.from({ length: Math.min(Math.ceil((1.15 * highest) / tick), 1 / tick) + 1 }, (_, at) => at * tick);
  const y = (rate) => middle - ((middle - top - 14) * rate) / ticks.at(-1);
  const barTop = (place, at) => bottom - ((bottom - foot) * density(place, at)) / tallest;

  const bands = regular.map((own, at) => {
    const [x1, x2] = [x(places[at]), x(places[at + 1])];
    const points = view.column.points?.[at];
    const level = (kind, rate) => rate != null && h(`line.${kind}`, { x1, x2, y1: y(rate), y2: y(rate) });
    return [
      at % 2 === 1 && h("rect.band", { x: x1, width: x2 - x1, y: top, height: bottom - top }),
      level("test", own.rates[1]),
      level("train", own.rates[0]),
      points != null && x2 - x1 > 20 && h("text.points", { x: (x1 + x2) / 2, y: top - 9 }, signed(points, String(+points.toFixed(1)))),
    ];
  });
  const bars = cells.map((own, at) =>
    h("g", {},
      h("title", {}, `${own.label}: ${whole(own.rows[0])} rows, ${percent(own.rates[0]) || "none"} bad`),
      h("rect.rows", { x: x(at) + 0.5, width: Math.max(x(at + 1) - x(at) - 1, 1), y: barTop(at, 0), height: bottom - barTop(at, 0) }),
      h("line.test.thin", { x1: x(at), x2: x(at + 1), y1: barTop(at, 1), y2: barTop(at, 1) }),
      own.rates[0] != null && own.rates[0] <= ticks.at(-1) && h("circle.dot", { cx: (x(at) + x(at + 1)) / 2, cy: y(own.rates[0]), r: 2.2 }),
    ));
  const grid = ticks.map((rate) => [
    h("line.grid", { x1: left, x2: width - right, y1: y(rate), y2: y(rate) }),
    h("text.tick", { x: left - 5, y: y(rate) + 4 }, `${plain(100 * rate)}%`),
  ]);
  const svg = h("svg.chart", { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": `Bins of ${name}` },
    grid, bands, bars,
    h("text.tick", { x: left - 7, y: top - 9 }, "points"),
    h("text.tick", { x: left - 5, y: bottom - 4 }, "rows"));
  const placeAt = (event) => {
    const box = svg.getBoundingClientRect();
    const pointer = ((event.clientX - box.left) * width) / box.width;
    const distances = view.chart.places.map((_, place) => Math.abs(x(place) - pointer));
    return distances.indexOf(Math.min(...distances));
  };
  svg.addEventListener("dblclick", (event) => {
    const stop = stops[placeAt(event) - 1];
    if (stop !== undefined && !edges.includes(stop)) send("split", { column: name, at: String(stop) });
  });
  let lastLabel = -Infinity;
  edges.forEach((edge, at) => {
    // Labels that would touch take turns on two lines.
    const isLow = x(places[at + 1]) - lastLabel < 7 * String(edge).length + 6;
    if (!isLow) lastLabel = x(places[at + 1]);
    const move = (to) => send("move_edge", { column: name, old: edge, new: String(stops[to - 1]) });
    const remove = () => send("join", { column: name, first: regular[at].label, second: regular[at + 1].label });
    svg.append(edgeHandle({ at, places, stops, x, placeAt, isLow, move, remove }));
  });
  const key = (kind, text) => h("span.key", {}, h("i", { class: kind }), text);
  return [svg, h("div.legend", {}, key("train", "training"), key("test", view.about.test), key("dot", "bad rate in a cell"),
    h("span.quiet", {}, "Drag an edge, or double-click to split"))];
}

function edgeHandle({ at, places, stops, x, placeAt, isLow, move, remove }) {
  const { top, bottom } = PLOT;
  const start = places[at + 1];
  const label = h("text.edge", { y: bottom + (isLow ? 23 : 12) });
  const handle = h("g.handle", { tabindex: 0, role: "slider", "aria-label": `Edge ${at + 1}` },
    h("rect.reach", { x: -7, width: 14, y: top, height: bottom - top }),
    h("line", { y1: top, y2: bottom }),
    h("rect.grip", { x: -4, width: 8, y: PLOT.middle - 4, height: 20, rx: 3 }),
    label);
  let place, timer;
  const put = (to) => {
    place = Math.min(Math.max(to, places[at] + 1), places[at + 2] - 1);
    handle.setAttribute("transform", `translate(${x(place)})`);
    handle.setAttribute("aria-valuenow", stops[place - 1]);
    label.textContent = stops[place - 1];
  };
  const drop = () => {
    handle.classList.remove("held");
    if (place !== start) move(place);
    else handle.dispatchEvent(new CustomEvent("released", { bubbles: true }));
  };
  put(start);
  handle.addEventListener("pointerdown", (event) => {
    handle.setPointerCapture(event.pointerId);
    handle.classList.add("held");
  });
  handle.addEventListener("pointermove", (event) => handle.hasPointerCapture(event.pointerId) && put(placeAt(event)));
  handle.addEventListener("lostpointercapture", drop);
  handle.addEventListener("keydown", (event) => {
    const way = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (event.key === "Delete" || event.key === "Backspace") remove();
    if (!way) return;
    event.preventDefault();
    put(place + way);
    // Several presses make one edit.
    handle.classList.add("held");
    clearTimeout(timer);
    timer = setTimeout(drop, 350);
  });
  return handle;
}
