// What a panel's fields hold, and keeping what was typed until the server has it.
//
// Each field is sent with `was_NAME`, the value that it had before the person changed it. From that
// the server tells a change from a stale copy (see `Fields.merged`).
window.counterspeechFields = (() => {
  const STORAGE_KEY = "counterspeech-typed";
  // By `data-keep`. The storage is this browser tab's own, and lasts through a reload.
  let { person, typed } = JSON.parse(sessionStorage.getItem(STORAGE_KEY)) ?? { typed: {} };

  function store() {
    try {
      sessionStorage.setItem(STORAGE_KEY, JSON.stringify({ person, typed }));
    } catch (error) {
      console.error("What was typed will not outlive a reload.", error);
    }
  }

  const isCheckbox = (field) => field.type === "checkbox";
  const valueOf = (field) => (isCheckbox(field) && !field.checked ? "" : field.value);

  function setValue(field, value) {
    if (isCheckbox(field)) field.checked = value !== "";
    else field.value = value;
  }

  // The value that the server last showed or saved.
  function savedValue(field) {
    if ("saved" in field.dataset) return field.dataset.saved;
    if (isCheckbox(field)) return field.defaultChecked ? field.value : "";
    if (!field.options) return field.defaultValue;
    return ([...field.options].find((option) => option.defaultSelected) ?? field.options[0])?.value ?? "";
  }

  function fieldsOf(scope) {
    return [...scope.querySelectorAll("[name]")].filter((field) => field.closest("[data-scope]") === scope);
  }

  // The nearest value of each name, from the element outwards.
  function valuesAround(source) {
    const values = {};
    for (let node = source; node; node = node.parentElement) {
      const found = JSON.parse(node.dataset.with || "{}");
      for (const field of "scope" in node.dataset ? fieldsOf(node) : []) {
        found[field.name] = valueOf(field);
        found[`was_${field.name}`] = typed[field.dataset.keep]?.was ?? savedValue(field);
      }
      for (const [name, value] of Object.entries(found)) values[name] ??= value;
    }
    return values;
  }

  function remember(field) {
    const { keep } = field.dataset;
    if (!keep) return;
    typed[keep] = { value: valueOf(field), was: typed[keep]?.was ?? savedValue(field) };
    if (valueOf(field) === savedValue(field)) delete typed[keep];
    store();
  }

  // The server has taken `value`. Anything typed since is still unsaved.
  function markSaved(field, value) {
    field.dataset.saved = value;
    delete typed[field.dataset.keep];
    remember(field);
  }

  // Put unsaved values into newly drawn fields.
  function restore(root) {
    for (const field of root.querySelectorAll("[name][data-keep]")) {
      const value = typed[field.dataset.keep]?.value;
      if (value === undefined) continue;
      if (!field.options || [...field.options].some((option) => option.value === value)) setValue(field, value);
      remember(field);
    }
  }

  // A choice that was refused must not stay on show. Typed words stay, so that they can be mended.
  function revert(field) {
    if (!field.dataset.keep) setValue(field, savedValue(field));
  }

  // One person's words are never shown to the next who logs in here.
  function belongTo(name) {
    if (name !== person) typed = {};
    person = name;
    store();
  }

  const isUnsaved = (field) => valueOf(field) !== savedValue(field);
  return { belongTo, fieldsOf, isUnsaved, markSaved, remember, restore, revert, valuesAround };
})();
