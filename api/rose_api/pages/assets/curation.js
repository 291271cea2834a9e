// The queue. A decision needs a card that is in focus and in view, so that a stray key decides nothing.
function isInView(card) {
  const { top, bottom, height } = card.getBoundingClientRect();
  return height > 0 && Math.min(bottom, innerHeight) - Math.max(top, 0) >= Math.min(height, innerHeight) / 3;
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const focused = document.activeElement.closest(".finding");
  if (event.key === "Escape") return focused?.focus();
  if (event.target.matches("input, textarea, select")) return;
  const cards = all(".finding").filter((card) => card.offsetParent);
  const current = focused && isInView(focused) ? focused : null;
  const step = { j: 1, k: -1 }[event.key];
  if (step) {
    const next = current ? cards[cards.indexOf(current) + step] : (cards.find(isInView) ?? cards[0]);
    const beyond = document.getElementById("findings")?.dataset[step > 0 ? "later" : "earlier"];
    if (!next && beyond && !event.repeat && !unsavedForms().length) location.assign(beyond);
    next?.focus({ preventScroll: true });
    next?.scrollIntoView();
  } else if (!event.repeat) {
    const controls = [...(current ? all("[aria-keyshortcuts]", current) : []), ...all(".decided button").filter(isInView)];
    const control = controls.find((each) => each.ariaKeyShortcuts === event.key);
    if (!control) return;
    event.preventDefault();
    control.click();
    control.closest("details[open]")?.querySelector("textarea")?.focus();
  }
});

// Text that came back from a trial or a refusal is not saved either.
function unsavedForms() {
  const fields = all(".finding form :is(textarea, input:not([type=hidden]))");
  return fields.filter((field) => field.value !== field.defaultValue || field.form.matches("[data-back]")).map((field) => field.form);
}

// Only one form is sent, and the page that follows knows nothing of the others.
let isSending = false;
addEventListener("submit", (event) => {
  const other = unsavedForms().find((form) => form !== event.target);
  isSending = !other || confirm("Another form on this page has text that is not saved. Go on, and lose that text?");
  if (isSending) return;
  event.preventDefault();
  event.stopPropagation();
  other.closest("details").open = true;
  other.querySelector("textarea").focus();
}, { capture: true });
for (const name of ["input", "pageshow"]) addEventListener(name, () => (isSending = false));
addEventListener("beforeunload", (event) => {
  if (!isSending && unsavedForms().length) event.preventDefault();
});

// A running audit reorders the list, but never under a curator who is working in it.
function holdQueue(card) {
  const list = card?.closest?.(".finding")?.closest("#findings[data-live]");
  list?.removeAttribute("data-live");
  list?.querySelector(".held").removeAttribute("hidden");
}
document.addEventListener("focusin", ({ target }) => holdQueue(target));
addEventListener("scroll", () => holdQueue(all("#findings[data-live] .finding").find(isInView)), { passive: true });
addEventListener("load", () => holdQueue(document.activeElement));
