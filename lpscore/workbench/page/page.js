// The page keeps no model. It draws the view that Python sends, and sends gestures back.

const TABS = { Bins: binsPanel, Card: cardPanel, Findings: findingsPanel, "Other cards": explorePanel, Log: logPanel };
const TAB_PARTS = { Bins: "chart column columns findings ticked", Card: "effect", Findings: "findings", "Other cards": "frontier near effect", Log: "log" };

function tabsPanel({ view, local, set }) {
  const counts = { Findings: view.findings?.length, Log: view.log.at };
  return Object.keys(TABS).map((tab) =>
    button([tab, counts[tab] > 0 && h("span.count", {}, counts[tab])], tab, () => set({ tab }), { role: "tab", "aria-selected": tab === local.tab, title: null }));
}

function render({ model, el }) {
  const view = {};
  const local = { tab: "Bins", search: "", order: "contribution", ticked: [], form: null, refusal: null };
  const waiting = new Map();
  const page = { view, local, send, set };
  const panels = [];
  // A panel is drawn again when one of the parts that it reads has changed.
  const panel = (tag, draw, parts, attributes) => {
    const element = h(tag, attributes);
    panels.push({ element, draw, parts, isStale: true });
    return element;
  };
  const root = h("div.lpw", { tabindex: -1, "data-lm-suppress-shortcuts": "true", onkeydown: shortcut, onreleased: () => update([]) },
    panel("header", headerPanel, () => "effect log"),
    panel("div.messages", messagePanel, () => "problem notice effect refusal closed log", { role: "alert" }),
    h("div.panes", {},
      h("nav", { "aria-label": "Characteristics" }, panel("div.tools", columnTools, () => ""), panel("div.scroll", columnList, () => "columns search order")),
      h("main", {},
        panel("div.tabs", tabsPanel, () => "tab findings log", { role: "tablist" }),
        panel("div.scroll.tab", (own) => TABS[local.tab](own), () => `tab ${TAB_PARTS[local.tab]}`, { role: "tabpanel" })),
      h("aside.scroll", {}, panel("div", rulesPanel, () => "rules settings"), panel("div.moved", movedPanel, () => "effect log"))),
    panel("footer", statusPanel, () => "busy", { role: "status" }),
    panel("div", formPanel, () => "form"));

  // JupyterLab would move the focus to the cell, and take single keys for its own shortcuts.
  for (const type of ["focusin", "keydown"]) root.addEventListener(type, (event) => event.stopPropagation());

  function update(changed) {
    if (!view.effect) return;
    for (const own of panels) {
      own.isStale ||= own.parts().split(" ").some((part) => changed.includes(part));
      // An edge that is being dragged must stay under the pointer.
      if (!own.isStale || own.element.querySelector(".held")) continue;
      own.isStale = false;
      redraw(own.element, own.draw(page));
    }
    markSelected(root.querySelector("nav"), view.column.name);
    root.classList.toggle("working", !!view.busy);
  }

  function set(changes) {
    const opens = changes.form && !local.form;
    const closes = changes.form === null;
    Object.assign(local, changes);
    update(Object.keys(changes));
    if (opens) root.querySelector("form select").focus();
    if (closes) root.querySelector('[aria-label="Add a rule"]').focus();
  }

  // It gives why the gesture was refused, or null.
  async function send(gesture, details = {}, showsRefusal = true) {
    const id = Math.random();
    const answered = new Promise((resolve) => waiting.set(id, resolve));
    model.send({ do: gesture, id, ...details });
    const refusal = await answered;
    set({ refusal: showsRefusal ? refusal : null });
    if (refusal) update(["chart", "rules"]);
    return refusal;
  }

  function shortcut(event) {
    if (!(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "z" || event.target.type === "text") return;
    event.preventDefault();
    send("go_to", { at: view.log.at + (event.shiftKey ? 1 : -1) });
  }

  function receive({ answer, ...parts }) {
    Object.assign(view, parts);
    update(Object.keys(parts));
    waiting.get(answer?.id)?.(answer.refusal);
    waiting.delete(answer?.id);
  }

  el.append(root);
  model.on("msg:custom", receive);
  model.send({ do: "open" });
  return () => model.off("msg:custom", receive);
}

export default { render };
