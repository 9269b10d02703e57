// The settings, the rules, and the form for one.

function rulesPanel(page) {
  const { view, send, set } = page;
  const { settings } = view;
  const setting = (name) => (text) => send("set_setting", { name, text });
  const number = (name, text) => labelled(text, field(text, settings[name], setting(name), { size: 2 }));
  return [
    h("div.settings", {},
      labelled("Size", choice("Size", ["compact", "full"], settings.size, setting("size"))),
      number("step", "Step"), number("interactions", "Lines"), number("ratios", "Ratios")),
    h("h3", {}, "Rules", button("Add", "Add a rule", () => set({ form: { rule: "max_characteristics", fields: {} } }))),
    view.rules.length ? h("ul", {}, view.rules.map((own) => ruleRow(own, page))) : h("p.quiet", {}, "None yet."),
  ];
}

function ruleRow(own, { send, set }) {
  const { key, words } = own;
  const small = (text, work) => button(text, `${text}: ${words}`, work, { class: "small" });
  const { rule, ...fields } = own.form ?? {};
  const state = own.conflicts ? "conflict" : own.binds == null ? "" : own.binds ? "binds" : "slack";
  return h("li.rule", { class: [!own.on && "off", own.conflicts && "conflict"] },
    h("label.check", {},
      h("input", { type: "checkbox", "aria-label": `Use: ${words}`, checked: own.on, onchange: (e) => send("switch_rule", { key, on: e.target.checked }) }),
      h("span", {}, words)),
    h("div.tools", {},
      state && h("span.tag", { class: state }, state),
      own.fitted && !own.cost && small("Cost", () => send("study", { what: "cost", key })),
      rule && small("Change", () => set({ form: { key, rule, fields: structuredClone(fields) } })),
      small("Remove", () => send("remove_rule", { key }))),
    own.cost && h("small", {}, `Without it, Gini ${interval(own.cost.gini)} and ${percent(own.cost.loss)} less loss`));
}

const HINTS = { value: "a value, or (missing)", cutoff: "a score, or 70% approved", times: "times", cost: "cost" };

function ruleInput(kind, label, holder, key, view) {
  const options = { column: ["", ...new Set([...view.about.columns, ...view.columns.map((own) => own.name)])], card: view.settings.cards, unit: ["points", "sd"] }[kind];
  if (!options) {
    return h("input", { "aria-label": label, value: holder[key], placeholder: HINTS[kind] ?? HINTS[key], oninput: (e) => (holder[key] = e.target.value) });
  }
  // A rule may spell a column in another letter case.
  holder[key] = options.find((own) => own.toLowerCase() === holder[key]?.toLowerCase()) ?? options[0];
  return choice(label, options, holder[key], (value) => (holder[key] = value));
}

function formPanel({ view, send, local, set }) {
  const { form } = local;
  if (!form) return [];
  const { summary, fields } = view.forms[form.rule];
  const again = (changes = {}) => set({ form: { ...form, ...changes } });
  const inputs = fields.map(({ name, kind, optional }) => {
    const title = name.replace("_", " ") + (optional ? " (optional)" : "");
    if (typeof kind === "string") return labelled(title, ruleInput(kind, name, form.fields, name, view));
    const rows = (form.fields[name] ??= [{}]);
    const row = (own, at) => h("div.tools", {}, Object.entries(kind).map(([key, sort]) => ruleInput(sort, `${key} ${at + 1}`, own, key, view)));
    return h("fieldset", {}, h("legend", {}, title), rows.map(row), button("Another", `Another of ${name}`, () => rows.push({}) && again(), { class: "small" }));
  });
  const submit = async (event) => {
    event.preventDefault();
    const refusal = await send("set_rule", { function: form.rule, fields: form.fields, key: form.key }, false);
    if (refusal) again({ refusal });
    else set({ form: null });
  };
  const kinds = Object.keys(view.forms).map((name) => [name, name.replaceAll("_", " ")]);
  return h("form.dialog", { role: "dialog", "aria-label": "Rule", onsubmit: submit, onkeydown: ({ key }) => key === "Escape" && set({ form: null }) },
    labelled("Rule", choice("Kind of rule", kinds, form.rule, (rule) => again({ rule, fields: {}, refusal: null }))),
    h("p.quiet", {}, summary),
    inputs,
    form.refusal && h("div.message.error", { role: "alert" }, form.refusal),
    h("div.actions", {}, button("Cancel", "Close the form", () => set({ form: null })), h("button.primary", { "aria-label": "Apply the rule" }, "Apply")));
}
