// One key for a decision. Each key presses the control that carries it in data-key, so the page stays in charge.
(() => {
  const SWITCH = "memadmin.keys";
  const TYPING = "textarea, select, input:not([type=checkbox], [type=radio]), [contenteditable]";
  const keysAreOn = () => localStorage.getItem(SWITCH) !== "off";

  function controlFor(key) {
    if (key === "u") return document.querySelector("form[data-undo] button");
    return [...document.querySelectorAll("[data-key]")].find((control) => control.dataset.key === key);
  }

  function press(control) {
    if (control.matches(TYPING)) {
      control.closest("details")?.setAttribute("open", "");
      control.focus();
      control.setSelectionRange?.(control.value.length, control.value.length);
    } else {
      control.click();
    }
  }

  document.addEventListener("keydown", (event) => {
    if (!document.querySelector("[data-keys]") || event.isComposing) return;
    const field = event.target.closest?.(TYPING);
    if (field) {
      if (event.key === "Escape") document.querySelector("[data-keys]").focus({ preventScroll: true });
      const button = document.getElementById(field.dataset.submit);
      if (button && event.key === "Enter" && (event.ctrlKey || event.metaKey || field.matches("input"))) {
        event.preventDefault();
        // A click, because htmx reads formaction only from the button that was last clicked.
        if (!event.repeat) button.click();
      }
      return;
    }
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]") || !keysAreOn()) return;
    const control = controlFor(event.key);
    if (!control) return;
    event.preventDefault();
    // A key that is held down, or pressed before the next claim is drawn, must not decide a claim unseen.
    if (!event.repeat && !document.querySelector(".htmx-request")) press(control);
  });

  document.addEventListener("click", ({ target }) => {
    if (!target.closest("[data-help]")) return;
    document.getElementById("keys-on").checked = keysAreOn();
    document.getElementById("key-help").showModal();
  });

  // Ticks and the reason stay in this tab until they have been decided, or for an hour.
  const TICKS = "memadmin.claim-ticks";
  const LIFETIME = 60 * 60 * 1000;
  const staffId = () => document.querySelector("[data-staff]").dataset.staff;
  const boxesOf = (form) => [...form.elements].filter((control) => control.name === "claim");
  const idOf = (box) => box.value.split(":")[0];

  function countTicks(form) {
    const boxes = boxesOf(form);
    const count = boxes.filter((box) => box.checked).length;
    const state = { checked: count === boxes.length, indeterminate: count > 0 && count < boxes.length };
    Object.assign(form.querySelector("[data-select-all]"), state);
    form.querySelector("[data-selected]").textContent = count;
  }

  document.addEventListener("change", ({ target }) => {
    if (target.id === "keys-on") localStorage.setItem(SWITCH, target.checked ? "on" : "off");
    const form = target.form;
    if (form?.id !== "bulk" || target.type !== "checkbox") return;
    if (target.matches("[data-select-all]")) boxesOf(form).forEach((box) => (box.checked = target.checked));
    countTicks(form);
  });

  function loadTicks() {
    const kept = JSON.parse(sessionStorage.getItem(TICKS));
    return kept?.staff === staffId() && Date.now() - kept.at < LIFETIME ? kept : { ids: [], reason: "" };
  }

  function saveTicks(form, decided) {
    const ids = new Set(loadTicks().ids);
    for (const box of boxesOf(form)) ids[box.checked && !decided ? "add" : "delete"](idOf(box));
    const reason = decided ? "" : form.elements.reason.value;
    sessionStorage.setItem(TICKS, JSON.stringify({ staff: staffId(), at: Date.now(), ids: [...ids], reason }));
  }

  function drawTicks() {
    const form = document.getElementById("bulk");
    if (!form) return;
    const { ids, reason } = loadTicks();
    for (const box of boxesOf(form)) box.checked = ids.includes(idOf(box));
    form.elements.reason.value = reason;
    countTicks(form);
  }

  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    const form = document.getElementById("bulk");
    if (form) saveTicks(form, detail.requestConfig.elt === form && detail.xhr.status < 400);
  });
  window.addEventListener("pagehide", () => {
    const form = document.getElementById("bulk");
    if (form) saveTicks(form, false);
  });
  document.addEventListener("htmx:afterSettle", ({ target }) => target.id === "app" && drawTicks());
  document.addEventListener("DOMContentLoaded", drawTicks);
})();
