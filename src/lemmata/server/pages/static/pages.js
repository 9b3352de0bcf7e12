// What every page does: mathematics, times, and keeping itself up to date.
"use strict";

const TOP = document.body.dataset.top;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

let katexLoaded;

async function setMathematics(within) {
  const formulas = within.querySelectorAll(".math");
  if (!formulas.length) return;
  katexLoaded ??= new Promise((onload) => {
    document.head.append(element("script", { src: `${TOP}static/vendor/katex/katex.min.js`, onload }));
  });
  await katexLoaded;
  for (const formula of formulas) {
    const source = formula.textContent;
    const displayMode = formula.classList.contains("display");
    try {
      // Untrusted, it makes no link, image, class or style of the author's choosing.
      katex.render(source, formula, { displayMode, trust: false, strict: false, maxSize: 10, maxExpand: 200 });
    } catch (error) {
      formula.replaceChildren(element("code", { title: error.message }, source));
    }
  }
}

const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];
const RELATIVE = new Intl.RelativeTimeFormat("en");

function setTimes(within) {
  for (const time of within.querySelectorAll("time")) {
    const seconds = (new Date(time.dateTime) - Date.now()) / 1000;
    const [unit, length] = UNITS.find(([, length]) => Math.abs(seconds) >= length) ?? [];
    time.title ||= time.textContent;
    if (Math.abs(seconds) > 30 * 86400) continue;
    time.textContent = unit ? RELATIVE.format(Math.round(seconds / length), unit) : seconds > 5 ? "soon" : "just now";
  }
}

function enliven(within) {
  setTimes(within);
  setMathematics(within);
}

/** On news, asks for the page again and replaces the `data-live` parts that differ. Forms are outside those. */
function keepUpToDate(lastEvent) {
  const served = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.innerHTML]));
  const connection = document.getElementById("connection");
  let stream, busy, behind;

  function say(look, text) {
    Object.assign(connection, { className: `key ${look}`, textContent: text });
  }

  async function replaceParts() {
    const answer = await fetch(location.href);
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
    for (const part of fresh.querySelectorAll("[data-live]")) {
      if (!served.has(part.id) || served.get(part.id) === part.innerHTML) continue;
      served.set(part.id, part.innerHTML);
      document.getElementById(part.id).replaceWith(part);
      enliven(part);
    }
    const pending = [];
    document.dispatchEvent(new CustomEvent("refresh", { detail: pending }));
    await Promise.all(pending);
  }

  async function refresh() {
    behind = true;
    if (busy) return;
    busy = true;
    while (behind) {
      behind = false;
      const start = performance.now();
      await replaceParts().catch(() => {}); // the stream says when the server is gone
      // A busy project must not spend its time on its onlookers.
      await new Promise((wake) => setTimeout(wake, Math.max(500, 5 * (performance.now() - start))));
    }
    busy = false;
  }

  // A browser allows few connections to one server, so a hidden tab gives up its own.
  function listen() {
    stream?.close();
    if (document.hidden) return;
    stream = new EventSource(`${TOP}live?after=${lastEvent}`);
    stream.onopen = () => say("proved", "Live");
    stream.onmessage = (event) => {
      lastEvent = event.data;
      refresh();
    };
    stream.onerror = () => {
      say("stale", "Offline");
      stream.close();
      setTimeout(listen, 3000);
    };
  }

  document.addEventListener("visibilitychange", listen);
  listen();
  // A claim ends with no event.
  setInterval(() => {
    setTimes(document);
    if (!document.hidden) refresh();
  }, 60_000);
}

if (document.body.dataset.lastEvent) keepUpToDate(document.body.dataset.lastEvent);
enliven(document);

document.getElementById("review")?.addEventListener("click", ({ target, currentTarget }) => {
  if (target.name === "decision") currentTarget.comment.required = target.value === "flag";
});
