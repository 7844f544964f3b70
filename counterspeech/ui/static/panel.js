// Connects a panel's HTML to its Python actions (see panel.py).
//
//   data-do="action"       run on click         data-change="action"   run when a field changes
//   data-poll="action"     run again shortly    data-enter="id"        Enter here clicks that button
//   data-idle              on a poll that only looks for news: a failure or an old answer shows nothing
//   data-with='{…}'        values to send, from the element and from those around it
//   data-scope             its named fields are sent by the buttons inside it
//   data-key="x"           a key that clicks or focuses the element
//   data-spare-key="x"     …while no other element has that key
//   data-copy              copy the scope's text, once the action has succeeded
//   data-item="…"          the clock restarts when this changes  data-laps   …and after every action
//   data-keep="…"          a field's unsaved value outlives a redraw or a reload (see fields.js)
//   data-saves             on or around a button: its action saves the fields of its scope
//   data-expires           emptied when a field changes or an action fails, as it may then be untrue
//   data-upload="id"       a chosen file is uploaded, and that field gets its path
//   data-remember          `show` gets these values
//   data-announce='{…}'    sent as Gradio's submit event, so that a chart beside the panel can follow
(() => {
  const fields = window.counterspeechFields;
  const { valuesAround } = fields;
  let turn = Promise.resolve();
  const inTurn = (work) => (turn = turn.then(work).catch(console.error));
  // Clicks and keys run one at a time. One that was meant for an item that has since gone, or that
  // waited behind a failed save, is dropped.
  let era = 0;
  function asMeant(work) {
    const meantIn = era;
    inTurn(() => meantIn === era && work());
  }
  const visible = (element) => element.checkVisibility();
  const runners = new WeakMap();
  let toastTimer;

  function toast(text, isError) {
    let box = document.getElementById("cs-toast");
    if (!box) {
      box = document.body.appendChild(Object.assign(document.createElement("div"), { id: "cs-toast" }));
      box.setAttribute("role", "status");
    }
    box.textContent = text;
    box.className = !text ? "" : isError ? "shown error" : "shown";
    clearTimeout(toastTimer);
    toastTimer = setTimeout(() => (box.className = ""), isError ? 9000 : 2000);
  }

  // Gradio's own requests meet the end of a login too, and it would report them as a lost connection.
  const LOGGED_OUT = "Your login has ended, so this was not saved. Reload the page to log in again.";
  const plainFetch = window.fetch;
  window.fetch = async (...request) => {
    const response = await plainFetch(...request);
    if (response.status === 401 && !String(request[0]).endsWith("/component_server")) toast(LOGGED_OUT, true);
    return response;
  };

  // Gradio's client hides the status, and cannot send from a page that is closing.
  async function post(panelId, data, keepalive = false) {
    const { root, api_prefix: prefix, components } = window.gradio_config;
    const { id } = components.find((component) => component.props.elem_id === panelId);
    const body = JSON.stringify({ component_id: id, fn_name: "act", session_hash: "panels", data });
    const headers = { "content-type": "application/json" };
    try {
      const response = await fetch(`${root}${prefix}/component_server`, { method: "POST", headers, body, keepalive });
      if (response.ok) return await response.json();
      return { error: response.status === 401 ? LOGGED_OUT : `This was not saved: the app answered ${response.status}.` };
    } catch {
      return { error: "The app did not answer, so this was not saved. Is it running?" };
    }
  }

  async function upload(chooser) {
    const { root, api_prefix: prefix } = window.gradio_config;
    const path = document.getElementById(chooser.dataset.upload);
    path.value = "";
    if (!chooser.files.length) return;
    const body = new FormData();
    body.append("files", chooser.files[0]);
    const response = await fetch(`${root}${prefix}/upload`, { method: "POST", body }).catch(() => null);
    if (response?.ok) return ([path.value] = await response.json());
    chooser.value = "";
    era += 1;
    toast(`The file was not uploaded. ${response ? await response.text() : "The app did not answer."}`, true);
  }

  // Typed words, the caret, an open fold and a revealed comment all outlive a redraw of the same thing.
  function swap(html) {
    const { id, dataset, selectionStart, selectionEnd } = document.activeElement;
    const kept = (root, name) => root.querySelector(`[data-keep="${name}"]`);
    const template = Object.assign(document.createElement("template"), { innerHTML: html });
    for (const fresh of [...template.content.children]) {
      const old = document.getElementById(fresh.id);
      for (const part of old?.querySelectorAll("[data-keep]") ?? []) {
        const same = kept(fresh, part.dataset.keep);
        if (same && part.open) same.open = true;
        same?.classList.toggle("revealed", part.classList.contains("revealed"));
      }
      old?.replaceWith(fresh);
      fields.restore(fresh);
    }
    const again = dataset.keep ? kept(document, dataset.keep) : document.getElementById(id);
    if (!again || again === document.activeElement) return;
    again.focus({ preventScroll: true });
    if (typeof selectionStart === "number") again.setSelectionRange(selectionStart, selectionEnd);
  }

  async function copy(text) {
    try {
      await navigator.clipboard.writeText(text);
    } catch {
      window.prompt("The browser would not copy the reply. Copy it from here.", text);
    }
  }

  window.counterspeechPanel = (element, panelId, trigger, hasShow) => {
    let item, announced, drawn;
    let since = performance.now();
    let pollTimer;
    const request = (action, values) => ({ ...values, action, milliseconds: Math.round(performance.now() - since) });
    const isDrawn = ({ html, person }) => html === drawn?.html && person === drawn?.person;
    const expire = () => element.querySelectorAll("[data-expires]").forEach((part) => part.replaceChildren());

    function show(update, action) {
      if (update.person) fields.belongTo(update.person);
      if (update.error) expire();
      // Coming back to a page that has not changed must not take away what is being used on it.
      if (action !== "show" || !isDrawn(update)) swap(update.html ?? "");
      if (update.html || !update.error) drawn = update;
      if (update.error || update.message) toast(update.error || update.message, !!update.error);
      const shown = element.querySelector("[data-item]")?.dataset.item;
      if (shown !== item) {
        if (element.getBoundingClientRect().top < 0) window.scrollTo(0, 0);
        // Someone who goes on typing a search must not find that their letters are shortcuts.
        if (document.activeElement?.type !== "search") document.activeElement?.blur();
        era += 1;
      }
      if (shown !== item || element.querySelector("[data-laps]")) since = performance.now();
      item = shown;
      const announcement = element.querySelector("[data-announce]")?.dataset.announce;
      if (announcement && (announcement !== announced || action === "show")) trigger("submit", { fields: JSON.parse(announcement) });
      announced = announcement;
      remindOfBreak(element);
    }

    // Says whether the action was done. `onDone` runs before the page changes.
    async function send(action, values, onDone = () => {}) {
      let update = await post(panelId, request(action, values));
      while (update.question && window.confirm(update.question)) {
        update = await post(panelId, request(action, { ...values, confirmed: update.question }));
      }
      const done = !update.error && !update.question;
      if (done) await onDone();
      else era += 1;
      if (update.question) toast("Nothing was changed.");
      else show(update, action);
      schedulePoll(update.error ? 5000 : 0);
      return done;
    }

    async function lookForNews(action, values) {
      const update = await post(panelId, request(action, values));
      if (update.html && !isDrawn(update)) show(update, action);
      schedulePoll(0);
    }

    function schedulePoll(delay) {
      clearTimeout(pollTimer);
      const polled = element.querySelector("[data-poll]");
      if (!polled) return;
      const ask = "idle" in polled.dataset ? lookForNews : send;
      const poll = () => polled.isConnected && visible(polled) && ask(polled.dataset.poll, valuesAround(polled));
      pollTimer = setTimeout(() => inTurn(poll), delay || Number(polled.dataset.every || 400));
    }

    async function run(source) {
      if (source.disabled) return;
      const values = valuesAround(source);
      // A field that saves itself is also saved by any button beside it.
      const savesAll = source.closest("[data-saves]");
      const isSaved = (field) => field.dataset.keep && (savesAll || field.dataset.change);
      const saved = fields.fieldsOf(source.closest("[data-scope]") ?? source).filter(isSaved);
      await send(source.dataset.do, values, async () => {
        for (const field of saved) fields.markSaved(field, values[field.name]);
        if ("copy" in source.dataset) await copy(values.text);
      });
    }

    async function change(field) {
      const values = valuesAround(field);
      const done = await send(field.dataset.change, values, () => fields.markSaved(field, values[field.name]));
      if (!done) fields.revert(field);
    }

    element.addEventListener("click", (event) => {
      if (event.target.closest("[data-reveal], .blur .text.hateful")) {
        event.target.closest("[data-revealable]").classList.toggle("revealed");
      }
      const source = event.target.closest("[data-do]");
      // The second half of a double click would land on whatever the first has put in its place.
      if (!source || event.detail > 1) return;
      asMeant(() => {
        const current = source.isConnected ? source : document.getElementById(source.id);
        return current && sameReply(source, current) && run(current);
      });
    });
    element.addEventListener("input", ({ target }) => {
      fields.remember(target);
      expire();
    });
    element.addEventListener("change", ({ target }) => {
      if (target.dataset.upload) inTurn(() => upload(target));
      // A redraw that came first has kept typed words, but not a choice, so that is sent all the same.
      const isChoice = target.matches("select, [type=checkbox]");
      if (target.dataset.change) inTurn(() => (isChoice || target.isConnected) && change(target));
    });
    // A field that saves itself on being left is also left by closing or reloading the page.
    window.addEventListener("pagehide", () => {
      for (const field of element.querySelectorAll("[data-change][data-keep]")) {
        if (fields.isUnsaved(field)) post(panelId, request(field.dataset.change, valuesAround(field)), true);
      }
    });
    runners.set(element, run);
    element.dataset.panel = "";
    if (hasShow) {
      const remembered = () => Object.assign({}, ...[...element.querySelectorAll("[data-remember]")].map(valuesAround));
      const refresh = () => inTurn(() => send("show", remembered()));
      element.addEventListener("cs-show", refresh);
      new ResizeObserver(() => {
        const appeared = visible(element) && !element.wasVisible;
        element.wasVisible = visible(element);
        if (appeared) refresh();
      }).observe(element);
    }
  };

  // For Gradio's own controls, when they have changed what a panel lists.
  window.counterspeechShow = (name) => {
    document.getElementById(name)?.dispatchEvent(new Event("cs-show", { bubbles: true }));
  };

  // New drafts can put another reply at the rank that was chosen.
  function sameReply(chosen, current) {
    return !chosen?.matches("[data-copy]") || valuesAround(chosen).reply === valuesAround(current).reply;
  }

  function press(target) {
    if (target?.matches("textarea, input")) return target.focus();
    if (target?.matches("[data-reveal]")) return target.click();
    return target && runners.get(target.closest("[data-panel]"))(target);
  }

  const BOXES = "textarea, input:not([type=checkbox])";
  const submit = (box) => press(document.getElementById(box.dataset.enter));

  function withKey(key) {
    const find = (name) => [...document.querySelectorAll(`[${name}~="${CSS.escape(key.toLowerCase())}"]`)].find(visible);
    return find("data-key") ?? find("data-spare-key");
  }

  function keyInBox(event, box) {
    if (event.key === "Escape" && box.closest("[data-panel]")) box.blur();
    const submits = event.key === "Enter" && (box.tagName === "INPUT" || event.ctrlKey || event.metaKey);
    if (!submits || !box.dataset.enter) return;
    event.preventDefault();
    asMeant(() => document.activeElement.dataset.enter && submit(document.activeElement));
  }

  function shortcut(key) {
    const chosen = withKey(key);
    const meantIn = era;
    inTurn(() => {
      // An earlier key may have opened a box meanwhile. Then this one is text, not a shortcut.
      const box = document.activeElement.closest(BOXES);
      if (box && key.length === 1) {
        box.setRangeText(key, box.selectionStart, box.selectionEnd, "end");
        return fields.remember(box);
      }
      const target = withKey(key);
      // Opening a box is never dropped, or the words that follow would run as shortcuts.
      if (!box && target?.matches(BOXES)) return press(target);
      if (meantIn !== era) return;
      if (box) return key === "Enter" && box.tagName === "INPUT" && submit(box);
      return target && sameReply(chosen, target) && press(target);
    });
  }

  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (target.matches?.(BOXES)) return keyInBox(event, target);
    if (event.repeat && target.matches?.("[data-do]") && key === "Enter") return event.preventDefault();
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    // Enter, space and the arrows belong to a control that has the focus. Letters stay shortcuts.
    if (/^(Enter| )$/.test(key) && target.matches?.("summary, a, input, select, button:not([role=tab])")) return;
    if (key.startsWith("Arrow") && target.matches?.("select")) return;
    if (![...document.querySelectorAll("[data-key]")].some(visible) || !/^(.|Enter|Arrow(Left|Right))$/.test(key)) return;
    event.preventDefault();
    if (!event.repeat) shortcut(key);
  });

  // A clicked button gives up the focus, so that Enter goes on to the next item.
  document.addEventListener("mouseup", (event) => event.target.closest?.("[data-panel] button")?.blur());

  let workingSince = Date.now();
  let lastSeen = Date.now();
  function remindOfBreak(element) {
    const minutes = Number(element.querySelector("[data-break]")?.dataset.break);
    if (!minutes) return;
    if (Date.now() - lastSeen > 5 * 60_000) workingSince = Date.now();
    lastSeen = Date.now();
    if (Date.now() - workingSince < minutes * 60_000) return;
    workingSince = Date.now();
    const dialog = document.body.appendChild(document.createElement("dialog"));
    dialog.id = "cs-break";
    dialog.innerHTML = `<form method="dialog"><p>You have been reading for ${minutes} minutes. Your work is saved, if you would like a break.</p><button>Carry on</button></form>`;
    dialog.addEventListener("keydown", (event) => event.stopPropagation());
    dialog.addEventListener("close", () => dialog.remove());
    dialog.showModal();
  }
})();
