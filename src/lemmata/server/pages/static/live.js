// Keeps a served page up to date, by asking for it again and patching it in place. What the reader has done stays:
// focus, scrolling, what is open or typed, and what a decision is bound to. `data-own` marks what scripts fill in.
"use strict";

const live = (() => {
  const login = () => document.body.dataset.login ?? "";
  /** The forms whose next version the reader has agreed to, by sending them or by saying that they have read it. */
  const released = new Set();
  let lastEvent = document.body.dataset.lastEvent;
  let latest, stream, retry, busy, behind, hasEnded;

  function isEdited(field) {
    if (field.type === "checkbox") return field.checked !== field.defaultChecked;
    if (field.matches("select")) return true;
    return field.matches("textarea, input") && field.value !== field.defaultValue;
  }

  const hasText = (form) => [...form.elements].some(isEdited);

  /** Whether a form keeps what it is bound to, and its place, whatever the server now has. */
  function isHeld(form) {
    return !released.has(form) && (form.matches("[data-decision]") || hasText(form));
  }

  const freshOf = (form) => latest.getElementById(form.id);

  function patch() {
    const forms = [...document.querySelectorAll("form.written")];
    if ((latest.body.dataset.login ?? "") !== login()) {
      for (const form of forms) if (!freshOf(form) && !hasText(form)) released.add(form);
    }
    const held = forms.filter(isHeld);
    const outdated = held.filter((form) => form.seen && form.seen.value !== freshOf(form)?.seen.value);
    setTimes(latest);
    Idiomorph.morph(document.body, latest.body, {
      callbacks: {
        beforeNodeMorphed(old, next) {
          if (!(old instanceof Element)) return true;
          if (old.matches(".math[data-tex]")) return old.className !== next.className || old.dataset.tex !== next.textContent;
          return !(old.matches("[data-own]") || outdated.includes(old) || isEdited(old) || old.isEqualNode(next));
        },
        beforeNodeRemoved: (node) => !held.some((form) => node.contains(form)),
        beforeAttributeUpdated: (name) => name !== "open",
      },
    });
    for (const form of forms) form.querySelector(".outdated")?.toggleAttribute("hidden", !outdated.includes(form));
    released.clear();
    document.title = latest.title;
    setMathematics(document);
  }

  /** Puts the page that asks for a login in place of everything but the reader's unsent text. */
  function end(refusal) {
    hasEnded = true;
    stream?.close();
    const unsent = [...document.querySelectorAll("form.written :is(textarea, input)")].filter(isEdited);
    document.title = refusal.title;
    document.body.replaceChildren(...refusal.body.childNodes);
    const written = document.getElementById("written");
    written?.append(...unsent.map(({ value }) => element("textarea", { value, rows: 4, readOnly: true, ariaLabel: "What you wrote" })));
    written?.toggleAttribute("hidden", !unsent.length);
  }

  function say(look, text) {
    Object.assign(document.getElementById("connection") ?? {}, { className: `key ${look}`, textContent: text });
  }

  /** `sent` is a form that the server has just taken, which starts afresh from this answer. */
  async function load(sent) {
    if (hasEnded) return;
    let answer;
    try {
      answer = await fetch(location.href);
      const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
      if (answer.status === 401) end(fresh);
      if (answer.ok) latest = fresh;
    } catch {
      answer = null;
    }
    if (hasEnded) return;
    sent?.reset();
    if (!answer?.ok) return say("stale", answer?.status === 404 ? "Removed" : "Offline");
    // A form that has decided on one submission moves on to the next only when the reader says so.
    const next = sent && freshOf(sent);
    if (sent && (!next || next.submission?.value === sent.submission?.value)) released.add(sent);
    patch();
    if (stream?.readyState === EventSource.OPEN) say("proved", "Live");
    const pending = [];
    document.dispatchEvent(new CustomEvent("refresh", { detail: pending }));
    await Promise.all(pending);
  }

  // One at a time, so that an older answer never replaces a newer one.
  let loading = Promise.resolve();
  const loadInTurn = (sent) => (loading = loading.then(() => load(sent)).catch(reportError));

  async function refresh() {
    behind = true;
    if (busy) return;
    busy = true;
    while (behind && !hasEnded) {
      behind = false;
      const start = performance.now();
      await loadInTurn();
      // A busy project must not spend its time on its onlookers.
      await new Promise((wake) => setTimeout(wake, Math.max(500, 5 * (performance.now() - start))));
    }
    busy = false;
  }

  // A browser allows few connections to one server, so a hidden tab gives up its own.
  function listen() {
    stream?.close();
    clearTimeout(retry);
    if (document.hidden || hasEnded) return;
    stream = new EventSource(`${TOP}live?after=${lastEvent}`);
    stream.onopen = () => say("proved", "Live");
    stream.onmessage = (event) => {
      lastEvent = event.data;
      refresh();
    };
    stream.onerror = () => {
      say("stale", "Offline");
      stream.close();
      refresh(); // the login may have ended
      retry = setTimeout(listen, 3000);
    };
  }

  // Each page tells the other tabs whose login it has, so they learn of a logout at once.
  const tabs = new BroadcastChannel(`lemmata ${new URL(TOP, location.href)}`);
  tabs.postMessage(login());

  if (lastEvent) {
    tabs.onmessage = ({ data }) => data !== login() && loadInTurn();
    document.addEventListener("visibilitychange", listen);
    // A browser may keep a page in memory for Back. It is shown again only once the server has been asked.
    addEventListener("pagehide", () => (document.documentElement.style.visibility = "hidden"));
    addEventListener("pageshow", async ({ persisted }) => {
      if (persisted) await loadInTurn();
      document.documentElement.style.visibility = "";
    });
    listen();
    // A claim ends with no event.
    setInterval(() => (document.hidden ? setTimes(document) : refresh()), 60_000);
  }

  return {
    refresh,
    afterSending: loadInTurn,
    /** Binds a form to the page as it is shown now. Returns false if the page has no place for it and its text. */
    rebind(form) {
      if (!freshOf(form) && hasText(form)) return false;
      released.add(form);
      patch();
      return true;
    },
  };
})();
