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
