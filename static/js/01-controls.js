// Small conveniences. Each listens on the document, so it outlives a swap.
(() => {
  const exact = new Intl.DateTimeFormat(undefined, { dateStyle: "full", timeStyle: "long" });
  let typingTimer;

  document.addEventListener("mouseover", ({ target }) => {
    const time = target.closest?.("time[datetime*=T]");
    if (time) time.title = exact.format(new Date(time.dateTime));
  });

  document.addEventListener("click", ({ target }) => {
    for (const menu of document.querySelectorAll("details.menu[open]")) menu.open = menu.contains(target);
    target.closest("[data-dismiss]")?.closest(".notice, .failure").toggleAttribute("hidden", true);
    const copier = target.closest("[data-copy]");
    if (copier) {
      const source = document.getElementById(copier.dataset.copy);
      getSelection().selectAllChildren(source);
      navigator.clipboard?.writeText(source.value ?? source.textContent).then(
        () => (document.getElementById("live").textContent = document.getElementById("live").dataset.copied),
        () => {}, // The text stays selected, to copy by hand.
      );
    }
  });

  document.addEventListener("keydown", (event) => {
    const menu = document.querySelector("details.menu[open]");
    if (event.key === "Escape" && menu) {
      menu.open = false;
      menu.querySelector("summary").focus();
    }
    const search = document.getElementById("site-search");
    const typing = event.target.closest?.("input, textarea, select");
    if (event.key === "/" && search && !typing && !event.ctrlKey && !event.metaKey) {
      // The switch in the claims screen's help turns off every single-key shortcut.
      if (localStorage.getItem("memadmin.keys") === "off") return;
      event.preventDefault();
      search.select();
    }
  });

  document.addEventListener("input", ({ target, isComposing }) => {
    if (!target.form?.matches("[data-instant]") || isComposing) return;
    clearTimeout(typingTimer);
    // A date is valid from the first digit of its year, which is too soon to act on.
    if (target.type === "date" && (target.validity.badInput || target.value.startsWith("0"))) return;
    const delay = target.matches("select, [type=checkbox], [type=radio]") ? 0 : 300;
    typingTimer = setTimeout(() => target.isConnected && target.form.requestSubmit(), delay);
  });

  // A second tap on a slow connection would repeat a step that has worked, and end on its refusal.
  const sentAt = new WeakMap();
  document.addEventListener("submit", (event) => {
    if (!event.target.matches(".portal form[method=post]")) return;
    if (event.timeStamp - sentAt.get(event.target) < 5000) event.preventDefault();
    else sentAt.set(event.target, event.timeStamp);
  });

  // On a phone the sections scroll sideways, and the current one may start out of sight.
  function revealSection() {
    for (const link of document.querySelectorAll(":is(.nav, .tabs, .segments) [aria-current]")) {
      const strip = link.parentElement;
      strip.scrollLeft += link.getBoundingClientRect().left - (strip.clientWidth - link.offsetWidth) / 2;
    }
  }
  document.addEventListener("DOMContentLoaded", revealSection);
  document.addEventListener("htmx:afterSettle", revealSection);
})();
