// What every page does: it sets mathematics, and gives times in words.
"use strict";

const TOP = document.body.dataset.top;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

let katexLoaded;

async function setMathematics(within) {
  const unset = ".math:not([data-tex])";
  if (!within.querySelector(unset)) return;
  katexLoaded ??= new Promise((onload) => {
    document.head.append(element("script", { src: `${TOP}static/vendor/katex/katex.min.js`, onload }));
  });
  await katexLoaded;
  for (const formula of within.querySelectorAll(unset)) {
    const source = (formula.dataset.tex = formula.textContent);
    const displayMode = formula.classList.contains("display");
    try {
      // Untrusted, it makes no link, image, class or style of the author's choosing.
      katex.render(source, formula, { displayMode, trust: false, strict: false, maxSize: 10, maxExpand: 1000, macros: { "\\label": "\\@firstoftwo{}" } });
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

enliven(document);
