// Keys, longer snippets, live panels and a heartbeat. Every link and form works without them.

const HEARTBEAT_MS = 60_000;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function step(by) {
  const items = all("[data-item]");
  const active = document.activeElement;
  const passed = (item) => item === active || item.compareDocumentPosition(active) & Node.DOCUMENT_POSITION_FOLLOWING;
  const next = by > 0 ? items.find((item) => !passed(item)) : items.findLast((item) => item !== active && passed(item));
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "center" });
}

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("input:not([type=radio], [type=checkbox]), textarea, select");
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.form) return event.target.form.requestSubmit();
  if (event.key === "Escape") {
    if (event.target.type === "search") event.preventDefault(); // or the browser would empty the field
    if (typing) event.target.blur();
    for (const menu of all(".menu")) menu.open = false;
  }
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "j" || event.key === "k") return step(event.key === "j" ? 1 : -1);
  if (event.key === "Enter" && event.target.matches("[data-item]")) event.target.querySelector("[data-opens]")?.click();
  const target = all("[data-key]").find((each) => each.dataset.key === event.key);
  if (!target) return;
  event.preventDefault();
  if (target.matches("input")) {
    target.focus();
    target.select();
  } else target.click();
});

document.addEventListener("click", (event) => {
  for (const menu of all(".menu")) if (!menu.contains(event.target)) menu.open = false;
});

// The HTML is the server's, escaped by its templates. If it cannot be had, the link opens the file.
document.addEventListener("click", async (event) => {
  const link = event.target.closest("[data-more]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const html = await fetch(link.dataset.more).then((response) => response.text(), () => "");
  const longer = new DOMParser().parseFromString(html, "text/html").querySelector(".snippet");
  if (!longer) return location.assign(link.href);
  longer.classList.add("extended");
  link.closest(".snippet").replaceWith(longer);
  (longer.querySelector(`[rel=${link.rel}]`) ?? longer.querySelector("pre")).focus({ preventScroll: true });
});

for (const select of all(".filters select")) {
  // Arrow keys change a closed menu at each press, so only a choice made by pointer applies itself.
  select.addEventListener("pointerdown", () => (select.onchange = () => select.form.requestSubmit()));
}

// Finding pairs takes a search for each memory, so one is settled in place, without finding the others again.
document.addEventListener("submit", async (event) => {
  const form = event.target;
  const card = form.closest("[data-pair]");
  if (!card) return;
  event.preventDefault();
  const body = new URLSearchParams(new FormData(form));
  body.set("back", "/ui/review");
  card.inert = true;
  const html = await fetch(form.action, { method: "POST", body }).then((response) => response.text(), () => "");
  card.inert = false;
  const notice = new DOMParser().parseFromString(html, "text/html").querySelector("[role=status]");
  if (!notice) return form.submit(); // to be shown what is wrong
  all("main [role=status]").forEach((each) => each.remove());
  card.before(Object.assign(document.createElement("li"), { className: "settled", tabIndex: -1 }));
  const settled = card.previousElementSibling;
  all(".settled").forEach((each) => each === settled || each.remove());
  settled.append(notice);
  settled.focus({ preventScroll: true });
  const gone = form.action.includes("keep_both") ? card.dataset.pair : body.get("other");
  for (const each of all("[data-pair]")) if (each.dataset.pair.includes(gone)) each.remove();
  const left = all("[data-pair]").length;
  if (left) document.querySelector(".tabs [aria-current] .badge").textContent = left;
  else location.assign(`${form.elements.back.value}&done=${new URL(form.action).pathname.split("/").pop()}`);
});

// The HTML is the server's, escaped by its templates. What was open or in focus stays so.
function replace(panel, html) {
  const opened = all("details[open]", panel).map((each) => each.id);
  const focused = panel.contains(document.activeElement) && document.activeElement.closest("[id]").id;
  panel.innerHTML = html;
  for (const details of all("details", panel)) details.open = opened.includes(details.id);
  const again = focused && document.getElementById(focused);
  if (again) (again.querySelector("button") ?? again).focus({ preventScroll: true });
}

// A browser allows a host six connections, so a hidden tab gives its stream up.
function follow(region) {
  const badge = document.getElementById("live") ?? {};
  let source;
  const connect = () => {
    source?.close();
    badge.hidden = true;
    if (document.hidden) return;
    source = new EventSource(region.dataset.events);
    source.onopen = source.onerror = async (event) => {
      badge.hidden = event.type === "error";
      if ((await beat())?.status === 401) location.reload(); // signed out, so this leads to the sign-in page
    };
    for (const panel of all("[data-panel]", region)) {
      source.addEventListener(panel.dataset.panel, (event) => replace(panel, event.data));
    }
  };
  document.addEventListener("visibilitychange", connect);
  connect();
}

// This also keeps a background process from ending under an open page.
async function beat() {
  const answer = await fetch("/ui/ping").catch(() => null);
  document.getElementById("offline").hidden = answer !== null;
  return answer;
}

all("[data-events]").forEach(follow);
if (document.getElementById("offline")) setInterval(beat, HEARTBEAT_MS);
