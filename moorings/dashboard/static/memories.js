// Selecting memories, keeping the place across an action, and the slower counts of Review. Pages work without them.

const COUNT_LASTS_MS = 60_000;
const all = (selector) => [...document.querySelectorAll(selector)];

function followSelection(form) {
  const boxes = all("[data-selects]");
  const every = form.querySelector("[data-selects-all]");
  const show = () => {
    const count = boxes.filter((box) => box.checked).length;
    every.checked = count === boxes.length;
    every.indeterminate = count > 0 && count < boxes.length;
    for (const each of all("[data-selected]")) each.textContent = `${count} selected`;
    form.querySelector("fieldset").disabled = count === 0;
  };
  every.hidden = false;
  document.addEventListener("change", (event) => {
    if (event.target === every) for (const box of boxes) box.checked = every.checked;
    show();
  });
  addEventListener("pageshow", show);
  show();
}

// An action comes back to its page by a redirect, which a browser starts at the top.
function keepPlace() {
  const left = JSON.parse(sessionStorage.getItem("place"));
  sessionStorage.removeItem("place");
  if (left?.path === location.pathname && new URLSearchParams(location.search).has("done")) scrollTo(0, left.top);
  document.addEventListener("submit", (event) => {
    if (event.target.method !== "post") return;
    sessionStorage.setItem("place", JSON.stringify({ path: location.pathname, top: scrollY }));
  });
}

// Each of these costs the server up to seconds, so they are asked for in turn, and once a minute at most.
async function countTabs() {
  const remember = (badge) =>
    sessionStorage.setItem(badge.dataset.count, JSON.stringify({ text: badge.textContent, at: Date.now() }));
  for (const badge of all("[data-count]:not([hidden])")) addEventListener("pagehide", () => remember(badge));
  for (const badge of all("[data-count][hidden]")) {
    const known = JSON.parse(sessionStorage.getItem(badge.dataset.count));
    const fresh = known && Date.now() - known.at < COUNT_LASTS_MS;
    if (!fresh) remember(badge); // as yet empty, in case the page is left before the answer
    const text = fresh ? known.text : await fetch(badge.dataset.count).then((response) => response.text(), () => "");
    if (!/^\d+\+?$/.test(text)) continue;
    Object.assign(badge, { textContent: text, hidden: false });
    if (!fresh) remember(badge);
  }
}

// The second click of a double click would repeat an action, or land on whatever has taken its button's place.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[method=post] button")) event.preventDefault();
});

all("#selection").forEach(followSelection);
keepPlace();
countTabs();
