// Connects a panel's HTML to its Python actions (see panel.py).
//
//   data-do="action"       run on click         data-change="action"   run when a field changes
//   data-poll="action"     run again shortly    data-enter="id"        Enter here clicks that button
//   data-with='{…}'        values to send, from the element and from those around it
//   data-scope             its named fields are sent by the buttons inside it
//   data-key="x"           a key that clicks or focuses the element
//   data-copy              copy the scope's text first
//   data-item="…"          the clock restarts when this changes  data-laps   …and after every action
//   data-keep="…"          typed text survives a redraw          data-remember   `show` gets these values
//   data-announce='{…}'    sent as Gradio's submit event, so that a chart beside the panel can follow
(() => {
  let turn = Promise.resolve();
  // Actions and keys run one at a time, so a fast typist's keys land on the page that follows.
  const inTurn = (work) => (turn = turn.then(work).catch(console.error));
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

  function valuesAround(source) {
    const values = {};
    for (let node = source; node; node = node.parentElement) {
      const found = JSON.parse(node.dataset.with || "{}");
      for (const field of "scope" in node.dataset ? node.querySelectorAll("[name]") : []) {
        if (field.closest("[data-scope]") !== node) continue;
        found[field.name] = field.type === "checkbox" && !field.checked ? "" : field.value;
      }
      for (const [name, value] of Object.entries(found)) values[name] ??= value;
    }
    return values;
  }

  function swap(html) {
    const focused = document.activeElement?.id;
    const template = Object.assign(document.createElement("template"), { innerHTML: html });
    for (const fresh of [...template.content.children]) {
      const old = document.getElementById(fresh.id);
      // Words that someone has typed and not yet sent outlive a redraw of the same reply.
      for (const typed of old?.querySelectorAll("textarea[data-keep]") ?? []) {
        const same = fresh.querySelector(`textarea[data-keep="${typed.dataset.keep}"]`);
        if (same) same.value = typed.value;
      }
      old?.replaceWith(fresh);
    }
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  }

  async function copy(text) {
    try {
      await navigator.clipboard.writeText(text);
      return true;
    } catch {
      return false;
    }
  }

  window.counterspeechPanel = (element, server, trigger, hasShow) => {
    let item, announced;
    let since = performance.now();
    let pollTimer;

    async function send(action, values) {
      const milliseconds = Math.round(performance.now() - since);
      const update = await server.act({ ...values, action, milliseconds }).catch(() => null);
      if (!update) {
        toast("The app did not answer, so this was not saved. Is it running, and are you logged in?", true);
      } else {
        swap(update.html);
        if (update.error || update.message) toast(update.error || update.message, !!update.error);
        const shown = element.querySelector("[data-item]")?.dataset.item;
        if (shown !== item && element.getBoundingClientRect().top < 0) window.scrollTo(0, 0);
        if (shown !== item) document.activeElement?.blur();
        if (shown !== item || element.querySelector("[data-laps]")) since = performance.now();
        item = shown;
        const announcement = element.querySelector("[data-announce]")?.dataset.announce;
        if (announcement && (announcement !== announced || action === "show")) trigger("submit", JSON.parse(announcement));
        announced = announcement;
        remindOfBreak(element);
      }
      schedulePoll(update && !update.error ? 0 : 5000);
      return update && !update.error;
    }

    function schedulePoll(delay) {
      clearTimeout(pollTimer);
      const polled = element.querySelector("[data-poll]");
      if (!polled) return;
      const poll = () => polled.isConnected && visible(polled) && send(polled.dataset.poll, valuesAround(polled));
      pollTimer = setTimeout(() => inTurn(poll), delay || Number(polled.dataset.every || 400));
    }

    async function run(source) {
      if (source.disabled) return;
      if (source.dataset.confirm && !window.confirm(source.dataset.confirm)) return;
      const values = valuesAround(source);
      const copied = "copy" in source.dataset && (await copy(values.text));
      const done = !source.dataset.do || (await send(source.dataset.do, values));
      if (!done || !("copy" in source.dataset)) return;
      if (!copied) toast("The browser would not copy. Select the reply and copy it by hand.", true);
      else toast(source.dataset.do ? "Copied and recorded. Paste it where the comment is." : "Copied.");
    }

    element.addEventListener("click", (event) => {
      if (event.target.closest("[data-reveal], .blur .text.hateful")) {
        (event.target.closest("[data-revealable]") ?? element).classList.toggle("revealed");
      }
      const source = event.target.closest("[data-do], [data-copy]");
      if (!source) return;
      const shown = item;
      // A double click must not act on the comment that follows.
      const current = () => (source.isConnected ? source : document.getElementById(source.id));
      inTurn(() => shown === item && current() && run(current()));
    });
    element.addEventListener("change", ({ target }) => {
      if (target.dataset.change) inTurn(() => target.isConnected && send(target.dataset.change, valuesAround(target)));
    });
    runners.set(element, run);
    element.dataset.panel = "";
    if (hasShow) {
      new ResizeObserver(() => {
        const appeared = visible(element) && !element.wasVisible;
        element.wasVisible = visible(element);
        if (appeared) inTurn(() => send("show", valuesAround(element.querySelector("[data-remember]") ?? element)));
      }).observe(element);
    }
  };

  function press(target) {
    if (target?.matches("textarea, input")) return target.focus();
    if (target?.matches("[data-reveal]")) return target.click();
    return target && runners.get(target.closest("[data-panel]"))(target);
  }

  document.addEventListener("keydown", (event) => {
    const field = event.target.closest?.("textarea, select, input:not([type=checkbox])");
    if (field) {
      const submits = event.key === "Enter" && (field.tagName === "INPUT" || event.ctrlKey || event.metaKey);
      if (event.key === "Escape" && field.closest("[data-panel]")) field.blur();
      if (!submits || !field.dataset.enter) return;
      event.preventDefault();
      return inTurn(() => field.isConnected && press(document.getElementById(field.dataset.enter)));
    }
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    // Enter on a control that was reached with Tab is that control's.
    if (event.key === "Enter" && event.target.matches?.("summary, a, button:not([role=tab])")) return;
    const selector = `[data-key~="${CSS.escape(event.key.toLowerCase())}"]`;
    const find = () => [...document.querySelectorAll(selector)].find(visible);
    if (![...document.querySelectorAll("[data-key]")].some(visible) || !/^(\w|Enter|Arrow(Left|Right))$/.test(event.key)) return;
    event.preventDefault();
    inTurn(() => press(find()));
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
