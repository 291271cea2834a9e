"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

const parsed = (text) => new DOMParser().parseFromString(text, "text/html");
const once = (text) => text.match(/[?&;]once=\w+/)?.[0].slice(1);

// A form that has come back is shown at its page's address, so that a reload sends nothing.
if (document.body.dataset.page) history.replaceState(null, "", document.body.dataset.page);
addEventListener("load", () => {
  const back = document.querySelector("[data-back]");
  for (let fold = back?.closest("details"); fold; fold = fold.parentNode.closest("details")) fold.open = true;
  back?.scrollIntoView({ block: "center" });
  back?.querySelector("[aria-invalid], textarea")?.focus({ preventScroll: true });
});

// Parts marked data-live are fetched again until the server stops marking them. One that was typed in is left alone.
document.addEventListener("input", ({ target }) => target.closest("[data-live] form")?.toggleAttribute("data-typed", true));
async function refresh() {
  let seconds = 2;
  try {
    const response = await fetch(location.href);
    if (response.status === 401 && !all("[data-typed], [data-back]").length) return location.reload();
    seconds = Number(response.headers.get("Retry-After")) || seconds;
    if (response.ok) {
      const text = await response.text();
      const ours = once(document.querySelector("form[action*='once=']")?.action ?? "");
      const fresh = parsed(ours && once(text) ? text.replaceAll(once(text), ours) : text);
      for (const part of all("[data-live]:not(:has([data-typed], [data-back]))")) {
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

// A second click waits for the first. A form with a file stays on its page, since no page can choose the file again.
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.getAttribute("method") !== "post") return;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  if (!form.querySelector("[type=file]")) return setTimeout(() => (form.ariaBusy = null), 5000);
  event.preventDefault();
  const problem = await sendFiles(form, event.submitter).catch(() => ["The service did not answer, or the file is too large. Try again."]);
  if (!problem) return;
  form.ariaBusy = null;
  form.querySelector("[role=alert]")?.remove();
  form.prepend(Object.assign(document.createElement("p"), { className: "notice bad", role: "alert" }));
  form.firstChild.append(...problem);
  form.firstChild.scrollIntoView({ block: "nearest" });
});
addEventListener("pageshow", () => all("form[aria-busy]").forEach((form) => (form.ariaBusy = null)));

async function sendFiles(form, button) {
  const fields = new FormData(form, button);
  if (form.querySelector("[role=alert]")) {
    // The visitor may have signed in again, in another tab.
    fields.set("token", parsed(await (await fetch("/sign-in")).text()).querySelector("[name=token]").value);
  }
  const response = await fetch(button?.getAttribute("formaction") ?? form.getAttribute("action"), { method: "POST", body: fields });
  if (response.redirected) return location.assign(response.url);
  if (response.ok) return HTMLFormElement.prototype.submit.call(form); // it changed nothing, and has a page to show
  if (response.status !== 401) return [parsed(await response.text()).querySelector("[role=alert]").textContent];
  const link = Object.assign(document.createElement("a"), { href: "/sign-in", target: "_blank", text: "Sign in again in a new tab" });
  return ["Your sign-in has ended. ", link, ", then send this form again."];
}
