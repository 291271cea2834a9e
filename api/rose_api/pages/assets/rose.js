"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// Parts marked data-live are fetched again until the server stops marking them.
async function refresh() {
  let seconds = 2;
  try {
    const response = await fetch(location.href);
    if (response.status === 401) return location.reload();
    seconds = Number(response.headers.get("Retry-After")) || seconds;
    if (response.ok) {
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
      for (const part of all("[data-live]")) {
        const next = fresh.getElementById(part.id);
        if (next && !next.isEqualNode(part)) part.replaceWith(next);
      }
    }
  } catch {
    seconds = 5; // the server may be restarting
  }
  if (all("[data-live]").length) setTimeout(refresh, 1000 * seconds);
}
if (all("[data-live]").length) setTimeout(refresh, 1000);

// A file has no server to filter its table.
document.addEventListener("input", ({ target: { form } }) => {
  if (form?.id !== "sieve") return;
  const words = form.words.value.toLowerCase();
  for (const row of all("[data-views]")) {
    row.hidden = !row.dataset.views.split(" ").includes(form.view.value) || !row.textContent.toLowerCase().includes(words);
  }
});
document.getElementById("sieve")?.addEventListener("submit", (event) => event.preventDefault());

// The queue. A decision needs a finding in focus, so that a stray key decides nothing.
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const findings = all(".finding");
  const current = document.activeElement.closest(".finding");
  if (event.key === "Escape") return current?.focus();
  if (event.target.matches("input, textarea, select")) return;
  const step = { j: 1, k: -1 }[event.key];
  if (step) {
    const next = findings[current ? findings.indexOf(current) + step : 0];
    next?.focus({ preventScroll: true });
    next?.scrollIntoView();
  } else if (current && !event.repeat) {
    const control = all("[aria-keyshortcuts]", current).find((each) => each.ariaKeyShortcuts === event.key);
    if (!control) return;
    event.preventDefault();
    control.click();
    control.closest("details[open]")?.querySelector("textarea")?.focus();
  }
});
