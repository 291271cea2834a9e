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
