// A file has no server to filter its table.
document.addEventListener("input", ({ target: { form } }) => {
  if (form?.id !== "sieve") return;
  const words = form.words.value.toLowerCase();
  for (const row of all("[data-views]")) {
    row.hidden = !row.dataset.views.split(" ").includes(form.view.value) || !row.textContent.toLowerCase().includes(words);
  }
});
document.getElementById("sieve")?.addEventListener("submit", (event) => event.preventDefault());
