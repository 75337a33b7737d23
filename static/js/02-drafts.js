// Keeps typed text and ticks when a form is turned back for an ended sign-in or an expired token.
// The draft stays in this tab, never on the server, and is dropped on the next staff page.
(() => {
  const DRAFT = "memadmin.draft";
  const PAGE = "memadmin.page";
  const UNSENT_COOKIE = "memadmin_unsent";
  const LIFETIME = 24 * 60 * 60 * 1000;
  const SKIPPED = "button, fieldset, output, [type=hidden], [type=password], [type=file], [type=submit]";
  const shell = () => document.querySelector("[data-staff]");
  const here = () => location.pathname + location.search;
  const forms = () => [...document.querySelectorAll("#main form[method=post]")];
  const fields = (form) => [...form.elements].filter((field) => field.name && !field.matches(SKIPPED));
  const hiddenFields = (form) => [...form.elements].filter((field) => field.type === "hidden" && field.name !== "csrfmiddlewaretoken");
  const hiddenValues = (form) => hiddenFields(form).map(({ name, value }) => [name, value]);
  const isTick = (field) => field.matches("[type=checkbox], [type=radio]");
  const formKey = (form) => form.getAttribute("id") ?? form.getAttribute("action") ?? "";
  const fieldKey = (field) => (isTick(field) ? `${field.name}=${field.value}` : field.name);

  function isChanged(field) {
    if (isTick(field)) return field.checked !== field.defaultChecked;
    if (field.options) return field.selectedIndex !== Math.max(0, [...field.options].findIndex((option) => option.defaultSelected));
    return field.value !== field.defaultValue;
  }

  function save(sent) {
    // A page that answered a POST already holds typed work, which opening its address would not bring back.
    const isAnswer = "posted" in shell().dataset;
    const kept = forms().filter((form) => isAnswer || fields(form).some(isChanged));
    const draft = {
      staff: shell().dataset.staff,
      page: sessionStorage.getItem(PAGE),
      savedAt: Date.now(),
      forms: kept.map((form) => ({
        key: formKey(form),
        isOnly: forms().filter((other) => formKey(other) === formKey(form)).length === 1,
        hidden: hiddenValues(form),
        values: fields(form).map((field) => [fieldKey(field), isTick(field) ? field.checked : field.value]),
        html: form === sent || fields(form).some(isChanged) ? form.outerHTML : "",
      })),
    };
    sessionStorage.setItem(DRAFT, JSON.stringify(draft));
  }

  function findForm({ key, isOnly, hidden }) {
    const alike = forms().filter((form) => formKey(form) === key);
    return isOnly && alike.length === 1 ? alike[0] : alike.find((form) => String(hiddenValues(form)) === String(hidden));
  }

  // For a form that the page no longer has: a preview's, or one for a claim that a colleague has decided.
  function showAgain(html) {
    const card = document.getElementById("unsent");
    card.hidden = false;
    card.insertAdjacentHTML("beforeend", html);
    const token = document.querySelector("[name=csrfmiddlewaretoken]").value;
    for (const field of card.querySelectorAll("[name=csrfmiddlewaretoken]")) field.value = token;
    window.htmx?.process(card);
    return card.lastElementChild;
  }

  function fill(form, { hidden, values }) {
    const take = (pairs, key) => {
      const index = pairs.findIndex((pair) => pair[0] === key);
      return index < 0 ? undefined : pairs.splice(index, 1)[0][1];
    };
    // Hidden fields name the version that was edited, so a change made meanwhile is still a conflict.
    const names = hiddenFields(form).map((field) => field.name);
    for (const field of hiddenFields(form)) {
      const isSingle = names.indexOf(field.name) === names.lastIndexOf(field.name);
      if (isSingle) field.value = take(hidden, field.name) ?? field.value;
    }
    for (const field of fields(form)) {
      const [property, value] = [isTick(field) ? "checked" : "value", take(values, fieldKey(field))];
      if (value === undefined || field[property] === value) continue;
      field[property] = value;
      field.closest("details")?.setAttribute("open", "");
      for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
    }
  }

  function restore(draft) {
    for (const saved of draft.forms) {
      let form = findForm(saved);
      const names = new Set(form ? fields(form).map((field) => field.name) : []);
      const hasRoom = form && saved.values.every(([key, value]) => typeof value !== "string" || !value || names.has(key));
      if (!hasRoom && saved.html) form = showAgain(saved.html);
      if (form) fill(form, saved);
    }
  }

  function arrive() {
    const draft = JSON.parse(sessionStorage.getItem(DRAFT));
    const wasTurnedBack = document.cookie.split("; ").includes(`${UNSENT_COOKIE}=1`);
    sessionStorage.removeItem(DRAFT);
    if (shell() && !("posted" in shell().dataset)) sessionStorage.setItem(PAGE, here());
    document.cookie = `${UNSENT_COOKIE}=; path=/; max-age=0`;
    if (!draft || !(wasTurnedBack || draft.isUnsent) || Date.now() - draft.savedAt > LIFETIME) return;

    if (!shell()) {
      // Any other page is an error page, such as that of something which has been erased.
      if (location.pathname.startsWith("/accounts/")) sessionStorage.setItem(DRAFT, JSON.stringify({ ...draft, isUnsent: true }));
    } else if (shell().dataset.staff !== draft.staff || document.querySelector("[data-gone]")) {
      return;
    } else if (here() === "/" && draft.page && draft.page !== "/" && !draft.isReturning) {
      // Setting a password or a second factor ends on the overview.
      sessionStorage.setItem(DRAFT, JSON.stringify({ ...draft, isUnsent: true, isReturning: true }));
      location.replace(draft.page);
    } else if (draft.page?.split("?")[0] === location.pathname) {
      restore(draft);
    }
  }

  // In the capture phase, before htmx reads the form.
  document.addEventListener("submit", ({ target: form }) => {
    if (!shell() || !forms().includes(form)) return;
    const page = sessionStorage.getItem(PAGE);
    // This page's own address may take only a POST.
    if (page && page !== here() && !form.elements.return_to) {
      form.append(Object.assign(document.createElement("input"), { type: "hidden", name: "return_to", value: page }));
    }
    if (!form.matches("[hx-boost]")) save(form);
  }, true);

  document.addEventListener("htmx:beforeOnLoad", ({ detail }) => {
    if (shell() && detail.xhr.getResponseHeader("HX-Redirect")) save(detail.elt.closest("form"));
  });
  document.addEventListener("htmx:afterSettle", ({ target }) => target.id === "app" && arrive());
  // After htmx has started, so that it hears the restored fields' events.
  window.addEventListener("load", arrive);
})();
