// Keeps what was typed on a claim's screen when the reviewer leaves it, and puts it back when they return.
// It stays in this tab, never on the server, for a day at most.
(() => {
  const KEY = "memadmin.claim-edits";
  const LIFETIME = 24 * 60 * 60 * 1000;
  const EDIT = ["text", "subject", "evidence"];
  const TYPED = [...EDIT, "reason", "note", "hand_note"];
  const claimForm = () => document.querySelector("#main > #claim-form");
  const keyOf = (form) => `${document.querySelector("[data-staff]").dataset.staff} ${form.dataset.claim}`;
  // A form whose text must not be kept a second time when the page goes.
  let settled = null;

  function load() {
    const all = Object.entries(JSON.parse(sessionStorage.getItem(KEY)) ?? {});
    return Object.fromEntries(all.filter(([, kept]) => Date.now() - kept.at < LIFETIME));
  }
  const store = (form, kept) => sessionStorage.setItem(KEY, JSON.stringify({ ...load(), [keyOf(form)]: kept }));

  function keep(form, names, isRejected = false) {
    // After a preview or a refusal, the server names the fields that hold unsaved text.
    const isTyped = (field) => field && (field.value !== field.defaultValue || form.dataset.unsaved.split(" ").includes(field.name));
    const typed = names.filter((name) => isTyped(form.elements[name]));
    // `base` is the version of the page that a draft's edit was typed on.
    const context = [...(typed.includes("text") ? ["base"] : []), "replace", "colleague"].filter((name) => form.elements[name]);
    const values = [...typed, ...context].map((name) => [name, form.elements[name].value]);
    store(form, typed.length ? { values, isRejected, at: Date.now() } : undefined);
  }

  function restore() {
    const form = claimForm();
    const kept = form && !document.querySelector("[data-posted]") && load()[keyOf(form)];
    if (!kept || (kept.isRejected && !form.elements.seen)) return;
    for (const [name, value] of [...kept.values, ["resumed", "1"]]) {
      if (!form.elements[name]) form.append(Object.assign(document.createElement("input"), { type: "hidden", name }));
      form.elements[name].value = value;
    }
    form.dataset.unsaved = kept.values.map(([name]) => name).join(" ");
    // The preview merges the edit with whatever has changed meanwhile.
    form.requestSubmit();
  }

  document.addEventListener("htmx:beforeOnLoad", ({ detail }) => {
    const form = claimForm();
    if (!form || form === settled) return;
    const { elt, verb, path } = detail.requestConfig;
    if (verb === "post" && detail.xhr.getResponseHeader("HX-Redirect")) {
      // 02-drafts.js takes over when a form is turned back.
      keep((settled = form), []);
    } else if (elt === form && detail.xhr.status < 400) {
      // A rejection saves the reason and the notes. The edit is wanted again after Undo.
      keep(form, path.includes("/reject/") ? EDIT : [], true);
    } else {
      keep(form, TYPED);
    }
  });
  window.addEventListener("pagehide", () => claimForm() && claimForm() !== settled && keep(claimForm(), TYPED));

  document.addEventListener("click", ({ target }) => target.closest("[data-discard]") && keep((settled = claimForm()), []));
  document.addEventListener("submit", ({ target }) => {
    if (!target.matches(".account form")) return;
    settled = claimForm();
    sessionStorage.removeItem(KEY);
  });
  document.addEventListener("htmx:afterSettle", ({ target }) => target.id === "app" && restore());
  window.addEventListener("load", restore);
})();
