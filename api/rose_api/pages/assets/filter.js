const wordsOf = (text) => text.toUpperCase().toLowerCase().replaceAll("ς", "σ").match(/[\p{L}\p{N}_]+/gu) ?? [];

// The rule of `case_filters` in the service: punctuation is passed over, and a number must be a whole word.
function hasWords(text, typed) {
  const own = ` ${wordsOf(text).join(" ")} `, sought = wordsOf(typed);
  if (!sought.length) return !typed.trim();
  return sought.every((word) => own.includes(/^\p{Nd}+$/u.test(word) ? ` ${word} ` : word));
}

// Other things are found by any part, as the system a-32b is by 32.
const hasParts = (text, typed) => typed.toLowerCase().split(/\s+/).every((part) => text.toLowerCase().includes(part));

// Filters what is already on the page. An item stays if it is in the chosen view and has every word, in any order.
function sift() {
  const form = document.getElementById("sieve");
  if (!form) return;
  const typed = form.words.value;
  // Two items with one data-sift are one thing, such as a system in a table and in a chart.
  const things = new Map();
  for (const item of all("[data-sift], [data-words]")) {
    const isFound = item.dataset.words ? hasWords(item.dataset.words, typed) : hasParts(item.dataset.sift || item.textContent, typed);
    const inView = !form.view || item.dataset.views.split(" ").includes(form.view.value);
    item.hidden = !inView || !isFound;
    things.set(item.dataset.sift || item, !item.hidden);
  }
  const shown = [...things.values()].filter(Boolean).length;
  if (form.count) form.count.value = shown < things.size ? `${shown || "None"} of ${things.size}` : "";
}
document.addEventListener("input", ({ target }) => target.form?.id === "sieve" && sift());
document.addEventListener("submit", (event) => event.target.id === "sieve" && event.preventDefault());
addEventListener("pageshow", () => setTimeout(sift)); // the browser may have put back what was typed
