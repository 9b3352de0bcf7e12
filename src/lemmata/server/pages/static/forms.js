// Sends a form without leaving the page, so that a refusal is shown in it and its text stays.
"use strict";
{
  const sending = new WeakSet();

  async function answerIn(response) {
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    return page.getElementById("answer")?.childNodes ?? [`The server answered ${response.status} ${response.statusText}.`];
  }

  function show(form, isRefusal, ...content) {
    const answer = form.querySelector(".answer");
    answer.replaceChildren(...content);
    answer.classList.toggle("refused", isRefusal);
    if (isRefusal) answer.scrollIntoView({ block: "nearest" });
  }

  async function send(form, button) {
    const body = new URLSearchParams(new FormData(form, button));
    body.set("token", document.body.dataset.login ?? "");
    const leavesPage = form.matches("[data-leaves-page]");
    show(form, false, leavesPage ? "Lean is checking it…" : "");
    const response = await fetch(form.action, { method: "POST", body, redirect: leavesPage ? "follow" : "manual" });
    if (response.redirected) {
      form.reset();
      show(form, false);
      location.assign(response.url);
    } else if (response.type === "opaqueredirect") {
      await live.afterSending(form);
      if (form.querySelector(".outdated:not([hidden])")) show(form, false, "Your decision is recorded. Another submission waits.");
      const opened = form.closest("details");
      opened?.removeAttribute("open");
      opened?.querySelector("summary").focus();
    } else {
      show(form, !response.ok, ...(await answerIn(response)));
      if (response.status === 409) live.refresh();
    }
  }

  document.addEventListener("submit", async (event) => {
    const form = event.target;
    if (!form.matches(".written")) return;
    event.preventDefault();
    if (sending.has(form)) return;
    sending.add(form);
    form.ariaBusy = "true";
    try {
      await send(form, event.submitter);
    } catch {
      show(form, true, "The server cannot be reached. What you wrote is still here.");
    } finally {
      sending.delete(form);
      form.ariaBusy = null;
    }
  });

  // A key that is held down presses a button once.
  document.addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter" && event.target.matches("form.written :is(button, input)")) event.preventDefault();
  });

  document.addEventListener("click", (event) => {
    const form = event.target.closest("button")?.closest("form.written");
    if (!form) return;
    // The first click of two may have been answered already, and the second must not decide what comes next.
    if (event.detail > 1) return event.preventDefault();
    if (event.target.closest(".outdated")) {
      show(form, false);
      if (!live.rebind(form)) {
        for (const sender of form.querySelectorAll("button:not([type=button])")) sender.disabled = true;
        show(form, true, "This cannot be sent now: nothing here waits for it. What you wrote stays until you leave the page.");
      }
      form.querySelector("textarea")?.focus();
    }
  });
}
