// Keeps what was typed into a form when it cannot be saved: after a sign-out, or when Moorings has stopped.
// A draft may hold private text, so it lives in the tab's own storage, and only until it is back in its form.

const KEY = "draft";
const CARRIED = "#draft=";
const TYPED = "textarea, input:is(:not([type]), [type=text], [type=search], [type=url])";
const checking = new WeakSet();
const checked = new WeakSet();

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const cookie = (name) => document.cookie.match(`(?:^|; )${name}=(\\w+)`)?.[1];
const keep = (draft) => sessionStorage.setItem(KEY, JSON.stringify(draft));
const typedIn = (form) => [...form.elements].filter((field) => field.matches(TYPED) && field.value.trim());
const nameOf = (form) => `${form.getAttribute("action")?.split("?")[0]} ${new FormData(form).get("id")}`;
const postingForms = () => [...document.querySelectorAll("form[method=post]")];

function draftOf(form) {
  const text = typedIn(form).map((field) => field.value).join("\n\n");
  return { page: location.pathname + location.search, form: nameOf(form), fields: [...new FormData(form)], text };
}

function say(place, tone, ...content) {
  document.getElementById("draft")?.remove();
  const notice = element("p", { id: "draft", className: `notice ${tone}`, role: "alert" });
  notice.append(...content);
  place.before(notice);
  notice.scrollIntoView({ block: "nearest" });
}

// Another port has another storage, so the draft goes in the fragment, which no server is sent.
// The cookie, which ports share, shows there that the link came from this browser and not from a stranger.
function carry(form, port) {
  const draft = { ...draftOf(form), proof: crypto.randomUUID().replaceAll("-", "") };
  document.cookie = `moorings_draft=${draft.proof}; path=/ui; max-age=60; samesite=strict`;
  sessionStorage.removeItem(KEY);
  location.assign(`http://${location.hostname}:${port}${draft.page}${CARRIED}${encodeURIComponent(JSON.stringify(draft))}`);
}

function takeCarried() {
  if (!location.hash.startsWith(CARRIED)) return;
  const carried = location.hash.slice(CARRIED.length);
  history.replaceState(null, "", location.pathname + location.search);
  const proof = cookie("moorings_draft");
  if (proof && carried.includes(proof)) sessionStorage.setItem(KEY, decodeURIComponent(carried));
}

function explain(form, answer) {
  const port = cookie("moorings_port");
  const local = document.querySelector("form[action='/ui/sign-out']") === null;
  if (answer?.type === "opaqueredirect") {
    const href = `/ui/sign-in?${new URLSearchParams({ next: location.pathname + location.search })}`;
    const link = element("a", { href, textContent: "Sign in again", onclick: () => keep(draftOf(form)) });
    say(form, "bad", "You are signed out, so nothing was saved. Your draft is kept. ", link);
  } else if (local && port && port !== location.port) {
    const button = element("button", { type: "button", textContent: "Take the draft there", onclick: () => carry(form, port) });
    say(form, "warn", "Nothing was saved: Moorings has started again at another address. ", button);
  } else {
    const advice = local ? ["If it has stopped, run ", element("code", { textContent: "moorings ui" }), ", then save"] : ["Save"];
    say(form, "bad", "Moorings is not answering, so nothing was saved. Your draft is kept in this tab. ", ...advice, " here again.");
  }
}

// A form that is sent to nobody would give way to the browser's error page, so the server is asked first.
async function submitIfAnswered(event) {
  const form = event.target;
  if (form.matches("[action='/ui/sign-out']")) return sessionStorage.removeItem(KEY);
  if (!form.matches("[method=post]") || !typedIn(form).length || checked.has(form)) return;
  event.preventDefault();
  event.stopPropagation();
  if (checking.has(form)) return;
  checking.add(form);
  const answer = await fetch("/ui/ping", { redirect: "manual" }).catch(() => null);
  checking.delete(form);
  if (answer?.ok) {
    checked.add(form);
    form.requestSubmit(event.submitter);
    checked.delete(form);
  } else explain(form, answer);
  keep({ ...draftOf(form), sent: answer?.ok });
}

// Hidden fields come back too: they say which revision the draft was made from.
function fill(form, fields) {
  const left = [...fields];
  for (const field of form.elements) {
    const ticked = field.matches("[type=checkbox], [type=radio]");
    const at = left.findIndex(([name, value]) => name === field.name && (!ticked || value === field.value));
    if (ticked) field.checked = at >= 0;
    else if (at >= 0 && !field.matches("button")) field.value = left.splice(at, 1)[0][1];
  }
  form.closest("details")?.setAttribute("open", "");
}

function resume() {
  const draft = JSON.parse(sessionStorage.getItem(KEY));
  if (!draft) return;
  const refusal = document.querySelector("[data-draft-kept]");
  if (refusal) {
    refusal.hidden = false;
    refusal.querySelector("textarea")?.append(draft.text);
    return keep({ ...draft, sent: false });
  }
  const cameBack = performance.getEntriesByType("navigation")[0].type === "back_forward";
  if (draft.sent && !cameBack && document.referrer === location.origin + draft.page) return sessionStorage.removeItem(KEY);
  if (draft.page.split("?")[0] !== location.pathname) return;
  sessionStorage.removeItem(KEY);
  const form = postingForms().find((each) => nameOf(each) === draft.form);
  if (form) {
    fill(form, draft.fields);
    say(form, "warn", "Your draft is back. It has not been saved yet.");
  } else {
    const text = element("textarea", { value: draft.text, readOnly: true, ariaLabel: "Your draft" });
    say(document.querySelector("main").firstElementChild, "warn", "Your draft was not saved, and its form is no longer here.", text);
  }
}

window.addEventListener("submit", submitIfAnswered, { capture: true });
takeCarried();
resume();
