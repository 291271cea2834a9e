// Filters what is already on the page. An item stays if it is in the chosen view and has every word, in any order.
function sift() {
  const form = document.getElementById("sieve");
  if (!form) return;
  const words = form.words.value.toLowerCase().split(/\s+/);
  // Two items with one data-sift are one thing, such as a system in a table and in a chart.
  const things = new Map();
  for (const item of all("[data-sift], [data-views]")) {
    const text = (item.dataset.sift || item.textContent).toLowerCase();
    const inView = !form.view || item.dataset.views.split(" ").includes(form.view.value);
    item.hidden = !inView || !words.every((word) => text.includes(word));
    things.set(item.dataset.sift || item, !item.hidden);
  }
  const shown = [...things.values()].filter(Boolean).length;
  if (form.count) form.count.value = shown < things.size ? `${shown || "None"} of ${things.size}` : "";
}
document.addEventListener("input", ({ target }) => target.form?.id === "sieve" && sift());
document.addEventListener("submit", (event) => event.target.id === "sieve" && event.preventDefault());
addEventListener("pageshow", () => setTimeout(sift)); // the browser may have put back what was typed
