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

  // Typed words, the caret and a revealed comment all outlive a redraw of the same thing.
  function swap(html) {
    const { id, dataset, selectionStart, selectionEnd } = document.activeElement;
    const kept = (root, name) => root.querySelector(`[data-keep="${name}"]`);
    const template = Object.assign(document.createElement("template"), { innerHTML: html });
    for (const fresh of [...template.content.children]) {
      const old = document.getElementById(fresh.id);
      for (const part of old?.querySelectorAll("[data-keep]") ?? []) {
        const same = kept(fresh, part.dataset.keep);
        if (same && "value" in part) same.value = part.value;
        same?.classList.toggle("revealed", part.classList.contains("revealed"));
      }
      old?.replaceWith(fresh);
    }
    const again = dataset.keep ? kept(document, dataset.keep) : document.getElementById(id);
    if (!again || again === document.activeElement) return;
    again.focus({ preventScroll: true });
    if (dataset.keep) again.setSelectionRange(selectionStart, selectionEnd);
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
        if (shown !== item) era += 1;
        if (shown !== item || element.querySelector("[data-laps]")) since = performance.now();
        item = shown;
        const announcement = element.querySelector("[data-announce]")?.dataset.announce;
        if (announcement && (announcement !== announced || action === "show")) trigger("submit", { fields: JSON.parse(announcement) });
        announced = announcement;
        remindOfBreak(element);
      }
      if (!update || update.error) era += 1;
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
        event.target.closest("[data-revealable]").classList.toggle("revealed");
      }
      const source = event.target.closest("[data-do], [data-copy]");
      // The second half of a double click would land on the item that follows.
      if (!source || (event.detail > 1 && element.querySelector("[data-item]"))) return;
      asMeant(() => {
        const current = source.isConnected ? source : document.getElementById(source.id);
        return current && sameReply(source, current) && run(current);
      });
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

  // New drafts can put another reply at the rank that was chosen.
  function sameReply(chosen, current) {
    return !chosen?.matches("[data-copy]") || valuesAround(chosen).reply === valuesAround(current).reply;
  }

  function press(target) {
    if (target?.matches("textarea, input")) return target.focus();
    if (target?.matches("[data-reveal]")) return target.click();
    return target && runners.get(target.closest("[data-panel]"))(target);
  }

  const FIELDS = "textarea, select, input:not([type=checkbox])";
  const submit = (field) => press(document.getElementById(field.dataset.enter));

  document.addEventListener("keydown", (event) => {
    const { key } = event;
    const field = event.target.closest?.(FIELDS);
    if (field) {
      const submits = key === "Enter" && (field.tagName === "INPUT" || event.ctrlKey || event.metaKey);
      if (key === "Escape" && field.closest("[data-panel]")) field.blur();
      if (!submits || !field.dataset.enter) return;
      event.preventDefault();
      return asMeant(() => document.activeElement.dataset.enter && submit(document.activeElement));
    }
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    // Enter or space on a control that was reached with Tab is that control's.
    if (/^(Enter| )$/.test(key) && event.target.matches?.("summary, a, input, button:not([role=tab])")) return;
    if (![...document.querySelectorAll("[data-key]")].some(visible) || !/^(.|Enter|Arrow(Left|Right))$/.test(key)) return;
    event.preventDefault();
    const find = () => [...document.querySelectorAll(`[data-key~="${CSS.escape(key.toLowerCase())}"]`)].find(visible);
    const chosen = find();
    asMeant(() => {
      // An earlier key may have opened a box meanwhile. Then this one is text, not a shortcut.
      const box = document.activeElement.closest("textarea, input");
      if (!box) return find() && sameReply(chosen, find()) && press(find());
      if (key.length === 1) box.setRangeText(key, box.selectionStart, box.selectionEnd, "end");
      else if (key === "Enter" && box.tagName === "INPUT") return submit(box);
    });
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
