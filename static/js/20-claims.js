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
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) field.form?.requestSubmit();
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

  document.addEventListener("change", ({ target }) => {
    if (target.id === "keys-on") localStorage.setItem(SWITCH, target.checked ? "on" : "off");
    const form = target.form;
    if (form?.id !== "bulk" || target.type !== "checkbox") return;
    const all = form.querySelector("[data-select-all]");
    const boxes = [...form.elements].filter((control) => control.name === "claim");
    if (target === all) boxes.forEach((box) => (box.checked = all.checked));
    const count = boxes.filter((box) => box.checked).length;
    Object.assign(all, { checked: count === boxes.length, indeterminate: count > 0 && count < boxes.length });
    form.querySelector("[data-selected]").textContent = count;
  });
})();
